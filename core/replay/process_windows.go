package replay

import (
	"os/exec"
	"strconv"
	"syscall"
)

// cancelWithChildren makes cancelling cmd end the processes that it started, too.
func cancelWithChildren(cmd *exec.Cmd) {
	// In a group of its own the CLI does not see Ctrl+C, which would look like a failed call.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	cmd.Cancel = func() error {
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
}
