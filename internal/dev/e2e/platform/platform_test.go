//go:build e2e

// Package platform_test runs the built binary where systems differ: in paths, case, links and locks.
// It starts no editor and no host, so it needs no isolation and runs on any system:
//
//	go build -o bin/ ./cmd/tokenstamp && go test -tags e2e ./internal/dev/e2e/platform
package platform_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	isWindows = runtime.GOOS == "windows"
	skillFile = "skills/greet/SKILL.md"
	skillText = "---\r\nname: greet\r\ndescription: Greets the user.\r\nmeasured_tokens: 1\r\n---\r\nSay hello.\r\n"
)

// A user has a new home, and a project whose name has capitals, a space and a letter outside ASCII.
type user struct {
	t                     *testing.T
	binary, home, project string
}

func newUser(t *testing.T) *user {
	t.Helper()
	binary := os.Getenv("E2E_BINARY")
	if binary == "" {
		binary = "../../../../bin/tokenstamp"
	}
	binary, err := exec.LookPath(filepath.FromSlash(binary)) // which adds .exe
	must(t, err)
	binary, err = filepath.Abs(binary)
	must(t, err)
	top, err := os.MkdirTemp("", "platform") //nolint:usetesting // Wine 8 cannot remove a tree, so t.TempDir would fail the test.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	top, err = filepath.EvalSymlinks(top)
	must(t, err)
	u := &user{t: t, binary: binary, home: filepath.Join(top, "Home"), project: filepath.Join(top, "My Straße")}
	must(t, os.MkdirAll(filepath.Join(u.project, ".git"), 0o755))
	must(t, os.Mkdir(u.home, 0o755))
	return u
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(u.binary, args...)
	cmd.Dir = u.project
	cmd.Env = []string{
		"HOME=" + u.home, "USERPROFILE=" + u.home, "PWD=" + u.project, "PATH=" + filepath.Dir(u.binary),
		"APPDATA=" + filepath.Join(u.home, "Roaming"), "LOCALAPPDATA=" + filepath.Join(u.home, "Local"), "PATHEXT=.EXE",
	}
	// Wine finds its server through these.
	for _, name := range []string{"WINEPREFIX", "WINEDEBUG", "TMP"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	return cmd
}

// run returns the standard output of a command that must end with a status.
func (u *user) run(status int, args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := u.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		u.t.Fatalf("%q: %v, want status %d\n%s\n%s", args, err, status, stdout, &stderr)
	}
	return string(stdout)
}

func (u *user) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(u.project, name)
}

func (u *user) write(name, content string) {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	must(u.t, os.WriteFile(u.path(name), []byte(content), 0o644))
}

func (u *user) read(name string) string {
	u.t.Helper()
	content, err := os.ReadFile(u.path(name))
	must(u.t, err)
	return string(content)
}

func (u *user) contains(text, piece string) {
	u.t.Helper()
	if !strings.Contains(text, piece) {
		u.t.Errorf("no %q in:\n%s", piece, text)
	}
}

// link makes a link to a folder as the system's usual tools do, which on Windows is a junction.
func (u *user) link(name, target string) {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	if !isWindows {
		must(u.t, os.Symlink(u.path(target), u.path(name)))
		return
	}
	if os.Getenv("WINEPREFIX") != "" {
		u.t.Skip("wine makes no junctions")
	}
	must(u.t, exec.Command("cmd", "/c", "mklink", "/J", u.path(name), u.path(target)).Run())
}

// typeInLowerCase has the user enter the project under another spelling, where the file system allows that.
func (u *user) typeInLowerCase() {
	typed := filepath.Join(filepath.Dir(u.project), strings.ToLower(filepath.Base(u.project)))
	if _, err := os.Stat(typed); err == nil {
		u.project = typed
	}
}

func TestCheckAndWrite(t *testing.T) {
	u := newUser(t)
	u.write(skillFile, skillText)
	u.typeInLowerCase()
	u.contains(u.run(1, "check", "--format", "github"), "file="+skillFile+",line=4,title=stale-stamp")
	u.run(0, "write", filepath.FromSlash(skillFile))
	if text := u.read(skillFile); text == skillText || strings.Count(text, "\r\n") != strings.Count(skillText, "\r\n") {
		t.Errorf("the skill is now %q", text)
	}
	u.run(0, "check")
}

// Windows refuses to replace a file while it is open, as in a virus scanner or in our own language server.
func TestWriteWhileAnotherProcessReads(t *testing.T) {
	u := newUser(t)
	u.write(skillFile, skillText)
	reader, err := os.Open(u.path(skillFile))
	must(t, err)
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		defer reader.Close()
		// It reads on until the new content has stood beside the file for a moment.
		for {
			select {
			case <-ended:
				return
			case <-time.After(10 * time.Millisecond):
			}
			if entries, _ := os.ReadDir(filepath.Dir(reader.Name())); len(entries) > 1 {
				time.Sleep(200 * time.Millisecond)
				return
			}
		}
	}()
	u.run(0, "write")
	u.run(0, "check")
}

