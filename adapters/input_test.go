package adapters_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

func TestAsPeopleSaveIt(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	variants := map[string]func(string) string{
		"BOM":              func(s string) string { return "\uFEFF" + s },
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"blank lines":      func(s string) string { return "\n \n" + strings.ReplaceAll(s, "\n", "\n\t\n") },
		"no final newline": strings.TrimSpace,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	}
	for _, f := range fixtures(t) {
		want := outline(decode(t, string(f.data), "").Messages)
		for name, save := range variants {
			if got := outline(decode(t, save(string(f.data)), "").Messages); got != want {
				t.Errorf("%s with %s reads as:\n%s", f.path, name, got)
			}
		}
	}
}

func TestLastLineStillBeingWritten(t *testing.T) {
	last := reply("é", "p")
	for end := range len(last) {
		checkLive(t, "p", prompt("p", ""), last[:end])
		checkLive(t, "p", prompt("p", ""), last[:end]+"\r\n")
	}
}

func TestLongLine(t *testing.T) {
	long := strings.Repeat("[x", 2<<20)
	if got := decode(t, prompt(long, ""), "").Messages[0].Parts[0].Text; got != long {
		t.Errorf("got %d of %d bytes", len(got), len(long))
	}
}

func TestLoneSurrogates(t *testing.T) {
	parts := decode(t, `[{"role":"user","content":[
		{"type":"tool_result","content":[{"type":"text","text":"\ud83d"},{"type":"text","text":"\ude00"}]},
		{"type":"text","text":"\ud83d\u00e9\ud83d\ude00"}]}]`, "").Messages[0].Parts
	if got := string(parts[0].Output); got != `"\ud83d\n\ude00"` {
		t.Errorf("the output is %s", got)
	}
	if got := parts[1].Text; got != "\uFFFDé😀" {
		t.Errorf("the text is %q", got)
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestDeepestInput(t *testing.T) {
	decode(t, `[{"role":"user","content":`+nested(498)+`}]`, "")
	// Arguments are a string to the file, so nesting in them is no reason to refuse it.
	input := decode(t, `[{"type":"function_call","arguments":"`+nested(501)+`"}]`, "").Messages[0].Parts[0].Input
	if input[0] != '"' {
		t.Errorf("the input is %.10s…, want a string", input)
	}
}

func TestBadInput(t *testing.T) {
	const chat = `[{"role":"tool","tool_call_id":"a","content":""}]`
	p := prompt("p", "") + "\n"
	for _, test := range []struct{ data, format, want string }{
		{" \n", "", "is empty"},
		{"\uFEFF", "", "is empty"},
		{"\x1f\x8b\x08", "", "unpacking the transcript: unexpected EOF"},
		{"[\x00]\x00", "", "UTF-16 without a byte order mark"},
		{"[\n{},\n{,}]", "", "line 3: broken JSON"},
		{"[\n{},\n{\"role\":", "", "line 3: broken JSON: unexpected EOF"},
		{chat + "\n\n]", "", "line 3: broken JSON: more follows"},
		{"{\"messages\":[]}\n{\"messages\":[]}", "", "line 2: broken JSON: more follows"},
		{p + "not JSON\n", "claude-jsonl", "line 2: broken JSON"},
		{"{\"type\n" + p, "", "line 1: broken JSON"},
		{`[{"role":"user","content":` + nested(499) + `}]`, "", "line 1: JSON nests deeper than the limit of 500 levels"},
		{p + strings.Repeat("[", 1<<20), "", "line 2: JSON nests deeper"},
		{`[{"role":"user","content":""},7]`, "", "message 2 is not a JSON object"},
		{`{"rows":[]}`, "", "unknown format; the formats are generic, "},
		{"{\"a\":1}\n{\"a\":2}\n", "", "unknown format; the formats are generic, "},
		{`[{"role":"user","parts":[{"words":"hi"}]}]`, "", "unknown format"},
		{chat, "cohere", `unknown format "cohere"; the formats are generic, `},
		{chat, "anthropic", "not in the format anthropic; it looks like openai-chat"},
		{chat, "pi-jsonl", "not in the format pi-jsonl"},
		{p + p, "generic", "not in the format generic"},
		{p + p, "openai-chat", "not in the format openai-chat; it looks like claude-jsonl"},
		{"[\n" + chat[1:], "codex-jsonl", "not in the format codex-jsonl; it looks like openai-chat"},
		{p + "not JSON", "", "line 2: broken JSON"},
		{strings.ReplaceAll(p+p, "\n", "\r"), "", "line 1: broken JSON: more follows"},
		{"[\n{\"role\":\"user\",\"content\":\"caf\xe9\"}]", "", "line 2: the text is not UTF-8"},
		{p + strings.Replace(p, "p", "\xe9", 1), "", "line 2: the text is not UTF-8"},
		{`[{"type":"session"},{"type":"message","message":{"role":"user"}}]`, "", "unknown format"},
		{`{"rows":[]}`, "opencode", "not in the format opencode"},
	} {
		if _, err := adapters.Decode([]byte(test.data), test.format); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("Decode(%.60q, %q) = %v, want %q", test.data, test.format, err, test.want)
		}
	}
}

func TestTooLarge(t *testing.T) {
	if _, err := adapters.Decode(make([]byte, adapters.MaxSize+1), ""); !errors.Is(err, files.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
