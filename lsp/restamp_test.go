package lsp

import (
	"os"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

func TestRestampAllUsesTheNewestText(t *testing.T) {
	s := newSession(t)
	a, b := s.save("a", current("a")), s.save("b", stale("b"))
	s.save("c", current("c"))
	s.must(os.Symlink("b", s.path("skills/link")))
	s.Initialize(watching, s.root)
	s.Open(a, stale("a"))
	command := s.actions(a, "source.restampAll").Get("0.command")

	// The server is told of neither change.
	mixed := func(text string) string { return bom + strings.Replace(text, "# Greet\n", "# Greet\r\n", 1) }
	s.save("b", mixed(unstamped("b")))
	d := s.save("d", stale("d"))
	s.equal(s.Call("workspace/executeCommand", command.Value()).Raw, "3")
	changes := s.Latest("workspace/applyEdit").Get("edit.changes").Map()
	s.equal(len(changes), 1)
	for _, edits := range changes {
		s.equal(edited(stale("a"), edits), current("a"))
	}
	s.equal(s.read(b), mixed(current("b")))
	s.equal(s.read(d), current("d"))
	s.AwaitCodes(b)
}

func TestRestampAllWritesWhatTheClientReloads(t *testing.T) {
	s := newSession(t)
	a := s.save("a", stale("a"))
	s.Initialize(modern, s.root)
	s.Open(a, stale("a"))
	s.equal(s.execute(commandRestampAll, nil, object{"reloaded": []string{lsptest.URI(a)}}).Get("result").Raw, "1")
	s.equal(s.read(a), current("a"))
	s.equal(s.Received("workspace/applyEdit"), 0)
}

func TestRestampAllTakesOnlyWhatWriteWould(t *testing.T) {
	s := newSession(t)
	s.initRepository(s.path("ours"))
	s.write("ours/.gitignore", ".venv\n")
	s.write("ours/vendor/.git", "gitdir: elsewhere\n")
	deleted := s.write("ours/docs/a/SKILL.md", stale("a"))
	others := []string{
		s.write("theirs/skills/a/SKILL.md", stale("a")),
		s.write("ours/vendor/skills/a/SKILL.md", stale("a")),
		s.write("ours/.venv/a/SKILL.md", stale("a")),
	}
	s.Initialize(modern, s.path("ours"))
	for _, path := range append(others, deleted) {
		s.Open(path, stale("a"))
	}
	s.must(os.RemoveAll(s.path("ours/docs")))
	s.equal(s.execute(commandRestampAll).Get("result").Raw, "0")
	s.equal(s.Received("workspace/applyEdit"), 0)
	s.equal(files.Exists(deleted), false)
	for _, path := range others {
		s.equal(s.read(path), stale("a"))
	}
}

func TestRestampAllSaysWhatStoppedIt(t *testing.T) {
	s := newSession(t)
	s.save("bad", "no frontmatter")
	s.Initialize(modern, s.root)
	s.contains(s.execute(commandRestampAll).Get("error.message"), "restamped nothing", "skills/bad/SKILL.md", "no frontmatter")

	a := s.save("a", stale("a"))
	s.equal(s.execute(commandRestampAll).Get("result").Raw, "1")
	s.equal(s.read(a), current("a"))
	s.contains(s.Latest("window/showMessage"), "restamped 1 skill, but", "skills/bad/SKILL.md")

	s.save("bad", unstamped("bad"))
	s.write(".tokenstamp.toml", "\nplacement = 'below'\n")
	s.contains(s.execute(commandRestampAll).Get("error.message"), ".tokenstamp.toml:2", "placement")
}

func TestRestampOfAClosedSkillWritesIt(t *testing.T) {
	s := newSession(t)
	a := s.save("a", stale("a"))
	s.Initialize(modern, s.root)
	s.equal(s.execute(commandRestamp, lsptest.URI(a)).Get("result").Raw, "1")
	s.equal(s.read(a), current("a"))
}
