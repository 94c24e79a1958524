package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// replaceFile gives a file new content at one stroke, or creates it. Settings
// are often links into a repository of dot files, and must stay so.
func replaceFile(path string, content []byte) error {
	path, err := files.Destination(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	fresh, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(fresh.Name())
	_, err = fresh.Write(content)
	if err := errors.Join(err, inherit(fresh, path), fresh.Sync(), fresh.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(fresh.Name(), path)
}

// inherit gives a new file the mode and the owner of the one that it replaces.
func inherit(fresh *os.File, path string) error {
	old, err := os.Stat(path)
	if err != nil {
		return fresh.Chmod(0o644)
	}
	if err := setOwner(fresh, old); err != nil {
		return fmt.Errorf("it would lose its owner: %w", files.Cause(err))
	}
	return fresh.Chmod(old.Mode().Perm())
}
