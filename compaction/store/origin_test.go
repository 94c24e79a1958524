package store

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// found returns whose texts, each "zebra of-NAME", the tool's query finds.
func found(dir string, caller Origin) string {
	var names []string
	for _, match := range regexp.MustCompile(`of-(\w+)`).FindAllStringSubmatch(call(dir, caller, `{"query":"zebra"}`), -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestAQueryInAHostKeepsToTheProject(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	in := func(path, session string) Origin {
		return Origin{Project: filepath.Join(home, path), Session: session, Shared: true}
	}
	for _, folder := range []string{".git", "app/.git", "app/src", "app/vendored/.git", "app2", "notes"} {
		must(t, os.MkdirAll(filepath.Join(home, folder), 0o700))
	}
	putFrom(t, dir, in("app/src", "a"), "zebra of-app", "zebra of-both")
	putFrom(t, dir, in("app2", "b"), "zebra of-app2", "zebra of-both")
	putFrom(t, dir, in("notes", "b"), "zebra of-notes")
	putFrom(t, dir, Origin{}, "zebra of-nobody")

	for caller, want := range map[Origin]string{
		in("app", ""):          "app both",
		in("app/src", "new"):   "app both",
		in("app2", ""):         "app2 both",
		in("app2", "b"):        "app2 both notes", // the session has worked there
		in("app/vendored", ""): "",
		in("", ""):             "",
	} {
		if got := found(dir, caller); got != want {
			t.Errorf("%v finds %q, want %q", caller, got, want)
		}
	}
	if got := call(dir, in("app", "a"), `{"query":"nobody"}`); !strings.Contains(got, "first release") {
		t.Errorf("a text with no project is hidden without a hint: %q", got)
	}
}

func TestOneConversationNeverReadsAnothers(t *testing.T) {
	dir, server := t.TempDir(), t.TempDir()
	putFrom(t, dir, Origin{Project: server, Session: "ann"}, "zebra of-ann")
	putFrom(t, dir, Origin{Session: "bob"}, "zebra of-bob")
	putFrom(t, dir, Origin{Project: server}, "zebra of-anyone")
	putFrom(t, dir, Origin{}, "zebra of-nobody")
	for _, caller := range []Origin{{}, {Project: server}, {Project: server, Shared: true}} {
		if got := call(dir, caller, `{"query":"zebra"}`); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, "--session") {
			t.Errorf("%v is told %q", caller, got)
		}
	}

	putFrom(t, dir, Origin{Project: server, Session: "dev", Shared: true}, "zebra of-developer")
	for caller, want := range map[Origin]string{
		{Session: "ann"}: "ann",
		{Project: server, Session: "ann", Shared: true}: "ann",
		{Project: server, Session: "bob"}:               "bob",
		{Project: server, Session: "new"}:               "",
		{Project: server, Session: "dev", Shared: true}: "developer",
	} {
		if got := found(dir, caller); got != want {
			t.Errorf("%v finds %q, want %q", caller, got, want)
		}
	}
	if got := call(dir, Origin{Session: "bob"}, `{"id":"`+compaction.RecallID("zebra of-ann")+`"}`); got != "zebra of-ann" {
		t.Errorf("an id gives %q", got)
	}
}

func TestTextsMoveWithTheirCheckout(t *testing.T) {
	dir, before, after := t.TempDir(), filepath.Join(t.TempDir(), "app"), filepath.Join(t.TempDir(), "moved")
	at := func(project, session string) Origin { return Origin{Project: project, Session: session, Shared: true} }
	must(t, os.Mkdir(before, 0o700))
	putFrom(t, dir, at(before, "a"), "zebra of-folder")
	must(t, os.Mkdir(filepath.Join(before, ".git"), 0o700))
	if got := found(dir, at(before, "")); got != "folder" {
		t.Errorf("after git init the query finds %q", got)
	}
	putFrom(t, dir, at(before, "b"), "zebra of-checkout")

	must(t, os.Rename(before, after))
	must(t, os.MkdirAll(filepath.Join(before, ".git"), 0o700))
	if got := found(dir, at(before, "")); got != "" {
		t.Errorf("another repository in its place finds %q", got)
	}
	putFrom(t, dir, at(before, "c"), "zebra of-newcomer")
	for project, want := range map[string]string{after: "checkout folder", before: "newcomer"} {
		if got := found(dir, at(project, "")); got != want {
			t.Errorf("%s finds %q, want %q", project, got, want)
		}
	}
}
