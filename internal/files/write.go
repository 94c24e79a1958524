package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

// Create writes a file that must not exist yet. If that fails, it leaves none behind.
func Create(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Replace gives a file new content all at once or not at all. The file keeps its mode and its
// owner; a new one gets perm, less the umask. An error is an *fs.PathError that names path.
//
// A link at path is replaced, not followed. To write through it, pass its Destination.
func Replace(path string, data []byte, perm fs.FileMode) error {
	return ReplaceWith(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReplaceWith is Replace for content that write produces. The writer is not buffered.
func ReplaceWith(path string, perm fs.FileMode, write func(io.Writer) error) error {
	folder := filepath.Dir(path)
	clearDraftsOnce(folder)
	draft := filepath.Join(folder, fmt.Sprintf("%s%d-%s", draftPrefix, os.Getpid(), rand.Text()[:8]))
	err := writeDraft(draft, path, perm, write)
	if err == nil {
		err = rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return &fs.PathError{Op: "write", Path: path, Err: Cause(err)}
	}
	return nil
}

// rename tries for two seconds on Windows, which refuses while any process has the old file open.
func rename(draft, path string) error {
	err := robustio.Rename(draft, path)
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err // without the draft's name, which means nothing to the user
	}
	return err
}

// A draft holds a file's new content until it is whole. Its name is draftPrefix,
// the id of the process that writes it, a hyphen and some random letters.
const draftPrefix = ".tokenstamp-draft-"

func writeDraft(draft, path string, perm fs.FileMode, write func(io.Writer) error) error {
	old, err := os.Lstat(path)
	exists := err == nil && old.Mode().IsRegular()
	if exists {
		perm = 0o600 // the old file may be private
	}
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = write(f)
	if err == nil && exists {
		err = cmp.Or(keepOwner(f, old), f.Chmod(old.Mode().Perm()))
	}
	return cmp.Or(err, f.Sync(), f.Close())
}

// cleared maps a folder to the sync.Once that clears it. To list a folder
// at each write would make a run that fills it quadratic.
var cleared sync.Map

// clearDraftsOnce removes the drafts that killed processes left in a folder.
func clearDraftsOnce(folder string) {
	once, _ := cleared.LoadOrStore(folder, new(sync.Once))
	once.(*sync.Once).Do(func() {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if isAbandonedDraft(entry) {
				_ = os.Remove(filepath.Join(folder, entry.Name()))
			}
		}
	})
}

func isAbandonedDraft(entry fs.DirEntry) bool {
	rest, isDraft := strings.CutPrefix(entry.Name(), draftPrefix)
	id, _, _ := strings.Cut(rest, "-")
	pid, err := strconv.Atoi(id)
	if !isDraft || err != nil {
		return false
	}
	// Ids come round again, above all in containers. No write takes this long.
	if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 10*time.Minute {
		return true
	}
	writer, err := os.FindProcess(pid) // fails on Windows if it has ended
	if err != nil {
		return true
	}
	defer writer.Release() //nolint:errcheck // it was only looked at
	return errors.Is(writer.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
