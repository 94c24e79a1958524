//go:build unix

package replay

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes cancelling cmd end the processes that it started, too.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error {
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
}
