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
// Only root can give a new file to another user. So another user's file is written
// in place, as editors do it, and only if its permissions allow that.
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
	hasOwner, err := writeDraft(draft, path, perm, write)
	switch {
	case err != nil:
	case hasOwner:
		err = rename(draft, path)
	default:
		err = overwrite(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return &fs.PathError{Op: "write", Path: path, Err: Cause(err)}
	}
	return nil
}

// overwrite puts a draft's content into the file itself, and removes the draft.
func overwrite(draft, path string) error {
	data, err := os.ReadFile(draft)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("it belongs to another user: %w", errors.Unwrap(err))
	}
	_ = os.Remove(draft) // first, so that a full disk has room for the same bytes
	if _, err = f.Write(data); err == nil {
		err = f.Truncate(int64(len(data)))
	}
	return cmp.Or(err, f.Sync(), f.Close())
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

// writeDraft also reports whether the draft has the owner that the file at path must keep.
func writeDraft(draft, path string, perm fs.FileMode, write func(io.Writer) error) (hasOwner bool, err error) {
	old, err := os.Lstat(path)
	exists := err == nil && old.Mode().IsRegular()
	if exists {
		perm = 0o600 // the old file may be private
	}
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return false, err
	}
	err = write(f)
	hasOwner = !exists || keepOwner(f, old)
	if err == nil && exists && hasOwner {
		err = f.Chmod(old.Mode().Perm())
	}
	return hasOwner, cmp.Or(err, f.Sync(), f.Close())
}

// cleared has the folders that were cleared. To list a folder at each write would make a run that fills it quadratic.
var cleared sync.Map

// clearDraftsOnce removes the drafts that killed processes left in a folder.
func clearDraftsOnce(folder string) {
	if _, done := cleared.LoadOrStore(folder, true); done {
		return
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if isAbandonedDraft(entry) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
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
