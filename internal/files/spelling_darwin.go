package files

import (
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// storedCase returns a path without links in the case that the disk has, whatever case was typed.
func storedCase(path string) string {
	f, err := os.OpenFile(path, unix.O_EVTONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return path
	}
	defer f.Close()
	var name [unix.PathMax]byte
	_, _, errno := unix.Syscall(unix.SYS_FCNTL, f.Fd(), unix.F_GETPATH, uintptr(unsafe.Pointer(&name))) //nolint:staticcheck // FcntlInt takes no pointer
	if stored := unix.ByteSliceToString(name[:]); errno == 0 && strings.EqualFold(stored, path) {
		return stored
	}
	return path
}
