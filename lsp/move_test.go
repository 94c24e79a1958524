package lsp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

var creating = object{
	"textDocument": object{"codeAction": object{"disabledSupport": true}},
	"workspace":    object{"workspaceEdit": object{"documentChanges": true, "resourceOperations": []string{"create"}}},
}

func (s *session) actionsAt(path string, line int, only ...string) gjson.Result {
	s.t.Helper()
	context := object{"diagnostics": []any{}, "only": only}
	return s.Call("textDocument/codeAction", lsptest.Document(path, "range", lsptest.Range(line, 0, line, 0), "context", context))
}

// applyOnDisk makes a workspace edit as an editor would, and saves every file.
func (s *session) applyOnDisk(edit gjson.Result) {
	s.t.Helper()
	for _, change := range edit.Get("documentChanges").Array() {
		if change.Get("kind").Str == "create" {
			path := pathOf(uri.URI(change.Get("uri").Str))
			s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), files.Create(path, nil)))
			continue
		}
		path := pathOf(uri.URI(change.Get("textDocument.uri").Str))
		s.must(os.WriteFile(path, []byte(edited(s.read(path), change.Get("edits"))), 0o644))
	}
}

func part(title string, lines int) string {
	return "\n## " + title + "\n\n" + strings.Repeat("Do it with care.\n", lines)
}

func TestMoveSection(t *testing.T) {
	s := newSession(t)
	deploy := part("Deploy", 20) + "\n### Undo\n\nRun [it](undo.sh).\n"
	text := withTail(deploy + part("Test", 1))
	path := s.save("a", text)
	taken := s.write("skills/a/references/Deploy.md", "See [how](../SKILL.md#undo).\n")
	s.Initialize(creating, s.root)
	s.Open(path, text)
	s.equal(s.actionsAt(path, 13).Raw, "[]")

	action := s.actionsAt(path, 11).Get("0")
	s.applyOnDisk(action.Get("edit"))
	rest := "\n## Deploy\n\nSee [references/deploy-2.md](references/deploy-2.md).\n" + part("Test", 1)
	saved := skill.Count(unstamped("a")+deploy+part("Test", 1)) - skill.Count(unstamped("a")+rest)
	s.equal(action.Get("[kind,title]").Raw, fmt.Sprintf(`["refactor.extract","Move section to references/deploy-2.md, saving %d tokens"]`, saved))
	s.equal(s.read(path), withTail(rest))
	s.equal(s.read(s.path("skills/a/references/deploy-2.md")), strings.Replace(deploy[1:], "undo.sh", "../undo.sh", 1))
	s.equal(s.read(taken), "See [how](deploy-2.md#undo).\n")
}

func TestMoveIsTheFixForALargeBody(t *testing.T) {
	s := newSession(t)
	text := unstamped("a") + part("Small", 9) + part("Large", 900) + part("Middle", 200) + part("Tiny", 8)
	path := s.save("a", text)
	s.Initialize(creating, s.root)
	s.Open(path, text)
	line := s.AwaitCodes(path, "missing-stamp", "large-body").Get("1.range.start.line").Int()
	moves := s.actionsAt(path, int(line), "quickfix").Get(`#(title%"Move*")#`)
	s.equal(moves.Get("#").Raw, "3")
	for i, name := range []string{"large", "middle", "small"} {
		s.contains(moves.Array()[i].Get("[title,diagnostics.0.code]"), "references/"+name+".md", "large-body")
	}
	s.applyOnDisk(moves.Get("0.edit"))
	s.equal(strings.Contains(s.read(path), "measured_tokens"), false) // the project has no stamps
}

func TestMoveOutOfOtherFiles(t *testing.T) {
	s := newSession(t)
	text := part("Style", 9) + part("Short", 1)
	instructions, rule := s.write("CLAUDE.md", text), s.write(".claude/rules/go.md", text)
	s.Initialize(creating, s.root)
	s.Open(instructions, text)
	s.Open(rule, text)
	s.equal(s.actionsAt(rule, 1).Raw, "[]")
	s.contains(s.actionsAt(instructions, 13).Get("0.disabled.reason"), "no longer than a link")
	s.applyOnDisk(s.actionsAt(instructions, 1).Get("0.edit"))
	s.equal(s.read(instructions), "\n## Style\n\nSee [references/style.md](references/style.md).\n"+part("Short", 1))
}

func TestMoveWritesThroughNoLink(t *testing.T) {
	s := newSession(t)
	path := s.write("AGENTS.md", part("Style", 9))
	s.must(os.Symlink(t.TempDir(), s.path("references")))
	s.Initialize(creating, s.root)
	s.Open(path, part("Style", 9))
	s.equal(s.actionsAt(path, 1).Get("0.[edit,disabled.reason]").Raw, `["references is a file or a link, not a folder"]`)
}

func TestMoveTakesTheFileThatAnUndoLeft(t *testing.T) {
	s := newSession(t)
	path := s.write("AGENTS.md", part("Style", 9))
	s.write("references/style.md", part("Style", 9)[1:])
	s.Initialize(creating, s.root)
	s.Open(path, part("Style", 9))
	edit := s.actionsAt(path, 1).Get("0.edit")
	s.equal(edit.Get("documentChanges.#").Raw, "1")
	s.applyOnDisk(edit)
	s.equal(s.read(path), "\n## Style\n\nSee [references/style.md](references/style.md).\n")
}

func TestMoveKeepsTheLinksOfOtherSkills(t *testing.T) {
	s := newSession(t)
	text := part("Style", 9) + "\n### Names\n"
	path := s.write("AGENTS.md", text)
	linking := s.save("a", withTail("See [how](../../AGENTS.md#names).\n"))
	untouched := s.save("b", withTail("See [how](../../AGENTS.md#style).\n"))
	before := s.read(untouched)
	s.Initialize(creating, s.root)
	s.execute(commandTable) // waits for the scan
	s.Open(path, text)
	s.applyOnDisk(s.actionsAt(path, 1).Get("0.edit"))
	s.equal(s.read(linking), withTail("See [how](../../references/style.md#names).\n"))
	s.equal(s.read(untouched), before)
}
