package lsp

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

func TestDiagnosticsCoverTheWorkspace(t *testing.T) {
	s := newSession(t)
	old, bare, fine := s.save("old", stale("old")), s.save("bare", unstamped("bare")), s.save("fine", current("fine"))
	binary, misnamed := s.save("binary", "---\n\xff\n---\n"), s.save("misnamed", current("other"))
	s.Initialize(modern, s.root)

	s.equal(s.AwaitCodes(old, "stale-stamp").Get("0").Value(), object{
		"range":    object{"start": object{"line": 4.0, "character": 0.0}, "end": object{"line": 4.0, "character": 18.0}},
		"severity": 2.0, "code": "stale-stamp", "source": "tokenstamp",
		"message": "old: stale stamp says 1 tokens, measured 24",
	})
	s.equal(s.AwaitCodes(bare, "missing-stamp").Get("0.severity").Raw, "2")
	s.equal(s.AwaitCodes(binary, "bad-file").Get("0.severity").Raw, "1")
	s.equal(s.AwaitCodes(misnamed, "bad-name").Get("0.severity").Raw, "3")
	s.equal(s.Received(fine), 0)

	s.Open(fine, current("fine"))
	s.Change(fine, 2, lsptest.Range(9, 0, 9, 0), "Then ")
	s.AwaitCodes(fine, "stale-stamp")
	s.Sync()
	s.equal(s.Received(old), 1)
}

func TestClientWithoutCodeActionsIsToldTheCommand(t *testing.T) {
	s := newSession(t)
	path := s.save("a b", stale("a"))
	s.Initialize(object{}, s.root)
	s.contains(s.AwaitCodes(path, "bad-name", "stale-stamp"), "; run: tokenstamp --write 'skills/a b/SKILL.md'")
}

func TestMissingStampIsAHintUntilThereIsAStamp(t *testing.T) {
	s := newSession(t)
	a, b := s.save("a", unstamped("a")), s.save("b", unstamped("b"))
	s.Initialize(modern, s.root)
	s.equal(s.AwaitCodes(a, "missing-stamp").Get("0.severity").Raw, "4")
	s.Open(b, current("b"))
	s.Sync()
	s.equal(s.AwaitCodes(a, "missing-stamp").Get("0.severity").Raw, "2")
}

func TestBufferWinsOverTheDiskUntilItIsClosed(t *testing.T) {
	s := newSession(t)
	a := s.save("a", current("a"))
	s.Initialize(modern, s.root)
	s.Open(a, current("a"))
	s.save("a", stale("a"))
	s.AwaitCodes(s.save("b", stale("b")), "stale-stamp")
	s.equal(s.Latest(a).Get("diagnostics").Raw, "[]")
	s.Notify("textDocument/didClose", lsptest.Document(a))
	s.Sync()
	s.contains(s.Latest(a), "stale-stamp")
}

func TestBudgetsFollowTheBuffer(t *testing.T) {
	s := newSession(t)
	config := s.write(".tokenstamp.toml", "disable = ['missing-stamp']\n[budget]\non_use = 12\ncatalog = 14\n")
	a := s.save("a", unstamped("a"))
	s.save("b", unstamped("b"))
	s.Initialize(modern, s.root)
	s.Open(a, unstamped("a")+"Smile.\nThen go on, and on, and on.\nStop.\n")
	s.equal(s.AwaitCodes(a, "over-budget").Get("0.[severity,range.start.line]").Raw, "[2,10]")

	s.Change(a, 2, nil, strings.Replace(unstamped("a"), "Greets", "Warmly and kindly greets", 1))
	s.AwaitCodes(a)
	s.equal(s.AwaitCodes(config, "over-catalog-budget").Get("0.range.start.line").Raw, "3")
	s.Change(a, 3, nil, unstamped("a"))
	s.AwaitCodes(config)
}

func TestFoldersComeAndGo(t *testing.T) {
	s := newSession(t)
	one, two := s.write("one/skills/a/SKILL.md", stale("a")), s.write("two/skills/a/SKILL.md", stale("a"))
	s.Initialize(modern, s.path("one"), s.path("missing"))
	s.AwaitCodes(one, "stale-stamp")
	s.Notify("workspace/didChangeWorkspaceFolders", object{"event": object{
		"added": lsptest.Folders(s.path("two"), s.root), "removed": lsptest.Folders(s.path("one")),
	}})
	s.AwaitCodes(two, "stale-stamp")
	s.Notify("workspace/didChangeWorkspaceFolders", object{"event": object{"added": []any{}, "removed": lsptest.Folders(s.root)}})
	s.AwaitCodes(one)
	s.equal(s.Received(two), 1)
}

