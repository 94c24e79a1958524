package lsptest

import (
	"math"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// URI returns the URI of a file.
func URI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func pathOf(uri string) string {
	path, _ := url.PathUnescape(strings.TrimPrefix(uri, "file://"))
	if drive := filepath.VolumeName(strings.TrimPrefix(path, "/")); drive != "" {
		path = strings.ToUpper(drive) + path[len("/")+len(drive):]
	}
	return filepath.FromSlash(path)
}

// Document returns the parameters of a request about a file, with more keys and values.
func Document(path string, more ...any) Object {
	params := Object{"textDocument": Object{"uri": URI(path)}}
	for pair := range slices.Chunk(more, 2) {
		params[pair[0].(string)] = pair[1]
	}
	return params
}

// Position returns a position, which counts from 0.
func Position(line, character int) Object { return Object{"line": line, "character": character} }

// Range returns the range between two positions.
func Range(startLine, startCharacter, endLine, endCharacter int) Object {
	return Object{"start": Position(startLine, startCharacter), "end": Position(endLine, endCharacter)}
}

// Everything is a range that covers any document.
func Everything() Object { return Range(0, 0, math.MaxInt32, 0) }

// RangeAt returns the range between two byte offsets.
func RangeAt(text string, start, end int) Object {
	position := func(offset int) Object {
		before := text[:offset]
		line := strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
		lineStart := strings.LastIndexAny(before, "\r\n") + 1
		return Position(line, len(utf16.Encode([]rune(before[lineStart:]))))
	}
	return Object{"start": position(start), "end": position(end)}
}

// Folders returns workspace folders.
func Folders(paths ...string) []Object {
	folders := []Object{}
	for _, path := range paths {
		folders = append(folders, Object{"uri": URI(path), "name": filepath.Base(path)})
	}
	return folders
}

// Initialize begins a session, and returns when the server has published what it found.
func (c *Client) Initialize(capabilities Object, folders ...string) {
	c.t.Helper()
	c.Call("initialize", Object{"capabilities": capabilities, "workspaceFolders": Folders(folders...)})
	c.Notify("initialized", Object{})
	// A request about a skill that is not open is answered after the first scan.
	c.Try("textDocument/codeLens", Document(filepath.Join("unopened", "SKILL.md")))
}

// Sync returns when the server has handled all that was sent.
func (c *Client) Sync() {
	c.t.Helper()
	c.Try("$/sync", nil)
}

// Open opens a document at version 1.
func (c *Client) Open(path, text string) {
	c.Notify("textDocument/didOpen", Object{"textDocument": Object{"uri": URI(path), "languageId": "markdown", "version": 1, "text": text}})
}

// Close closes a document.
func (c *Client) Close(path string) { c.Notify("textDocument/didClose", Document(path)) }

// Change replaces a range of a document, or all of it if the range is nil.
func (c *Client) Change(path string, version int, at Object, text string) {
	change := Object{"text": text}
	if at != nil {
		change["range"] = at
	}
	c.Notify("textDocument/didChange", Object{"textDocument": Object{"uri": URI(path), "version": version}, "contentChanges": []Object{change}})
}

// EditAtRandom puts something awkward in a document, at or after offset from, and returns the new text.
func (c *Client) EditAtRandom(random *rand.Rand, path string, version int, text string, from int) string {
	// An editor has no position inside a character, or between CR and LF.
	snap := func(offset int) int {
		for offset > from && offset < len(text) && (!utf8.RuneStart(text[offset]) || text[offset-1:offset+1] == "\r\n") {
			offset--
		}
		return offset
	}
	pieces := []string{"", "a", " word", "\n", "\r\n", "\r", "😀", "é", "日本語", "\n# Heading\n", "\n```\n", "\n---\n", "1234", "<|endoftext|>"}
	start := snap(from + random.IntN(len(text)-from+1))
	end := snap(min(start+random.IntN(9), len(text)))
	insert := pieces[random.IntN(len(pieces))]
	c.Change(path, version, RangeAt(text, start, end), insert)
	return text[:start] + insert + text[end:]
}

// AwaitVersion returns the diagnostics of one version of a document.
func (c *Client) AwaitVersion(path string, version int) gjson.Result {
	c.t.Helper()
	return c.Await(path, func(m gjson.Result) bool { return m.Get("params.version").Int() == int64(version) }).Get("params.diagnostics")
}

// AwaitCodes returns a file's diagnostics once they have exactly these codes.
func (c *Client) AwaitCodes(path string, codes ...string) gjson.Result {
	c.t.Helper()
	return c.Await(path, func(m gjson.Result) bool {
		return slices.Equal(Strings(m.Get("params.diagnostics.#.code")), codes)
	}).Get("params.diagnostics")
}

// Strings returns the elements of a JSON array.
func Strings(array gjson.Result) []string {
	var texts []string
	for _, element := range array.Array() {
		texts = append(texts, element.String())
	}
	return texts
}
