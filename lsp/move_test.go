package lsp

import (
	"cmp"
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

func TestMoveKeepsTheLinksOfClosedFiles(t *testing.T) {
	s := newSession(t)
	s.initRepository(s.root)
	s.write(".gitignore", "build/\nCLAUDE.local.md\n")
	text := part("Style", 9) + "\n### Names\n### More {#naming}\n"
	s.write("AGENTS.md", text)
	s.must(os.Symlink("AGENTS.md", s.path("CLAUDE.md")))
	s.must(os.Symlink("..", filepath.Join(filepath.Dir(s.write("docs/other.md", "")), "top")))
	const unchanged = ""
	cases := []struct{ name, before, after string }{
		{"README.md", "😀 [a](AGENTS.md#names)\r\n[b](CLAUDE.md#naming)", "😀 [a](references/style.md#names)\r\n[b](references/style.md#naming)"},
		{"CLAUDE.local.md", "[a](./AGENTS.md#names)", "[a](references/style.md#names)"},
		{".github/pulls.md", "[a](/AGENTS.md#names)", "[a](/references/style.md#names)"},
		{"docs/deep/page.md", "[a](../top/AGENTS.md#names)", "[a](../top/references/style.md#names)"},
		{"skills/a/references/more.md", "[a](../../../AGENTS.md#names)", "[a](../../../references/style.md#names)"},
		{"docs/namesake.md", "[a](AGENTS.md#names)", unchanged},
		{"docs/latin-1.md", "\xe9 [a](../AGENTS.md#names)", unchanged},
		{"build/page.md", "[a](../AGENTS.md#names)", unchanged},
		{"node_modules/page.md", "[a](../AGENTS.md#names)", unchanged},
	}
	for _, c := range cases {
		s.write(c.name, c.before)
	}
	s.Initialize(creating, s.root)
	s.Open(s.path("CLAUDE.md"), text)
	s.applyOnDisk(s.actionsAt(s.path("CLAUDE.md"), 1).Get("0.edit"))
	for _, c := range cases {
		s.equal(s.read(s.path(c.name)), cmp.Or(c.after, c.before))
	}
}

func TestMoveStaysOutOfALinkToAnotherFolder(t *testing.T) {
	s := newSession(t)
	path := s.path("CLAUDE.md")
	s.must(os.Symlink(s.write("docs/AGENTS.md", part("Style", 9)), path))
	s.Initialize(creating, s.root)
	s.Open(path, part("Style", 9))
	s.contains(s.actionsAt(path, 1).Get("0.disabled.reason"), "move the section from there")
}

func TestMoveEditsNothingOutsideTheProject(t *testing.T) {
	s := newSession(t)
	text, link := part("Style", 9)+"\n### Names\n", "[a](/AGENTS.md#names)\n"
	path := s.write("AGENTS.md", text)
	elsewhere := filepath.Dir(s.write("../elsewhere/closed.md", link))
	s.must(os.Symlink(elsewhere, s.path("docs")))
	s.must(os.Symlink(filepath.Join(elsewhere, "closed.md"), s.path("closed.md")))
	s.must(os.Symlink(s.write("../elsewhere/open.md", link), s.path("open.md")))
	s.must(os.Symlink(s.write("inside.md", link), s.path("alias.md")))
	s.write("module/.git", "")
	s.write("../elsewhere/AGENTS.md", text)
	s.Initialize(creating, s.root)
	s.Open(path, text)
	for _, open := range []string{s.path("open.md"), s.path("alias.md"), s.write("../elsewhere/other.md", link), s.write("module/README.md", link)} {
		s.Open(open, link)
	}
	var changed []string
	for _, location := range s.actionsAt(path, 1).Get("0.edit.documentChanges.#.textDocument.uri").Array() {
		changed = append(changed, pathOf(uri.URI(location.Str)))
	}
	s.equal(changed, []string{s.path("references/style.md"), path, s.path("alias.md")})

	s.Open(s.path("docs/AGENTS.md"), text)
	s.contains(s.actionsAt(s.path("docs/AGENTS.md"), 1).Get("0.disabled.reason"), "outside the project")
}

func TestMoveSearchesForLinksOnceItIsChosen(t *testing.T) {
	s := newSession(t)
	text := stale("a") + part("Style", 9) + "\n### Names\n"
	path := s.save("a", text)
	resolving := object{"dataSupport": true, "resolveSupport": object{"properties": []string{"edit"}}}
	s.Initialize(object{"textDocument": object{"codeAction": resolving}, "workspace": creating["workspace"]}, s.root)
	s.Open(path, text)
	resolve := func(action gjson.Result) gjson.Result { return s.Call("codeAction/resolve", action.Value()) }

	restamp := s.actions(path, "quickfix").Get("0")
	s.equal(resolve(restamp).Value(), restamp.Value())

	offer := s.actionsAt(path, 11, "refactor").Get("0")
	s.contains(offer.Get("title"), "references/style.md")
	s.equal(offer.Get("edit").Exists(), false)
	readme := s.write("README.md", "[a](skills/a/SKILL.md#names)")
	s.applyOnDisk(resolve(offer).Get("edit"))
	s.equal(s.read(readme), "[a](skills/a/references/style.md#names)")

	s.Change(path, 2, nil, text+"More.\n")
	s.contains(s.Try("codeAction/resolve", offer.Value()), "the text has changed")
}
