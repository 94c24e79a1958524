package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

func TestWatchingSkills(t *testing.T) {
	s := newSession(t)
	s.Initialize(modern, s.root)

	a := s.save("a", stale("a"))
	s.AwaitCodes(a, "stale-stamp")
	s.save("a", current("a"))
	s.AwaitCodes(a)
	s.must(os.Rename(s.write("skills/a/.SKILL.md.tmp", stale("a")), a))
	s.AwaitCodes(a, "stale-stamp")
	s.must(os.Remove(a))
	s.AwaitCodes(a)

	b := s.save("b", stale("b"))
	s.AwaitCodes(b, "stale-stamp")
	s.must(os.RemoveAll(s.path("skills")))
	s.AwaitCodes(b)
	s.save("b", stale("b"))
	s.AwaitCodes(b, "stale-stamp")
	s.save("b", current("b"))
	s.AwaitCodes(b)
}

func TestWatchingSurvivesASwappedFolder(t *testing.T) {
	s := newSession(t)
	a := s.save("a", stale("a"))
	s.write("other/a/SKILL.md", current("a"))
	s.Initialize(modern, s.root)
	s.AwaitCodes(a, "stale-stamp")
	s.must(os.Rename(s.path("skills"), s.path("before")))
	s.must(os.Rename(s.path("other"), s.path("skills")))
	s.AwaitCodes(a)
	s.save("a", stale("a"))
	s.AwaitCodes(a, "stale-stamp")
}

func TestWatchingSurvivesTheRootsRemoval(t *testing.T) {
	s := newSession(t)
	a := s.save("a", stale("a"))
	s.Initialize(modern, s.root)
	s.must(os.RemoveAll(s.root))
	s.AwaitCodes(a)
	s.save("a", stale("a"))
	s.AwaitCodes(a, "stale-stamp")
}

func TestWatchingTheConfiguration(t *testing.T) {
	s := newSession(t)
	a := s.save("a", current("a"))
	s.Initialize(modern, s.root)
	s.Open(a, current("a"))

	config := s.write(".tokenstamp.toml", "\ufeff[budget]\r\nfile = 5\r\nfiel = 9\r\n")
	s.equal(s.AwaitCodes(config, "config").Get("0.[range.start.line,message]").Raw, `[2,"unknown key \"budget.fiel\""]`)
	s.AwaitCodes(a, "over-budget")
	s.Latest("workspace/inlayHint/refresh")
	s.Latest("workspace/codeLens/refresh")
	s.must(os.Remove(config))
	s.AwaitCodes(config)
	s.AwaitCodes(a)
}

// watching is a client that watches the disk for the server.
var watching = object{"workspace": object{"didChangeWatchedFiles": object{"dynamicRegistration": true}}}

func (s *session) report(path string) {
	s.Notify("workspace/didChangeWatchedFiles", object{"changes": []object{{"uri": lsptest.URI(path), "type": 2}}})
}

func TestClientWatchesWhereItCan(t *testing.T) {
	s := newSession(t)
	s.write("actual/skills/a/SKILL.md", stale("a"))
	s.must(os.Symlink("actual", s.path("link")))
	a := s.path("link/skills/a/SKILL.md")
	s.Initialize(watching, s.path("link"))
	s.equal(s.Latest("client/registerCapability").Get("registrations.0.method").Str, "workspace/didChangeWatchedFiles")

	s.write("actual/skills/a/SKILL.md", current("a"))
	s.report(a)
	s.AwaitCodes(a)
	s.write("actual/skills/b/SKILL.md", stale("b"))
	s.report(s.path("link/skills/b"))
	s.AwaitCodes(s.path("link/skills/b/SKILL.md"), "stale-stamp")
	s.must(os.RemoveAll(s.path("actual/skills")))
	s.report(s.path("link/skills"))
	s.AwaitCodes(s.path("link/skills/b/SKILL.md"))
}

func TestServerWatchesIfTheClientFailsTo(t *testing.T) {
	s := newSession(t)
	s.Fail("client/registerCapability")
	s.Initialize(watching, s.root)
	for _, name := range []string{"a", "b"} {
		s.AwaitCodes(s.save(name, stale(name)), "stale-stamp")
	}
}

