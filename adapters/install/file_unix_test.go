//go:build unix

package install

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFileKeepsItsOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	must(t, os.WriteFile(path, nil, 0o640))
	if err := os.Chown(path, 1234, 5678); err != nil {
		t.Skip("only root can give a file away")
	}
	must(t, replaceFile(path, []byte("{}")))
	info, err := os.Stat(path)
	must(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 || info.Mode() != 0o640 || info.Size() != 2 {
		t.Errorf("it belongs to %d:%d, with mode %v and %d bytes", owner.Uid, owner.Gid, info.Mode(), info.Size())
	}
}

func TestDanglingLinksStay(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("dotfiles/host", "folder"))
	must(t, os.Symlink("second", "first"))
	must(t, os.Symlink("folder/settings.json", "second"))
	must(t, replaceFile("first", []byte("{}")))
	if content, _ := os.ReadFile("dotfiles/host/settings.json"); string(content) != "{}" {
		t.Errorf("the file has %q", content)
	}
	for _, link := range []string{"folder", "first", "second"} {
		_, err := os.Readlink(link)
		must(t, err)
	}
}

func TestACircleOfLinksIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("loop", "loop"))
	must(t, os.Symlink("gone/../spiral", "spiral"))
	for _, link := range []string{"loop", "spiral"} {
		if err := replaceFile(link, nil); err == nil {
			t.Errorf("%s was written", link)
		}
	}
}
