package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

// afterRefresh asks as an editor does: once, and again each time that it is told to, until the answer is right.
func (s *session) afterRefresh(isRight func() bool) {
	s.t.Helper()
	const refresh = "workspace/inlayHint/refresh"
	for told := s.Received(refresh); !isRight(); told = s.Received(refresh) {
		s.Await(refresh, func(gjson.Result) bool { return s.Received(refresh) > told })
	}
}

func (s *session) awaitHints(path string, at object, want ...string) {
	s.t.Helper()
	s.afterRefresh(func() bool { return slices.Equal(s.hints(path, at), want) })
}

func (s *session) hover(path string, line int) gjson.Result {
	s.t.Helper()
	return s.Call("textDocument/hover", lsptest.Document(path, "position", lsptest.Position(line, 0))).Get("contents.value")
}

func TestOtherKindsGetHintsAndNoStamp(t *testing.T) {
	const text = "Be brief.\n\n# Style\n\nUse plain words.\n"
	for _, name := range []string{"CLAUDE.md", "sub/AGENTS.md", ".claude/rules/go.md", ".claude/commands/ship.md", "plugins/p/agents/critic.md"} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.save("a", current("a"))
			path := s.write(name, text)
			s.Initialize(modern, s.root)
			s.Notify("workspace/didChangeConfiguration", object{"settings": object{"restampOnSave": true}})
			s.Open(path, text)
			s.equal(s.hints(path, lsptest.Everything()), []string{
				fmt.Sprintf("0:9 file: %d tokens", skill.Count(text)), fmt.Sprintf("2:7 %d tokens", skill.Count("# Style\n\nUse plain words.\n")),
			})
			s.equal(s.Latest(path).Get("diagnostics").Raw, "[]")
			s.equal(s.Latest(methodCount).Get("[tokens,status]").Raw, fmt.Sprintf("[%d]", skill.Count(text)))
			s.equal(s.actions(path).Raw, "[]")
			s.equal(s.Call("textDocument/codeLens", lsptest.Document(path)).Raw, "[]")
			s.equal(s.Call("textDocument/willSaveWaitUntil", lsptest.Document(path, "reason", 1)).Raw, "[]")
			s.contains(s.execute(commandRestamp, lsptest.URI(path)).Get("error.message"), "not a skill")
			s.contains(s.hover(path, 0), "| Style |")
		})
	}
}

func TestHeadingOnTheFirstLineNamesBothCounts(t *testing.T) {
	s := newSession(t)
	const first, second = "# Style\n\nBe brief.\n\n", "# Tests\n"
	path := s.write("AGENTS.md", first+second)
	s.Initialize(modern, s.root)
	s.Open(path, first+second)
	s.equal(s.hints(path, lsptest.Range(0, 0, 1, 0)), []string{
		fmt.Sprintf("0:7 file: %d tokens", skill.Count(first+second)), fmt.Sprintf("0:7 section: %d tokens", skill.Count(first)),
	})
}

func TestImportShowsWhatItPullsIn(t *testing.T) {
	s := newSession(t)
	text := "Rules.\n@docs/a.md\n`@docs/a.md` and @nobody\n@docs/b.md\n"
	path := s.write("CLAUDE.md", text)
	s.write("docs/a.md", "one @b.md")
	s.write("docs/b.md", "two three")
	s.Initialize(modern, s.root)
	s.Open(path, text)
	below, a := lsptest.Range(1, 0, 9, 0), skill.Count("one @b.md")
	s.awaitHints(path, below, fmt.Sprintf("1:10 2 files: %d tokens", a+2), "3:10 2 tokens")

	// The hints move with the text at once, and follow the files that are imported.
	s.Change(path, 2, lsptest.Range(1, 0, 1, 0), "\n")
	s.equal(s.hints(path, below), []string{fmt.Sprintf("2:10 2 files: %d tokens", a+2), "4:10 2 tokens"})
	s.write("docs/b.md", "two three four")
	s.awaitHints(path, below, fmt.Sprintf("2:10 2 files: %d tokens", a+3), "4:10 3 tokens")
}

