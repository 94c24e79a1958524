//go:build unix

package files

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a file the owner and the group of the one that it replaces.
func keepOwner(f *os.File, old fs.FileInfo) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	have, want := info.Sys().(*syscall.Stat_t), old.Sys().(*syscall.Stat_t)
	if have.Uid == want.Uid && have.Gid == want.Gid {
		return nil // some file systems refuse even a change to the same
	}
	if os.Geteuid() != 0 {
		// Only root can give a file away. In a folder that several people
		// share, it goes to the one who wrote it last, as it does with git.
		_ = f.Chown(-1, int(want.Gid))
		return nil
	}
	if err := f.Chown(int(want.Uid), int(want.Gid)); err != nil {
		return fmt.Errorf("it would lose its owner: %w", Cause(err))
	}
	return nil
}
