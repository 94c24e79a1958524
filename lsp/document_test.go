package lsp

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

func TestBurstOfEditsIsAppliedInOrder(t *testing.T) {
	s := newSession(t)
	s.Initialize(modern)
	path, text := s.path("SKILL.md"), stale("a")
	s.Open(path, text)

	const last = 1000
	random := rand.New(rand.NewPCG(1, 2))
	for version := 2; version <= last; version++ {
		text = s.EditAtRandom(random, path, version, text, len(stale("a")))
	}
	want, err := skill.Parse(text)
	s.must(err)
	s.contains(s.AwaitVersion(path, last), fmt.Sprintf("measured %d", want.Tokens))
	s.Sync()
	s.equal(s.Latest(methodCount).Get("tokens").Int(), int64(want.Tokens))
}

func TestColumnsOfALongLine(t *testing.T) {
	line := strings.Repeat("a", 70) + "é" + strings.Repeat("b", 31) + "😀日" + strings.Repeat("c", 100)
	m := newMapper(line, 0)
	for offset := range line {
		position := protocol.Position{Character: uint32(len(utf16.Encode([]rune(line[:offset]))))}
		if m.offsetPosition(offset) != position || m.positionOffset(position) != offset {
			t.Errorf("offset %d gave %v, and %v gave %d", offset, m.offsetPosition(offset), position, m.positionOffset(position))
		}
	}
}

func TestPositionsOutsideTheText(t *testing.T) {
	between := func(startLine, start, endLine, end uint32) protocol.Range {
		return protocol.Range{Start: protocol.Position{Line: startLine, Character: start}, End: protocol.Position{Line: endLine, Character: end}}
	}
	for _, test := range []struct {
		name string
		at   protocol.Range
		want string
	}{
		{"past the line's end", between(0, 99, 0, 99), "a😀b|\r\nc"},
		{"past the last line", between(9, 0, 9, 9), "a😀b\r\nc|"},
		{"after a surrogate pair", between(0, 3, 0, 3), "a😀|b\r\nc"},
		{"inside a surrogate pair", between(0, 2, 0, 2), "a|😀b\r\nc"},
		{"backwards", between(1, 0, 0, 1), "a|c"},
	} {
		d := document{text: "a😀b\r\nc", version: new(int32)}
		d.apply(&protocol.TextDocumentContentChangePartial{Range: test.at, Text: "|"})
		if d.text != test.want {
			t.Errorf("%s: got %q, want %q", test.name, d.text, test.want)
		}
	}
}

func TestOtherFilesAreIgnored(t *testing.T) {
	s := newSession(t)
	s.Initialize(modern, s.root)
	path := s.write("skills/a/README.md", stale("a"))
	s.Open(path, stale("a"))
	s.equal(s.hints(path, lsptest.Everything()), []string(nil))
	s.equal(s.actions(path).Raw, "[]")
	s.equal(s.Call("textDocument/hover", lsptest.Document(path, "position", lsptest.Position(0, 0))).Raw, "null")
	s.equal(s.Received(path), 0)
}

func TestBufferOverTheSizeLimit(t *testing.T) {
	s := newSession(t)
	s.Initialize(modern, s.root)
	path := s.path("skills/a/SKILL.md")
	s.Open(path, strings.Repeat("a", skill.MaxSize+1))
	s.contains(s.AwaitCodes(path, "bad-file"), "8 MiB")
	s.equal(s.hints(path, lsptest.Everything()), []string(nil))
	s.Change(path, 2, nil, current("a"))
	s.AwaitCodes(path)
}
