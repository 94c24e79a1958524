package dashboard

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps a process alive when the host ends the hook's process group, or the console closes.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}
