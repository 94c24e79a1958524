//go:build unix

package install

import (
	"io/fs"
	"os"
	"syscall"
)

// setOwner gives a file the owner and the group of another. Some file systems refuse even a change to the same.
func setOwner(f *os.File, other fs.FileInfo) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	have, want := info.Sys().(*syscall.Stat_t), other.Sys().(*syscall.Stat_t)
	if have.Uid == want.Uid && have.Gid == want.Gid {
		return nil
	}
	return f.Chown(int(want.Uid), int(want.Gid))
}
