//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func mustReplace(t *testing.T, path, text string) {
	t.Helper()
	if err := Replace(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
}

func wantAlone(t *testing.T, path, text string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(path))
	if got, _ := os.ReadFile(path); string(got) != text || len(entries) != 1 {
		t.Errorf("the file says %q, and its folder holds %v", got, entries)
	}
}

func TestReplaceKeepsModeAndOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	mustReplace(t, path, "old")
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = 1234, 5678
	}
	if err := errors.Join(os.Chown(path, uid, gid), os.Chmod(path, 0o755)); err != nil {
		t.Skip(err)
	}
	mustReplace(t, path, "new")
	wantAlone(t, path, "new")
	info, _ := os.Stat(path)
	if owner := info.Sys().(*syscall.Stat_t); int(owner.Uid) != uid || int(owner.Gid) != gid || info.Mode() != 0o755 {
		t.Errorf("it belongs to %d:%d, with mode %v", owner.Uid, owner.Gid, info.Mode())
	}
}

func TestAFailedReplaceChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	mustReplace(t, path, "old")
	err := ReplaceWith(path, 0o640, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return syscall.ENOSPC
	})
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	wantAlone(t, path, "old")
}

func TestReplaceClearsUpAfterAKilledWriter(t *testing.T) {
	const variable = "REPLACE_AND_DIE"
	if path := os.Getenv(variable); path != "" {
		_ = ReplaceWith(path, 0o640, func(io.Writer) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) })
	}
	path := filepath.Join(t.TempDir(), "file")
	writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	writer.Env = append(os.Environ(), variable+"="+path)
	_ = writer.Run()
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Fatalf("the killed writer left %v", left)
	}
	mustReplace(t, path, "new")
	wantAlone(t, path, "new")
}

func TestReplaceLeavesTheDraftOfALiveWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	err := ReplaceWith(path, 0o640, func(w io.Writer) error {
		cleared.Clear() // as in another process
		mustReplace(t, path, "second")
		_, err := io.WriteString(w, "first")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	wantAlone(t, path, "first")
}