func TestSkillOutsideAnyFolder(t *testing.T) {
	s := newSession(t)
	a, b := s.save("a", unstamped("a")), s.save("b", stale("b"))
	s.Initialize(modern)
	s.Open(a, unstamped("a"))
	s.equal(s.AwaitCodes(a, "missing-stamp").Get("0.severity").Raw, "2")
	s.write(".tokenstamp.toml", "disable = ['missing-stamp']")
	s.AwaitCodes(a)
	s.equal(s.Received(b), 0)

	unsaved := s.path("not/yet/c/SKILL.md")
	s.Open(unsaved, stale("c"))
	s.AwaitCodes(unsaved, "stale-stamp")
	s.Notify("textDocument/didClose", lsptest.Document(unsaved))
	s.AwaitCodes(unsaved)
}

func TestLinkedFolderIsOneSkill(t *testing.T) {
	s := newSession(t)
	actual, linked := s.write("plugins/p/a/SKILL.md", stale("a")), s.path("skills/a/SKILL.md")
	s.save("b", current("b"))
	s.must(os.Symlink("../plugins/p/a", s.path("skills/a")))
	s.Initialize(modern, s.root)
	s.AwaitCodes(linked, "stale-stamp")

	s.Open(actual, stale("a"))
	s.AwaitCodes(actual, "stale-stamp")
	s.AwaitCodes(linked)
	s.Notify("textDocument/didClose", lsptest.Document(actual))
	s.AwaitCodes(actual)
	s.AwaitCodes(linked, "stale-stamp")
	s.write("plugins/p/a/SKILL.md", current("a"))
	s.AwaitCodes(linked)
}

func TestLinkedWorkspaceKeepsTheClientsSpelling(t *testing.T) {
	s := newSession(t)
	s.write("actual/skills/a/SKILL.md", stale("a"))
	s.must(os.Symlink("actual", s.path("link")))
	s.Initialize(modern, s.path("link"))
	s.AwaitCodes(s.path("link/skills/a/SKILL.md"), "stale-stamp")
}

func TestConfigurationProblemsAreOnTheirLines(t *testing.T) {
	s := newSession(t)
	s.save("a", current("a"))
	config := s.write(".tokenstamp.toml", "skills = [\n  'skills/*',\n  'skils/*',\n]\n")
	s.Initialize(modern, s.root)
	s.equal(s.AwaitCodes(config, "config").Get("0.[range.start.line,severity]").Raw, "[2,3]")

	s.write(".tokenstamp.toml", "[budget]\nalways = 15\n# on_use = -1\nfile = 1 # not -1\non_use = -1\n")
	s.Await(config, func(m gjson.Result) bool {
		return m.Get("params.diagnostics.0.[range.start.line,severity]").Raw == "[4,1]"
	})
}

func TestConflictOfStampsHasAQuickFix(t *testing.T) {
	s := newSession(t)
	text := strings.Replace(stale("a"), "measured_tokens: 1\n", "<<<<<<< HEAD\nmeasured_tokens: 1\n=======\nmeasured_tokens: 2\n>>>>>>> other\n", 1)
	path := s.save("a", text)
	s.Initialize(modern, s.root)
	s.Open(path, text)
	s.AwaitCodes(path, "conflicted-stamp")
	s.equal(edited(text, s.actions(path, "quickfix").Get("0.edit.documentChanges.0.edits")), current("a"))
}

func TestBaselineAllowsTheExcessAndNoGrowth(t *testing.T) {
	s := newSession(t)
	s.write(".tokenstamp.toml", "disable = ['missing-stamp']\n[budget]\non_use = 3\n")
	path := s.save("a", unstamped("a"))
	s.Initialize(modern, s.root)
	s.AwaitCodes(path, "over-budget")

	c, err := catalog.Load(catalog.Options{Root: s.root})
	s.must(err)
	s.must(c.WriteBaseline(c.Excess()))
	s.AwaitCodes(path)
	s.Open(path, unstamped("a")+"And more.\n")
	s.contains(s.AwaitCodes(path, "over-budget"), "baseline")
	s.Change(path, 2, nil, unstamped("a"))
	s.AwaitCodes(path)
}

func TestIgnoreRulesAreFollowed(t *testing.T) {
	s := newSession(t)
	s.initRepository(s.root)
	path := s.write("generated/a/SKILL.md", stale("a"))
	s.Initialize(modern, s.root)
	s.AwaitCodes(path, "stale-stamp")
	s.write(".gitignore", "generated/\n")
	s.AwaitCodes(path)
}
