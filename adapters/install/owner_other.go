//go:build !unix

package install

import (
	"io/fs"
	"os"
)

// setOwner does nothing on Windows, where a new file takes its permissions from its folder.
func setOwner(*os.File, fs.FileInfo) error { return nil }
