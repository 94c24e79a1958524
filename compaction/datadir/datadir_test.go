//go:build unix

package datadir_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnyWriterRemovesOldState(t *testing.T) {
	dir := t.TempDir()
	unlock, err := datadir.Lock(dir, datadir.StateFolder("codex"))
	must(t, err)
	unlock()
	must(t, os.Mkdir(filepath.Join(dir, "terraform-state"), 0o700))

	files := []struct {
		path  string
		age   time.Duration
		stays bool
	}{
		{"codex-state/young.json", 23 * time.Hour, true},
		{"codex-state/old.json", 25 * time.Hour, false},
		{"codex-state/future.json", -25 * time.Hour, false},
		{"codex-state/lock", 25 * time.Hour, true},
		{"terraform-state/not-ours.json", 25 * time.Hour, true},
	}
	for _, f := range files {
		must(t, os.WriteFile(filepath.Join(dir, f.path), nil, 0o600))
		must(t, os.Chtimes(filepath.Join(dir, f.path), time.Time{}, time.Now().Add(-f.age)))
	}
	unlock, err = datadir.Lock(dir, "recall")
	must(t, err)
	unlock()
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(dir, f.path)); (err == nil) != f.stays {
			t.Errorf("%s: %v", f.path, err)
		}
	}
}
