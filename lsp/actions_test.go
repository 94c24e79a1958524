package lsp

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

func (s *session) execute(command string, arguments ...any) gjson.Result {
	s.t.Helper()
	return s.Try("workspace/executeCommand", object{"command": command, "arguments": arguments})
}

func TestQuickFix(t *testing.T) {
	windows := func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, test := range map[string]struct{ text, title, want string }{
		"stale":     {stale("a"), "Restamp with 24 tokens", current("a")},
		"missing":   {unstamped("a"), "Stamp with 24 tokens", current("a")},
		"no number": {strings.Replace(stale("a"), ": 1", ": 😀 many", 1), "Restamp with 24 tokens", current("a")},
		"twice":     {strings.Replace(stale("a"), ": 1", ": 1\nmeasured_tokens: 2", 1), "Restamp with 24 tokens", current("a")},
		"windows":   {windows(unstamped("a")), "Stamp with 24 tokens", windows(current("a"))},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			path := s.save("a", current("a"))
			s.save("b", current("b")) // a new stamp goes where this one is
			s.Initialize(modern, s.root)
			s.Open(path, "")
			s.Change(path, 7, nil, test.text)
			actions := s.actions(path, "quickfix")
			s.equal(lsptest.Strings(actions.Get("#.title")), []string{test.title})
			s.equal(actions.Get("0.diagnostics").Raw, s.AwaitVersion(path, 7).Raw)
			change := actions.Get("0.edit.documentChanges.0")
			s.equal(change.Get("textDocument.version").Raw, "7")
			s.equal(edited(test.text, change.Get("edits")), test.want)

			s.Change(path, 8, nil, test.want)
			s.AwaitCodes(path)
			s.equal(s.actions(path).Raw, "[]")
		})
	}
}

func TestActionsByKind(t *testing.T) {
	s := newSession(t)
	path := s.save("a", stale("a"))
	s.Initialize(object{}, s.root)
	s.Open(path, stale("a"))
	kinds := func(only ...string) []string { return lsptest.Strings(s.actions(path, only...).Get("#.kind")) }
	s.equal(kinds(), []string{"quickfix", "source.fixAll.tokenstamp", "source.restampAll.tokenstamp"})
	s.equal(kinds("source.fixAll"), []string{"source.fixAll.tokenstamp"})
	s.equal(kinds("source.fix", "refactor"), []string(nil))
	s.equal(s.actions(path, "source.fixAll").Get("0.edit.changes.*").Raw,
		`[{"range":{"start":{"line":4,"character":17},"end":{"line":4,"character":18}},"newText":"24"}]`)

	inBody := func(trigger int) string {
		context := object{"diagnostics": []any{}, "only": []string{"quickfix"}, "triggerKind": trigger}
		return s.Call("textDocument/codeAction", lsptest.Document(path, "range", lsptest.Range(9, 0, 9, 0), "context", context)).Get("#").Raw
	}
	s.equal(inBody(1), "1")
	s.equal(inBody(2), "0")
}

func TestCodeLensRestamps(t *testing.T) {
	s := newSession(t)
	path := s.save("a", stale("a"))
	s.Initialize(modern, s.root)
	s.Open(path, stale("a"))
	lens := s.Call("textDocument/codeLens", lsptest.Document(path)).Get("0")
	s.equal(lens.Get("[range.start.line,command.title]").Raw, `[4,"Restamp with 24 tokens"]`)
	s.equal(s.Call("workspace/executeCommand", lens.Get("command").Value()).Raw, "1")
	s.equal(edited(stale("a"), s.Latest("workspace/applyEdit").Get("edit.documentChanges.0.edits")), current("a"))

	s.RefuseEdits()
	s.contains(s.execute(commandRestampAll).Get("error.message"), "did not restamp")
	s.Change(path, 2, nil, current("a"))
	s.equal(s.Call("textDocument/codeLens", lsptest.Document(path)).Raw, "[]")
	s.equal(s.execute(commandRestampAll).Get("result").Raw, "0")
	s.Change(path, 3, nil, "---\nname: a\n")
	s.contains(s.execute(commandRestamp, lsptest.URI(path)).Get("error.message"), "never closed")
}

func TestTableShowsUnsavedText(t *testing.T) {
	s := newSession(t)
	path := s.save("a", current("a"))
	s.Initialize(modern, s.root)
	s.Open(path, current("a")+"More.\n")
	s.contains(s.execute(commandTable).Get("result"), "| a | 26 |")
}

func TestTableNamesEachFolder(t *testing.T) {
	s := newSession(t)
	a := s.write("one/skills/a/SKILL.md", current("a"))
	s.write("two/skills/b/SKILL.md", current("b"))
	outside := s.write("three/skills/c/SKILL.md", current("c"))
	s.Initialize(object{"experimental": object{"tokenstampChanged": true}}, s.path("one"), s.path("two"))
	s.Open(a, current("a"))
	s.contains(s.execute(commandTable, lsptest.URI(a)).Get("result"), "# one\n", "| a | 24 |", "# two\n", "| b | 24 |")
	s.Open(outside, current("c"))
	s.contains(s.execute(commandTable, lsptest.URI(outside)).Get("result"), "# three\n", "| c | 24 |")

	told := s.Received(methodChanged)
	s.write("two/skills/b/SKILL.md", stale("b"))
	s.Await(methodChanged, func(gjson.Result) bool { return s.Received(methodChanged) > told })
}
