//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestReplaceTakesNoFileFromAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can act as two users")
	}
	folder := t.TempDir()
	path := filepath.Join(folder, "file")
	mustReplace(t, path, "the old text")
	if err := errors.Join(os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o777), os.Chown(path, 1234, 1234)); err != nil {
		t.Skip(err)
	}
	replaceAsAnother := func(mode os.FileMode) error {
		if err := errors.Join(os.Chmod(path, mode), syscall.Seteuid(4321)); err != nil {
			t.Skip(err)
		}
		defer syscall.Seteuid(0) //nolint:errcheck // the real user is root
		return Replace(path, []byte("new"), 0o640)
	}

	if err := replaceAsAnother(0o644); !errors.Is(err, os.ErrPermission) || !strings.Contains(err.Error(), "another user") {
		t.Errorf("a file that may only be read: %v", err)
	}
	wantAlone(t, path, "the old text")

	if err := replaceAsAnother(0o666); err != nil {
		t.Errorf("a file that may be written: %v", err)
	}
	wantAlone(t, path, "new")
	if info, _ := os.Stat(path); info.Sys().(*syscall.Stat_t).Uid != 1234 || info.Mode() != 0o666 {
		t.Errorf("it is now %+v", info.Sys())
	}
}

// A backup from before an install that only appends looks just like a write that was cut short.
func TestReplaceLeavesAUsersBackup(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	backup := path + "2026123104"
	if err := Create(backup, []byte("old")); err != nil {
		t.Fatal(err)
	}
	mustReplace(t, path, "old and new")
	if got, err := os.ReadFile(backup); string(got) != "old" {
		t.Errorf("the backup says %q: %v", got, err)
	}
}