func TestLinkedFolders(t *testing.T) {
	u := newUser(t)
	u.write("shared/greet/SKILL.md", skillText)
	u.link(".claude/skills/greet", "shared/greet")
	u.contains(u.run(1, "check", "--format", "json"), "stale-stamp")
	u.contains(u.run(0, "context", "--host", "claude", "--format", "json"), "greet")

	// A project may lie below a link too.
	top := filepath.Dir(u.project)
	u.link(filepath.Join(u.home, "work"), top)
	u.project = filepath.Join(u.home, "work", filepath.Base(u.project))
	u.run(0, "install", "codex", "--project")
}

func TestLanguageServer(t *testing.T) {
	u := newUser(t)
	u.write(skillFile, skillText)
	client := lsptest.Start(t, u.command("lsp"))
	client.Initialize(lsptest.Object{}, u.project)
	client.AwaitCodes(u.path(skillFile), "stale-stamp")

	// The server sees a change on disk, and its watch does not hinder the write.
	u.run(0, "write")
	client.AwaitCodes(u.path(skillFile))

	// VS Code spells a drive as "c%3A". It is still the same skill, and not a second one of that name.
	uri := lsptest.URI(u.path(skillFile))
	if drive := filepath.VolumeName(u.project); drive != "" {
		uri = strings.Replace(uri, drive, strings.ToLower(drive[:1])+"%3A", 1)
	}
	client.Notify("textDocument/didOpen", lsptest.Object{"textDocument": lsptest.Object{"uri": uri, "languageId": "markdown", "version": 1, "text": skillText}})
	client.AwaitCodes(u.path(skillFile), "stale-stamp")
}

func logOf(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "line %d of an old log\r\n", i)
	}
	return text.String()
}

// asPowerShellSaves returns text in UTF-16, with a byte order mark.
func asPowerShellSaves(text string) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	return string(saved)
}

func TestCompactAndRecall(t *testing.T) {
	u := newUser(t)
	u.write("request.json", asPowerShellSaves(`[{"role": "user", "content": "Read the log."},
		{"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": `+rawjson.Quote(logOf(500))+`}]}]`))
	compact := []string{"compact", "request.json", "--preserve-recent", "0"}
	id := gjson.Get(u.run(0, compact...), "decisions.0.recallId").Str
	if u.run(0, "recall", id) != logOf(500) {
		t.Error("recall does not give back what was cut")
	}
	if printed := u.run(0, append(compact, "--output", os.DevNull)...); printed != "" {
		t.Errorf("the output went to standard output: %.80q", printed)
	}
	u.run(0, append(compact, "--emit", "native", "--output", "request.json")...)
	u.contains(u.read("request.json"), "tokenstamp recall "+id)

	// Every spelling of the folder is the same project.
	u.typeInLowerCase()
	u.contains(u.run(0, "recall", "--search", "line 250"), id)
	if isWindows {
		u.project = `\\?\` + u.project
		u.contains(u.run(0, "recall", "--search", "line 250"), id)
	}
}

func TestInstallAndUninstall(t *testing.T) {
	for _, host := range []string{"claude", "codex", "opencode", "pi"} {
		u := newUser(t)
		u.run(0, "install", host)
		report, _ := u.command("doctor", "--format", "json").Output() // a host that is not there gives status 1
		if installed := gjson.GetBytes(report, "hosts."+host+".installed"); !installed.Bool() {
			t.Errorf("doctor does not see the plugin for %s: %s", host, report)
		}
		u.run(0, "uninstall", host)
		report, _ = u.command("doctor", "--format", "json").Output()
		if gjson.GetBytes(report, "hosts."+host+".installed").Bool() {
			t.Errorf("the plugin for %s is still there: %s", host, report)
		}
	}
}

// On Windows, Codex keeps a trusted project's path in lower case, and has kept it in the long spelling.
func TestCodexTrustsTheProject(t *testing.T) {
	spellings := []func(string) string{func(path string) string { return path }}
	if isWindows {
		spellings = append(spellings, strings.ToLower, func(path string) string { return `\\?\` + path })
	}
	for _, spell := range spellings {
		u := newUser(t)
		u.run(0, "install", "codex", "--project")
		u.write("AGENTS.md", strings.Repeat("Be brief.\n", 5000))
		u.write(".codex/config.toml", "project_doc_max_bytes = 100000\n")
		config := filepath.Join(u.home, ".codex", "config.toml")
		trusted := fmt.Sprintf("[projects.'%s']\ntrust_level = 'trusted'\n", spell(u.project))
		u.typeInLowerCase()

		var instructions [2]string
		for i, content := range []string{"", trusted} {
			u.write(config, content)
			report, _ := u.command("doctor").Output()
			if strings.Contains(string(report), "the project is not trusted") != (content == "") {
				t.Errorf("with %q, doctor says:\n%s", content, report)
			}
			instructions[i] = u.run(0, "context", "--host", "codex", "--format", "json")
		}
		if instructions[0] == instructions[1] {
			t.Errorf("with %q, context ignores the project's settings:\n%s", trusted, instructions[1])
		}
	}
}
