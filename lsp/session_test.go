package lsp

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/usage"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

type object = lsptest.Object

const bom = "\ufeff"

// modern is what VS Code can do, except to watch files.
var modern = object{
	"textDocument": object{"codeAction": object{}},
	"workspace": object{
		"applyEdit":     true,
		"workspaceEdit": object{"documentChanges": true},
		"inlayHint":     object{"refreshSupport": true},
		"codeLens":      object{"refreshSupport": true},
	},
	"experimental": object{"tokenstampCount": true},
}

// TestMain gives the server an empty home, since it reads the hosts' settings and logs.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	for _, setting := range lsptest.EmptyHome(home) {
		name, value, _ := strings.Cut(setting, "=")
		os.Setenv(name, value)
	}
	m.Run()
}

// A session is a server, a client and an empty folder.
type session struct {
	*lsptest.Client
	t     *testing.T
	root  string
	input io.Closer
	ended chan error
}

func newSession(t *testing.T) *session {
	t.Parallel()
	return startSession(t, loadCatalog)
}

func startSession(t *testing.T, load loader) *session {
	root := filepath.Join(t.TempDir(), "my skills @+é")
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	s := &session{lsptest.New(t, toServer, fromServer), t, root, toServer, make(chan error, 1)}
	s.must(os.MkdirAll(s.path(".git"), 0o755))
	readUsage := func(ctx context.Context) (startup.Usage, error) { return usage.LoadIndex(ctx) }
	options := Options{Hosts: hosts.StartupRules(), Usage: readUsage, Logs: io.Discard}
	go func() { s.ended <- serve(t.Context(), in, out, options, load) }()
	t.Cleanup(func() {
		toServer.Close()
		fromServer.Close()
	})
	return s
}

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) equal(got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("(-want +got)\n%s", diff)
	}
}

func (s *session) contains(got gjson.Result, want ...string) {
	s.t.Helper()
	for _, part := range want {
		if !strings.Contains(got.String(), part) {
			s.t.Fatalf("no %q in %s", part, got)
		}
	}
}

func (s *session) path(name string) string { return filepath.Join(s.root, name) }

func (s *session) write(name, text string) string {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o644))
	return s.path(name)
}

func (s *session) read(path string) string {
	s.t.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

func (s *session) initRepository(folder string) {
	s.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		s.t.Skip(err)
	}
	s.must(exec.CommandContext(s.t.Context(), "git", "init", "-q", folder).Run())
}

// save writes skills/NAME/SKILL.md.
func (s *session) save(name, text string) string {
	s.t.Helper()
	return s.write("skills/"+name+"/SKILL.md", text)
}

// hints returns "line:column label" for each hint in a range.
func (s *session) hints(path string, at object) []string {
	s.t.Helper()
	var hints []string
	for _, h := range s.Call("textDocument/inlayHint", lsptest.Document(path, "range", at)).Array() {
		hints = append(hints, fmt.Sprintf("%s:%s %s", h.Get("position.line"), h.Get("position.character"), h.Get("label")))
	}
	return hints
}

func (s *session) actions(path string, only ...string) gjson.Result {
	s.t.Helper()
	context := object{"diagnostics": []any{}, "only": only}
	return s.Call("textDocument/codeAction", lsptest.Document(path, "range", lsptest.Range(0, 0, 0, 0), "context", context))
}

func unstamped(name string) string {
	return "---\nname: " + name + "\ndescription: Greets the user.\nlicense: MIT\n---\n\n# Greet\n\nSay hello.\n"
}

func stamped(name string, tokens int) string {
	return strings.Replace(unstamped(name), "MIT\n", fmt.Sprintf("MIT\nmeasured_tokens: %d\n", tokens), 1)
}

func stale(name string) string   { return stamped(name, 1) }
func current(name string) string { return stamped(name, skill.Count(unstamped(name))) }

// edited applies text edits to a text with LF or CRLF line endings, as an editor would.
func edited(text string, edits gjson.Result) string {
	offset := func(position gjson.Result) int {
		lines := strings.SplitAfter(text, "\n")
		line := position.Get("line").Int()
		before := utf16.Encode([]rune(lines[line]))[:position.Get("character").Int()]
		return len(strings.Join(lines[:line], "")) + len(string(utf16.Decode(before)))
	}
	for _, e := range slices.Backward(edits.Array()) {
		text = text[:offset(e.Get("range.start"))] + e.Get("newText").Str + text[offset(e.Get("range.end")):]
	}
	return text
}
