// Package datadir finds and prepares the folder that holds all that tokenstamp
// stores. docs/privacy.md describes what is in it.
package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Modes of what is stored: transcripts hold secrets.
const (
	FileMode   = 0o600
	FolderMode = 0o700
)

// The history of runs has a file for each day, named by this layout.
const (
	HistoryFolder = "history"
	DayFileLayout = time.DateOnly + ".jsonl"
)

// HistoryDays returns the files of the history, from the oldest day on.
func HistoryDays(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(filepath.Join(dir, HistoryFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var days []fs.FileInfo
	for _, entry := range entries {
		if _, err := time.Parse(DayFileLayout, entry.Name()); err != nil {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, HistoryFolder, entry.Name())); err == nil && info.Mode().IsRegular() {
			days = append(days, info)
		}
	}
	return days, nil
}

const (
	format     = 1
	formatName = "format-version"
)

// Default returns the user's data folder for tokenstamp, which may not exist yet.
func Default() (string, error) {
	variable, inHome := "XDG_DATA_HOME", ".local/share"
	switch runtime.GOOS {
	case "darwin":
		inHome = "Library/Application Support"
	case "windows":
		variable, inHome = "LOCALAPPDATA", "AppData/Local"
	}
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "tokenstamp"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no data folder: %w; set TOKENSTAMP_DATA_DIR", err)
	}
	return filepath.Join(home, inHome, "tokenstamp"), nil
}

// Variables returns the environment variables that Default reads, on any system.
func Variables() []string { return []string{"XDG_DATA_HOME", "LOCALAPPDATA", "HOME", "USERPROFILE"} }

// Check refuses a folder in a format that this release does not know.
// It writes nothing, and a folder that was never used passes.
func Check(dir string) error {
	if err := checkFormat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// IsInUse reports whether dir is a data folder that this release has written or could have.
func IsInUse(dir string) bool { return checkFormat(dir) == nil }

// Prepare makes dir ready for writing: it exists, and says which format it has.
func Prepare(dir string) error {
	if err := checkFormat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, FolderMode); err != nil {
		return err
	}
	closeIfEmpty(dir)
	return files.Replace(filepath.Join(dir, formatName), fmt.Appendln(nil, format), FileMode)
}

func checkFormat(dir string) error {
	path := filepath.Join(dir, formatName)
	text, err := robustio.ReadFile(path) // Windows refuses a read while another hook is putting the file in place
	if err != nil {
		return err
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf("%s does not hold a number; delete that file", path)
	}
	if found > format {
		return fmt.Errorf("%s has format %d and this release knows format %d; upgrade tokenstamp", dir, found, format)
	}
	return nil
}

// closeIfEmpty keeps other users out of a folder that was made for us. One with files in it
// has other uses, and stays as it is. So may a mount point: what we put there is private anyway.
func closeIfEmpty(dir string) {
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(dir); err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, info.Mode()&FolderMode)
	}
}

const lockName = "lock"

// A writer holds a lock for milliseconds, so only a stopped process makes another wait this long.
const (
	lockTimeout = 30 * time.Second
	lockRetry   = 5 * time.Millisecond
)

// Lock prepares a folder inside dir and waits to be its only writer.
// The system releases the lock of a process that is killed.
func Lock(dir, folder string) (unlock func(), err error) {
	if err := Prepare(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, folder), FolderMode); err != nil {
		return nil, err
	}
	Sweep(dir)
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(dir, folder, lockName), flock.SetPermissions(FileMode))
	if _, err := lock.TryLockContext(ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another process has held %s for %v", lock.Path(), lockTimeout)
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// AppendAt makes data the rest of a file from offset on, and flushes it to disk. The caller
// holds the lock and passes the end of the last whole record, so that what a killed writer
// left is overwritten. On failure, as with a full disk, the file ends at offset again.
func AppendAt(path string, offset int64, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, FileMode)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Truncate(offset); err != nil {
		return err
	}
	if _, err = f.WriteAt(data, offset); err == nil {
		err = f.Sync()
	}
	if err != nil {
		_ = f.Truncate(offset)
	}
	return err
}

// StateLifetime is how long a hook's state is of use. It is short, since a state holds
// unmasked text, and the host's own log can always give that again.
const StateLifetime = 24 * time.Hour

const stateSuffix = "-state"

// StateFolder returns the name of the folder in which a host's hook leaves files for its next run.
func StateFolder(host string) string { return host + stateSuffix }

// Sweep removes every host's state that is past its lifetime, or dated as far in the future.
// Lock calls it, so that a state goes even if its own host never runs again. What fails is left for the next time.
func Sweep(dir string) {
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		path := filepath.Join(dir, folder.Name())
		// The data folder may have other uses. A folder of ours has our lock in it.
		if _, err := os.Stat(filepath.Join(path, lockName)); err != nil || !strings.HasSuffix(path, stateSuffix) {
			continue
		}
		states, _ := os.ReadDir(path)
		for _, file := range states {
			info, err := file.Info()
			if err == nil && file.Name() != lockName && time.Since(info.ModTime()).Abs() > StateLifetime {
				_ = os.Remove(filepath.Join(path, file.Name()))
			}
		}
	}
}
