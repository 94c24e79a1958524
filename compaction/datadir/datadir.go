// Package datadir finds and prepares the folder that holds all that tokenstamp
// stores. docs/data.md describes what is in it.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/natefinch/atomic"
)

// Modes of what is stored: transcripts hold secrets.
const (
	FileMode   = 0o600
	FolderMode = 0o700
)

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

// Prepare makes dir ready for writing: it exists, and says which format it has.
func Prepare(dir string) error {
	if err := checkFormat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, FolderMode); err != nil {
		return err
	}
	closeIfEmpty(dir)
	return atomic.WriteFile(filepath.Join(dir, formatName), strings.NewReader(fmt.Sprintln(format)))
}

func checkFormat(dir string) error {
	path := filepath.Join(dir, formatName)
	text, err := os.ReadFile(path)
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