func TestSkillsAppearInAProjectThatHadNone(t *testing.T) {
	for _, place := range []string{".claude/skills", "plugins/p/skills"} {
		t.Run(place, func(t *testing.T) {
			s := newSession(t)
			s.Initialize(modern, s.root)
			s.AwaitCodes(s.write(place+"/a/SKILL.md", stale("a")), "stale-stamp")
		})
	}
}

func TestSlowScanHoldsUpNothingElse(t *testing.T) {
	release := make(chan struct{})
	s := startSession(t, func(options catalog.Options, last *catalog.Catalog) (*catalog.Catalog, error) {
		if filepath.Base(options.Root) == "slow" {
			<-release
		}
		return loadCatalog(options, last)
	})
	quick, slow := s.write("quick/skills/a/SKILL.md", stale("a")), s.write("slow/skills/a/SKILL.md", unstamped("a"))
	closed := s.write("slow/skills/b/SKILL.md", stale("b"))
	s.Call("initialize", object{"capabilities": modern, "workspaceFolders": lsptest.Folders(s.path("slow"), s.path("quick"))})
	s.Notify("initialized", object{})
	s.Open(slow, unstamped("a"))

	// This request waits for the scan. Had it the lock, it would be answered before those that follow.
	s.Frame(`{"jsonrpc": "2.0", "id": "table", "method": "workspace/executeCommand", "params": {"command": "tokenstamp.table"}}`)
	s.AwaitCodes(quick, "stale-stamp")
	s.equal(s.hints(slow, lsptest.Range(0, 0, 1, 0)), []string{"0:3 24 tokens"})
	s.equal(s.Received("response"), 2)
	s.equal(s.Latest(slow).Get("diagnostics").Raw, "[]")

	close(release)
	s.AwaitCodes(closed, "stale-stamp")
	s.equal(s.AwaitCodes(slow, "missing-stamp").Get("0.severity").Raw, "2")
	s.Await("response", func(m gjson.Result) bool { return strings.Contains(m.Get("result").Str, "| b | 24 |") })
}

func TestOnlyWhatMattersIsScanned(t *testing.T) {
	var scans atomic.Int32
	s := startSession(t, func(options catalog.Options, last *catalog.Catalog) (*catalog.Catalog, error) {
		scans.Add(1)
		return loadCatalog(options, last)
	})
	text := front + "[notes](notes.md)\n"
	path := s.save("a", text)
	client := object{"workspace": object{"didChangeWatchedFiles": object{"dynamicRegistration": true}, "inlayHint": object{"refreshSupport": true}}}
	s.Initialize(client, s.root)
	s.Open(path, text)
	s.awaitHints(path, lsptest.Range(4, 0, 5, 0))

	for _, name := range []string{"tmp1", "build/out/main.o", "skills/a/.SKILL.md.swp"} {
		s.report(s.write(name, notes))
	}
	told := s.Received("workspace/inlayHint/refresh")
	s.report(s.write("skills/a/notes.md", notes))
	s.Await("workspace/inlayHint/refresh", func(gjson.Result) bool { return s.Received("workspace/inlayHint/refresh") > told })
	s.equal(scans.Load(), int32(1))
}

func TestFilesOutsideTheWorkspaceAreScannedOnceEach(t *testing.T) {
	var scans atomic.Int64
	s := startSession(t, func(options catalog.Options, last *catalog.Catalog) (*catalog.Catalog, error) {
		scans.Add(1)
		return loadCatalog(options, last)
	})
	s.Initialize(modern)
	var paths []string
	for i := range 10 * maxWatchedOutside {
		paths = append(paths, s.write(fmt.Sprint(i, "/a/SKILL.md"), unstamped("a")))
	}
	for _, path := range paths {
		s.Open(path, unstamped("a"))
	}
	for _, path := range paths {
		s.AwaitCodes(path, "missing-stamp")
	}
	s.equal(s.Received("window/showMessage"), 0) // of the limit on watchers
	for _, path := range paths {
		s.Close(path)
		s.AwaitCodes(path)
	}
	if n := int(scans.Load()); n > len(paths)+2*maxWatchedOutside {
		t.Errorf("%d scans for %d files", n, len(paths))
	}
}
