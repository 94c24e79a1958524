package lsp

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

// A buffer is one open skill, saved by an editor that trims it after the server has answered.
type buffer struct {
	*session
	path, text string
	version    int
}

func (s *session) openBuffer(text string) *buffer {
	b := &buffer{s, s.save("a", text), text, 1}
	s.Initialize(modern, s.root)
	s.Open(b.path, text)
	return b
}

func (b *buffer) set(text string) {
	b.text, b.version = text, b.version+1
	b.Change(b.path, b.version, nil, text)
}

func (b *buffer) willSave() gjson.Result {
	return b.Call("textDocument/willSaveWaitUntil", lsptest.Document(b.path, "reason", 1))
}

func (b *buffer) trimAndSave() {
	b.set(edited(b.text, b.willSave()))
	b.set(trimmed(b.text))
	b.save("a", b.text)
	b.Notify("textDocument/didSave", lsptest.Document(b.path))
	b.Sync()
}

func (b *buffer) quickFix() {
	b.set(edited(b.text, b.actions(b.path, "quickfix").Get("0.edit.documentChanges.0.edits")))
}

func (b *buffer) stampEdits() gjson.Result {
	return b.Call(methodStampEdits, object{"uri": lsptest.URI(b.path)})
}

func (b *buffer) restampOnSave() {
	b.Notify("workspace/didChangeConfiguration", object{"settings": object{"restampOnSave": true}})
}

const untrimmed = "Two spaces.  \nAnd two more.  \n"

func trimmed(text string) string { return strings.ReplaceAll(text, "  \n", "\n") }

// withTail returns a skill with a current stamp.
func withTail(tail string) string { return stamped("a", skill.Count(unstamped("a")+tail)) + tail }

func TestRestampOnSave(t *testing.T) {
	b := newSession(t).openBuffer(stale("a"))
	b.equal(b.willSave().Raw, "[]")
	b.restampOnSave()
	b.equal(edited(stale("a"), b.willSave()), current("a"))
	b.set(unstamped("a"))
	b.equal(b.willSave().Raw, "[]")
}

func TestSaveThatSpoilsTheStampIsFinished(t *testing.T) {
	for name, begin := range map[string]func(*buffer){
		"restamp on save":       func(b *buffer) { b.restampOnSave(); b.set(b.text + untrimmed) },
		"quick fix":             func(b *buffer) { b.set(b.text + untrimmed); b.quickFix() },
		"quick fix, then trim":  func(b *buffer) { b.set(b.text + untrimmed); b.quickFix(); b.set(b.text + "  \n") },
		"current, with no edit": func(b *buffer) { b.save("a", withTail(untrimmed)); b.set(withTail(untrimmed)) },
	} {
		for end, finish := range map[string]func(*buffer){
			"in the buffer": func(b *buffer) { b.save("a", edited(b.text, b.stampEdits())) },
			"on request":    func(b *buffer) { b.Notify(methodFinishSave, object{"uri": lsptest.URI(b.path)}) },
			"on closing":    func(b *buffer) { b.Close(b.path) },
			"on shutdown":   func(b *buffer) { b.Call("shutdown", nil) },
		} {
			t.Run(name+"/"+end, func(t *testing.T) {
				b := newSession(t).openBuffer(current("a"))
				begin(b)
				b.trimAndSave()
				_, tail, _ := strings.Cut(b.text, "Say hello.\n")
				b.equal(b.read(b.path) == withTail(tail), false)
				finish(b)
				b.Sync()
				b.equal(b.read(b.path), withTail(tail))
			})
		}
	}
}

func TestSaveRestampsNothingUnasked(t *testing.T) {
	for name, begin := range map[string]func(*buffer){
		"plain typing":         func(*buffer) {},
		"after a saved fix":    func(b *buffer) { b.set(b.text + "More.\n"); b.quickFix(); b.trimAndSave() },
		"after an undone fix":  func(b *buffer) { b.set(current("a") + "More.\n"); b.quickFix(); b.set(current("a") + "More.\n") },
		"after another writer": func(b *buffer) { b.save("a", withTail("More.\n")); b.set(withTail("More.\n")); b.Sync() },
	} {
		t.Run(name, func(t *testing.T) {
			b := newSession(t).openBuffer(current("a"))
			begin(b)
			b.set(b.text + untrimmed)
			want := trimmed(b.text)
			b.trimAndSave()
			b.equal(b.stampEdits().Raw, "[]")
			b.Close(b.path)
			b.Sync()
			b.equal(b.read(b.path), want)
		})
	}
}

func TestClosingLeavesAFileThatChangedSinceItsSave(t *testing.T) {
	b := newSession(t).openBuffer(current("a") + untrimmed)
	b.restampOnSave()
	b.trimAndSave()
	b.save("a", stale("a"))
	b.Close(b.path)
	b.Sync()
	b.equal(b.read(b.path), stale("a"))
}

func TestClosingCanOvertakeTheSave(t *testing.T) {
	for name, save := range map[string]func(*buffer){
		"its start is known": func(b *buffer) { b.willSave(); b.save("a", b.text); b.Close(b.path) },
		"only its end is known": func(b *buffer) {
			b.save("a", b.text)
			b.Close(b.path)
			b.Notify("textDocument/didSave", lsptest.Document(b.path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newSession(t).openBuffer(current("a"))
			b.restampOnSave()
			b.set(b.text + "More.\n")
			save(b)
			b.Sync()
			b.equal(b.read(b.path), withTail("More.\n"))
		})
	}
}

func TestASaveThatFailedRestampsNothing(t *testing.T) {
	b := newSession(t).openBuffer(stale("a"))
	b.restampOnSave()
	b.set(b.text + "More.\n")
	b.willSave()
	b.Close(b.path)
	b.Sync()
	b.equal(b.read(b.path), stale("a"))
}
