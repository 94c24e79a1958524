//go:build e2e

package editors

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

// Any port is free in the test's own network.
const codeServerAddress = "127.0.0.1:8765"

const vscodeSettings = `{
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "extensions.autoCheckUpdates": false,
  "chat.disableAIFeatures": true,
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.colorTheme": "Dark Modern",
  "workbench.activityBar.location": "hidden",
  "workbench.editor.enablePreview": false,
  "workbench.reduceMotion": "on",
  "window.commandCenter": false,
  "window.title": "${activeFolderShort}",
  "breadcrumbs.enabled": false,
  "git.enabled": false,
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "editor.wordWrap": "on",
  "editor.quickSuggestions": false,
  "files.autoSave": "off",
  "files.trimTrailingWhitespace": true,
  "files.insertFinalNewline": true
}`

// startVSCode installs the package that "make vsix" made, and returns when VS Code is served.
func startVSCode(t *testing.T, u *harness.User, data string) {
	t.Helper()
	u.Write(filepath.Join(data, "User", "settings.json"), vscodeSettings)
	node := harness.Tool("code-server/bin/node")
	common := []string{harness.Tool("code-server/share/code-server/out/node/entry.js"), "--user-data-dir", data}
	u.Run(node, slices.Concat(common, []string{"--install-extension", harness.Checkout("bin/tokenstamp.vsix")})...)

	server := untimed(t.Context(), u, node, slices.Concat(common, []string{
		"--auth", "none", "--bind-addr", codeServerAddress,
		"--disable-workspace-trust", "--disable-telemetry", "--disable-update-check",
	})...)
	// With no tokenstamp on the PATH, only the binary in the package can answer.
	server.Env = append(server.Env, "PATH=/usr/bin:/bin")
	log := filepath.Join(u.Home, "code-server.log")
	output, err := os.Create(log)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	server.Stdout, server.Stderr = output, output
	// Its children must end with it, or they write logs into a home that is being removed.
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	server.Cancel = func() error { return syscall.Kill(-server.Process.Pid, syscall.SIGKILL) }
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it was killed, as the test ended

	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if response, err := http.Get("http://" + codeServerAddress + "/healthz"); err == nil {
			response.Body.Close()
			return
		}
	}
	t.Fatalf("code-server did not start:\n%s", u.Read(log))
}

func TestVSCode(t *testing.T) {
	u := newAuthor(t)
	// VS Code has a warning of its own for any other key at the top level.
	u.Write(".tokenstamp.toml", "placement = \"metadata\"\n\n[budget]\non_use = 200\n")
	for _, path := range []string{releaseNotes, commitMessage} {
		u.Write(path, strings.Replace(u.Read(path), "mode: Drafting\n", "", 1))
	}
	u.Run(harness.Binary(), "--write")
	before := countOf(t, u, releaseNotes)

	writeSession(u, "release-notes")
	playInVSCode(t, u, "vscode", `{"folders": [{"path": "."}]}`)
	expectEdited(t, u, before)
}

// playInVSCode runs the scenario in NAME.mjs, in a workspace.
func playInVSCode(t *testing.T, u *harness.User, name, workspaceJSON string) {
	t.Helper()
	workspace := filepath.Join(u.Project, "skills.code-workspace")
	u.Write(workspace, workspaceJSON)
	data := filepath.Join(u.Home, "vscode")
	startVSCode(t, u, data)
	driver := untimed(t.Context(), u, harness.Node(), harness.Checkout("internal/dev/e2e/editors/"+name+".mjs"),
		codeServerAddress, workspace, harness.Screenshot(t, name+".png"))
	driver.Stdout, driver.Stderr = t.Output(), t.Output()
	if err := driver.Run(); err != nil {
		logs, _ := filepath.Glob(filepath.Join(data, "logs", "*", "exthost*", "tokenstamp*", "*.log"))
		for _, log := range logs {
			t.Log(u.Read(log))
		}
		t.Fatal(err)
	}
}

// realSizedSkill returns a stale skill of some 4,000 tokens, with what an editor's clean-up would
// change: trailing spaces, and in some skills mixed line endings or no final newline.
func realSizedSkill(name string, seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	words := strings.Fields("read the change and list each file that a reviewer must check before release, then run `make test` twice")
	var text strings.Builder
	fmt.Fprintf(&text, "---\nname: %s\ndescription: Reviews one kind of change before it is released.\n", name)
	fmt.Fprintf(&text, "metadata:\n  measured_tokens: \"1\"\n---\n\n# About %s\n", name)
	for section := range 20 {
		fmt.Fprintf(&text, "\n## Step %d\n\n", section)
		for range 12 {
			for range 12 {
				text.WriteString(words[random.IntN(len(words))] + " ")
			}
			text.WriteString([]string{"now.\n", "first.  \n"}[random.IntN(2)])
		}
	}
	return text.String() + []string{"The end.\n", "A line from Windows.\r\nThe end.\n", "The end."}[seed%3]
}

// TestVSCodeWithManySkills has two folders in its workspace, neither with skills/, and a repository outside it.
func TestVSCodeWithManySkills(t *testing.T) {
	u := harness.NewUser(t)
	for i := range 300 {
		name := fmt.Sprintf("skill-%03d", i)
		u.Write("app/.claude/skills/"+name+"/SKILL.md", realSizedSkill(name, i))
	}
	u.Write("market/plugins/p/skills/plugged/SKILL.md", realSizedSkill("plugged", 0))
	u.Write("outside/skills/foreign/SKILL.md", realSizedSkill("foreign", 0))
	playInVSCode(t, u, "workspace", `{"folders": [{"path": "app"}, {"path": "market"}]}`)
}

func TestVSCodeTrimming(t *testing.T) {
	u := newTrimmer(t)
	playInVSCode(t, u, "trimming", `{"folders": [{"path": "."}], "settings": {"files.watcherExclude": {"**/skills/large/**": true}}}`)
}

func TestVSCodeCoverage(t *testing.T) {
	u := harness.NewUser(t)
	logs := filepath.Join(u.Home, ".claude/projects/p")
	u.Write(filepath.Join(logs, "first.jsonl"), lsptest.SessionLog(u.Project, "workflows:review", "review"))
	otherIDs := strings.NewReplacer(`"session"`, `"second"`, `"call"`, `"call-2"`, `"reply"`, `"reply-2"`, `"uuid":"`, `"uuid":"2-`)
	u.Write(filepath.Join(logs, "second.jsonl"), otherIDs.Replace(lsptest.SessionLog(u.Project, "workflows:plan")))
	playInVSCode(t, u, "coverage", `{"folders": [{"path": "."}]}`)
}
