package datadir

import (
	"os"
	"path/filepath"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Project returns the project that a working folder belongs to, as stored data names it: the
// nearest folder at or above it that holds .git, or else the folder itself, with links resolved.
// It returns "" for "".
func Project(folder string) string {
	if folder == "" {
		return ""
	}
	folder = RealPath(folder)
	// A home folder that is under git for its dot files does not make one project of all that is in it.
	home, err := os.UserHomeDir()
	if err == nil {
		home = RealPath(home)
	}
	for dir := folder; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if files.IsCheckout(dir) {
			return dir
		}
	}
	return folder
}

// RealPath returns an absolute path without links. One that no longer exists keeps its links.
func RealPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