func TestWhereAHostStopsReading(t *testing.T) {
	for _, name := range []string{"AGENTS.md", "sub/AGENTS.md"} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			path := s.write(name, "Short.\n")
			s.Initialize(modern, s.root)
			// Codex reads 32,768 bytes, which is 327 of these lines and part of the next.
			s.Open(path, strings.Repeat(strings.Repeat("word ", 19)+"end.\n", 400))
			note := s.AwaitCodes(path, "unread-instructions").Get("0")
			s.equal(note.Get("[range.start.line,severity]").Raw, "[327,3]")
			s.contains(note, "Codex stops reading")

			s.write(".tokenstamp.toml", "disable = ['unread-instructions']\n")
			s.AwaitCodes(path)
		})
	}
}

func TestDescriptionSaysWhenAHostCutsIt(t *testing.T) {
	s := newSession(t)
	s.write(".tokenstamp.toml", "disable = ['missing-stamp']\n")
	text := strings.Replace(unstamped("a"), "Greets the user.", strings.Repeat("Greets the user. ", 10), 1)
	path := s.write(".claude/skills/a/SKILL.md", text)
	s.write(".claude/settings.json", `{"skillListingMaxDescChars": 100}`)
	s.Initialize(modern, s.root)
	s.Open(path, text)
	note := s.AwaitCodes(path, "dropped-description").Get("0")
	s.equal(note.Get("[range.start.line,severity]").Raw, "[2,3]")
	s.contains(note, "Claude Code shortens")
	s.contains(s.hover(path, 2), "Claude Code shortens", "OpenCode lists this with its whole description")

	s.Change(path, 2, nil, unstamped("a"))
	s.AwaitCodes(path)
	s.write(".claude/settings.json", `{"skillListingMaxDescChars": 10}`)
	s.AwaitCodes(path, "dropped-description")
	s.Close(path)
	s.AwaitCodes(path)
}

func TestUnusedHostIsOnlyInTheHover(t *testing.T) {
	s := newSession(t)
	path := s.save("a", current("a"))
	s.Initialize(modern, s.root)
	s.Open(path, strings.Replace(stale("a"), "Greets the user.", strings.Repeat("Greets. ", 200), 1))
	notes := s.AwaitCodes(path, "bad-description", "stale-stamp", "dropped-description")
	s.contains(notes.Get("2.message"), "Once installed, Claude Code shortens")
	s.contains(s.hover(path, 2), "Once installed, Codex lists this by name alone")
}

func TestProjectCanAskForMore(t *testing.T) {
	s := newSession(t)
	config := s.write(".tokenstamp.toml", "fail = ['unread-instructions']\n[budget]\ninstructions = 10000\nstartup = 5000\n[host.codex]\n")
	text := strings.Repeat(strings.Repeat("word ", 19)+"end.\n", 400)
	path := s.write("AGENTS.md", text)
	s.Initialize(modern, s.root)
	s.equal(s.AwaitCodes(path, "unread-instructions").Get("0.[range.start.line,severity]").Raw, "[327,2]")
	s.AwaitCodes(config, "over-startup-budget")

	s.Open(path, text+text)
	s.AwaitCodes(path, "over-budget", "unread-instructions")
	s.Change(path, 2, nil, "Short.\n")
	s.AwaitCodes(path)
	s.AwaitCodes(config)
}

func TestContextShowsUnsavedText(t *testing.T) {
	s := newSession(t)
	path := s.write("CLAUDE.md", "Nothing.\n")
	s.write("style.md", "Use plain words.\n")
	s.save("greeter", current("greeter"))
	s.Initialize(modern, s.root)
	s.Open(path, "@style.md\n")
	s.contains(s.execute(commandContext).Get("result"), "Claude Code", "style.md", "greeter")
}

