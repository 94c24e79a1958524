package lsp

import (
	"os"
	"testing"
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
