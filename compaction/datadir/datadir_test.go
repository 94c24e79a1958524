//go:build unix

package datadir_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

func TestDefault(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	t.Setenv("XDG_DATA_HOME", "/data")
	if dir, _ := datadir.Default(); dir != "/data/tokenstamp" {
		t.Errorf("got %s", dir)
	}
	t.Setenv("XDG_DATA_HOME", "relative")
	if dir, _ := datadir.Default(); !strings.HasPrefix(dir, "/home/u/") {
		t.Errorf("got %s", dir)
	}
	t.Setenv("HOME", "")
	if dir, err := datadir.Default(); err == nil {
		t.Errorf("got %s without a home", dir)
	}
}

func TestAllIsPrivate(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	must(t, compact(dir, "run"))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestFolderWithOtherUsesKeepsItsMode(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "notes"), nil, 0o644))
	must(t, datadir.Prepare(dir))
	if info, _ := os.Stat(dir); info.Mode().Perm() != 0o755 {
		t.Errorf("the mode is now %v", info.Mode())
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "format-version"), []byte("2\r\n"), 0o600))
	_, getErr := store.New(dir, store.Limits{}).Get("123456789012345")
	_, readErr := runs.Read(dir)
	for _, err := range []error{getErr, readErr, compact(dir, "run"), runs.Append(dir, runs.Record{}, store.Limits{})} {
		if err == nil || !strings.Contains(err.Error(), "upgrade tokenstamp") {
			t.Errorf("got error %v", err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}