// Only this test has logs in the home, so it does not run beside the others.
func TestUsageInLensAndHover(t *testing.T) {
	home := t.TempDir()
	for _, setting := range lsptest.EmptyHome(home) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	s := startSession(t, loadCatalog)
	logs := filepath.Join(home, ".claude", "projects", "p")
	s.must(os.MkdirAll(logs, 0o755))
	s.must(os.WriteFile(filepath.Join(logs, "session.jsonl"), []byte(lsptest.SessionLog(s.root, "a", "b", "flows:a")), 0o644))
	a, b := s.save("a", current("a")), s.save("b", stale("b"))
	lenses := func(path string) []string {
		return lsptest.Strings(s.Call("textDocument/codeLens", lsptest.Document(path)).Get("#.command.title"))
	}
	s.Initialize(modern, s.root)
	s.Open(a, current("a"))
	s.Open(b, stale("b"))
	s.afterRefresh(func() bool { return len(lenses(a)) > 0 })
	s.contains(s.hover(a, 0), "used once in 30 days, last ")
	s.equal(lenses(b), []string{"Restamp with 24 tokens", "offered in 1 session, never used"})
	s.awaitPage(func(page string) bool { return strings.Contains(page, "unused") })

	// A plugin's skill and another of the same name are not mixed up.
	s.write("plugins/flows/.claude-plugin/plugin.json", `{"name": "flows"}`)
	s.write(".tokenstamp.toml", "skills = ['**']\n")
	plugged := s.write("plugins/flows/skills/a/SKILL.md", current("a"))
	s.Open(plugged, current("a"))
	s.afterRefresh(func() bool { return slices.Equal(lenses(plugged), []string{"offered in 1 session, never used"}) })

	s.Notify("workspace/didChangeConfiguration", object{"settings": object{"usage": false}})
	s.equal(lenses(a), []string(nil))
	s.equal(strings.Contains(s.hover(a, 0).Str, "used once"), false)
}

func TestDescriptionCountsDownToItsTarget(t *testing.T) {
	s := newSession(t)
	described := func(name string, length int) string {
		return strings.Replace(unstamped(name), "Greets the user.", strings.Repeat("word ", length)[:length-1]+".", 1)
	}
	for i := range 16 {
		name := fmt.Sprint("b", i)
		s.write(".claude/skills/"+name+"/SKILL.md", described(name, 600))
	}
	path := s.write(".claude/skills/a/SKILL.md", described("a", 1000))
	s.write(".claude/settings.json", `{"model": "claude-haiku-4-5"}`)
	s.Initialize(modern, s.root)
	s.Open(path, described("a", 1000))
	var cut, goal int
	label := func() string { return strings.Join(s.hints(path, lsptest.Range(2, 0, 3, 0)), "") }
	isCounting := func() bool {
		_, rest, _ := strings.Cut(label(), "; ")
		_, err := fmt.Sscanf(rest, "cut %d to reach %d chars", &cut, &goal)
		return err == nil
	}
	s.afterRefresh(isCounting)
	planned := goal
	s.equal(cut+goal, 1000)

	// It is no longer the longest, and keeps its target.
	s.Change(path, 2, nil, described("a", planned+7))
	s.equal([]any{isCounting(), cut, goal}, []any{true, 7, planned})
	s.afterForecast()
	s.equal([]any{isCounting(), cut, goal}, []any{true, 7, planned})

	s.Change(path, 9, nil, described("a", planned))
	s.equal(strings.HasSuffix(label(), fmt.Sprintf("; fits in %d chars", planned)), true)
	for i := range 16 {
		s.must(os.RemoveAll(s.path(fmt.Sprint(".claude/skills/b", i))))
	}
	s.afterRefresh(func() bool { return strings.Contains(label(), "description: ") })
}

// afterForecast returns once a forecast has been made of all that was sent, which the hint of a new import shows.
func (s *session) afterForecast() {
	s.t.Helper()
	s.write("style.md", "one")
	path := s.write("CLAUDE.md", "Rules.\n@style.md\n")
	s.Open(path, s.read(path))
	s.awaitHints(path, lsptest.Range(1, 0, 2, 0), "1:9 1 token")
}

// awaitPage asks for the start-up context as an editor does: again each time that it is told to.
func (s *session) awaitPage(isRight func(page string) bool) {
	s.t.Helper()
	for told := s.Received(methodChanged); !isRight(s.execute(commandContext).Get("result").Str); told = s.Received(methodChanged) {
		s.Await(methodChanged, func(gjson.Result) bool { return s.Received(methodChanged) > told })
	}
}

