//go:build unix

package install

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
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

func TestAFailedPlanLeavesNothingAndSaysWhatToAdd(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("store", 0o755))
	must(t, os.WriteFile("store/settings.json", []byte(`{"env":{"KEY":"secret"},"allow":["mine"]}`), 0o644))
	must(t, os.WriteFile("notes.txt", []byte("old"), 0o644))
	var p Plan
	must(t, p.write("plugins/ours/index.js", []byte("new")))
	must(t, p.write("notes.txt", []byte("new")))
	must(t, p.EditJSON("store/settings.json", func(doc *Document) error { return doc.Push("ours", "allow") }))

	// Root may write to a read-only folder, so put a file in the folder's place.
	must(t, os.RemoveAll("store"))
	must(t, os.WriteFile("store", nil, 0o644))
	failed, ok := errors.AsType[*WriteError](p.Apply())
	if !ok || strings.Join(strings.Fields(failed.Add), "") != `{"allow":["ours"]}` {
		t.Fatalf("got %+v", failed)
	}
	notes, _ := os.ReadFile("notes.txt")
	if _, err := os.Stat("plugins"); err == nil || string(notes) != "old" {
		t.Errorf("the plugin's folder is left (%v), or the notes have %q", err, notes)
	}
}

func TestWhatToAddIsWholeAndHoldsNothingOld(t *testing.T) {
	const before, ours = "[other]\nargs = ['mcp']\nkey = 'secret'", "[ours]\nargs = ['mcp']"
	if got := added([]byte(before), []byte(before+"\n\n"+ours)); got != ours {
		t.Errorf("got %q", got)
	}
}
