//go:build bench

package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

const keystrokeBudgets = "[budget]\nalways = 100\non_use = 5000\nfile = 6000\ncatalog = 10000\ninstructions = 5000\n"

// A typist says where and how BenchmarkKeystroke types.
type typist struct {
	name, config string
	withHints    bool
	after        string // where to type, if not in the middle
	file         string // a file that gets the skill's text, and is typed in
	withLogs     bool   // the server reads the hosts' logs meanwhile
}

// BenchmarkKeystroke types in the largest skill, in a workspace of 300. It times the
// whole trip through the server's process, beside tiktoken's count of the same text.
func BenchmarkKeystroke(b *testing.B) {
	for _, c := range []typist{
		{name: "diagnostics"},
		{name: "hints and budgets", config: keystrokeBudgets, withHints: true},
		{name: "in the description", config: keystrokeBudgets, withHints: true, after: "description: "},
		{name: "in AGENTS.md", config: keystrokeBudgets, withHints: true, file: "AGENTS.md"},
		{name: "while logs are read", config: keystrokeBudgets, withHints: true, withLogs: true},
	} {
		b.Run(c.name, c.run)
	}
}

func (c typist) run(b *testing.B) {
	root, home := copySkills(b, 300), b.TempDir()
	saveFile(b, filepath.Join(root, ".tokenstamp.toml"), c.config)
	path, text := largestSkill(b, root)
	if c.file != "" {
		path = saveFile(b, filepath.Join(root, c.file), text)
	}
	if c.withLogs {
		log := strings.Repeat(lsptest.SessionLog(root, "a"), 5000)
		for i := range 50 {
			saveFile(b, filepath.Join(home, ".claude", "projects", "p", fmt.Sprint(i, ".jsonl")), log)
		}
	}
	editor, server := startServer(b, home, root)
	countInPython := startTiktoken(b)
	countInPython(text) // waits for Python to load
	editor.Open(path, text)
	editor.Call("textDocument/codeLens", lsptest.Document(path)) // starts the reading of logs
	time.Sleep(time.Second)                                      // as a person does, which lets the first forecast end

	cursor := len(text)/2 + strings.Index(text[len(text)/2:], " ")
	if c.after != "" {
		cursor = strings.Index(text, c.after) + len(c.after)
		cursor += strings.Index(text[cursor:], " ")
	}
	var ours, theirs timings
	used := lsptest.CPUTime(b, server)
	for version := 2; b.Loop(); version++ {
		const typed = " one more word"
		key, at := string(typed[version%len(typed)]), lsptest.RangeAt(text, cursor, cursor)
		ours.time(func() {
			editor.Change(path, version, at, key)
			editor.AwaitVersion(path, version)
			if c.withHints {
				editor.Call("textDocument/inlayHint", lsptest.Document(path, "range", lsptest.Everything()))
			}
		})
		text = text[:cursor] + key + text[cursor:]
		cursor++
		_, took := countInPython(text)
		theirs = append(theirs, took)
	}
	reportBeside(b, ours, "tiktoken", theirs)
	// A busy machine delays each hop between the processes. These two figures hardly feel that.
	b.ReportMetric((lsptest.CPUTime(b, server)-used).Seconds()*1000/float64(len(ours)), "server-CPU-ms")
	b.ReportMetric(slices.Min(theirs).Seconds()*1000, "tiktoken-best-ms")
	b.ReportMetric(float64(skill.Count(text)), "tokens")
	b.ReportMetric(lsptest.PeakMB(b, server), "peak-MB")
}

func saveFile(b *testing.B, path, text string) string {
	b.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		b.Fatal(err)
	}
	return path
}

// BenchmarkServerStart shows how the time for each skill changes as a workspace grows.
// It ends when the last skill has its diagnostic.
func BenchmarkServerStart(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			root := copySkills(b, size-1)
			last := filepath.Join(root, "skills", "zzz", "SKILL.md")
			if err := os.CopyFS(filepath.Dir(last), fstest.MapFS{"SKILL.md": {Data: []byte("No stamp.\n")}}); err != nil {
				b.Fatal(err)
			}
			var starts timings
			var peakMB float64
			for b.Loop() {
				var editor *lsptest.Client
				var server *os.Process
				starts.time(func() {
					editor, server = startServer(b, b.TempDir(), root)
					editor.Latest(last)
				})
				peakMB = lsptest.PeakMB(b, server)
				editor.Call("shutdown", nil)
				editor.Notify("exit", nil)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(starts.median().Microseconds())/float64(size), "µs/skill")
			b.ReportMetric(peakMB, "peak-MB")
		})
	}
}