func TestContextFollowsWhatWentIntoIt(t *testing.T) {
	s := newSession(t)
	s.write(".claude/skills/greeter/SKILL.md", current("greeter"))
	s.write(".claude/settings.json", "{}")
	s.write("CLAUDE.md", "@docs/style.md\n")
	style := s.write("docs/style.md", "Be brief.\n")
	s.write("docs/first.md", "One.\n")
	s.write("docs/second.md", "Two.\n")
	s.Initialize(object{"experimental": object{"tokenstampChanged": true}}, s.root)
	page := s.execute(commandContext).Get("result").Str
	changes := func(change func(), want string) {
		t.Helper()
		told := s.Received(methodChanged)
		change()
		s.Await(methodChanged, func(gjson.Result) bool { return s.Received(methodChanged) > told })
		s.awaitPage(func(now string) bool {
			isRight := now != page && strings.Contains(now, want)
			if isRight {
				page = now
			}
			return isRight
		})
	}
	changes(func() { s.write(".claude/settings.json", `{"skillOverrides": {"greeter": "off"}}`) }, "not listed")
	changes(func() { s.write("docs/style.md", "@first.md\n") }, "first.md")
	changes(func() { s.Open(style, "@second.md\n") }, "second.md")
	changes(func() { s.Close(style) }, "first.md")
}

func TestTableSaysWhatItLacks(t *testing.T) {
	s := newSession(t)
	s.Initialize(modern, s.root)
	s.equal(s.execute(commandTable).Get("result").Str, "There are no skills in this folder.\n")

	a := s.save("a", stale("a"))
	b := s.write(".claude/skills/b/SKILL.md", stale("b"))
	s.Open(b, stale("b"))
	s.AwaitCodes(a, "stale-stamp")
	s.contains(s.execute(commandTable).Get("result"), "| a |", "Left out 1 skill", ".claude/skills/b")
	s.equal(s.execute(commandRestampAll).Get("result").Raw, "1")
	s.contains(s.Latest("window/showMessage"), "restamped 1 skill", ".claude/skills/b/SKILL.md was left out")
}

// A repository may come from anyone, and an editor opens it unasked.
func TestNoTextFromOutsideTheRootIsShown(t *testing.T) {
	const secret, text = "hunter2", "Rules.\n@../private/notes.md\n"
	s := newSession(t)
	s.write("../private/notes.md", "# "+secret+"\n\n@./"+secret+".md\n")
	s.write("../private/skill/SKILL.md", "---\nname: "+secret+"\ndescription: "+secret+"\n---\n# "+secret+"\n")
	s.write("../private/settings.json", `{"model": "`+secret+`", "mcp": {"`+secret+`": {}}}`)
	s.write(".tokenstamp.toml", "budget.startup = 1\nbudget.instructions = 1\n")
	s.save("a", current("a"))
	for link, target := range map[string]string{
		"AGENTS.md": "notes.md", "skills/b": "skill", ".agents/skills/c": "skill", "opencode.json": "settings.json",
	} {
		s.must(os.MkdirAll(filepath.Dir(s.path(link)), 0o755))
		if err := os.Symlink(s.path("../private/"+target), s.path(link)); err != nil {
			t.Skip(err)
		}
	}
	path := s.write("CLAUDE.md", text)
	s.Initialize(modern, s.root)
	s.Open(path, text)
	s.afterRefresh(func() bool { return len(s.hints(path, lsptest.Everything())) > 1 })

	page := s.execute(commandContext)
	s.contains(page, "AGENTS.md", ".agents/skills/c/SKILL.md") // they are counted, since a host would send them
	hints := s.Call("textDocument/inlayHint", lsptest.Document(path, "range", lsptest.Everything()))
	for _, shown := range []gjson.Result{page, hints, s.execute(commandTable), s.hover(path, 1), s.Latest(path), s.Latest(s.path(".tokenstamp.toml"))} {
		if strings.Contains(shown.Raw, secret) {
			t.Errorf("the editor gets %s", shown)
		}
	}
}

func TestCommandCountsDownToItsTarget(t *testing.T) {
	s := newSession(t)
	text := "---\ndescription: " + strings.Repeat("word ", 20) + "end\n---\nDo it.\n"
	path := s.write(".claude/commands/deploy.md", text)
	s.write(".claude/settings.json", `{"skillListingMaxDescChars": 80}`)
	s.Initialize(modern, s.root)
	s.Open(path, text)
	s.afterRefresh(func() bool {
		return strings.Contains(strings.Join(s.hints(path, lsptest.Everything()), ""), "cut 23 to reach 80 chars")
	})
}
