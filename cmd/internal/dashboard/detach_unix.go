//go:build unix

package dashboard

import "syscall"

// detached keeps a process alive when the host ends the hook's process group, or the terminal closes.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}
