package datadir_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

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