// BenchmarkServerOpen shows how the time to open and close each skill changes as more are open at once.
func BenchmarkServerOpen(b *testing.B) {
	for _, size := range []int{300, 3000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			root := copySkills(b, size)
			texts := map[string]string{}
			for _, path := range skillsUnder(b, root) {
				texts[path] = readFile(b, path)
			}
			editor, server := startServer(b, b.TempDir(), root)
			editor.Call("workspace/executeCommand", lsptest.Object{"command": "tokenstamp.table"})
			var opening, closing timings
			used := lsptest.CPUTime(b, server)
			for b.Loop() {
				opening.time(func() {
					for path, text := range texts {
						editor.Open(path, text)
					}
					editor.Sync()
				})
				closing.time(func() {
					for path := range texts {
						editor.Close(path)
					}
					editor.Sync()
				})
			}
			reportAlone(b, opening)
			b.ReportMetric(float64(opening.median().Microseconds())/float64(size), "µs/open")
			b.ReportMetric(float64(closing.median().Microseconds())/float64(size), "µs/close")
			b.ReportMetric(float64((lsptest.CPUTime(b, server)-used).Microseconds())/float64(size*len(opening)), "server-CPU-µs/skill")
		})
	}
}

// BenchmarkServerIdle makes a temporary file each second, in a workspace of 20,000 folders and no skill.
func BenchmarkServerIdle(b *testing.B) {
	root := b.TempDir()
	for i := range 20_000 {
		if err := os.MkdirAll(filepath.Join(root, fmt.Sprint(i/1000), fmt.Sprint(i/100), fmt.Sprint(i)), 0o755); err != nil {
			b.Fatal(err)
		}
	}
	editor, server := startServer(b, b.TempDir(), root)
	editor.Call("workspace/executeCommand", lsptest.Object{"command": "tokenstamp.table"})
	time.Sleep(3 * time.Second) // the first scan may be followed by another
	used := lsptest.CPUTime(b, server)
	for b.Loop() {
		for range 5 {
			file := filepath.Join(root, "temporary")
			if err := errors.Join(os.WriteFile(file, nil, 0o644), os.Remove(file)); err != nil {
				b.Fatal(err)
			}
			time.Sleep(time.Second)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(lsptest.CPUTime(b, server)-used)/float64(b.Elapsed()), "%-of-a-core")
	b.ReportMetric(float64(lsptest.Watches(b, server)), "watches")
}

// BenchmarkDeepOutline outlines 1,000 nested bullets and the blank lines after them.
func BenchmarkDeepOutline(b *testing.B) {
	deep, err := skill.Parse(strings.Repeat("- ", 1000) + "item" + strings.Repeat("\n", 100_000))
	if err != nil {
		b.Fatal(err)
	}
	var outlines timings
	for b.Loop() {
		outlines.time(func() { deep.Outline() })
	}
	reportAlone(b, outlines)
}

func startServer(b *testing.B, home, root string) (*lsptest.Client, *os.Process) {
	cmd := exec.Command(binary(b), "lsp")
	cmd.Env = append(os.Environ(), lsptest.EmptyHome(home)...)
	editor := lsptest.Start(b, cmd)
	editor.Initialize(lsptest.Object{}, root)
	return editor, cmd.Process
}

func skillsUnder(b *testing.B, root string) []string {
	files, err := filepath.Glob(filepath.Join(root, "skills", "*", "SKILL.md"))
	if err != nil {
		b.Fatal(err)
	}
	return files
}

func largestSkill(b *testing.B, root string) (path, text string) {
	for _, file := range skillsUnder(b, root) {
		if content := readFile(b, file); len(content) > len(text) {
			path, text = file, content
		}
	}
	return path, text
}
