//go:build e2e

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

// use gives each of the binary's jobs to a new user, who has nothing else on the PATH.
func use(t *testing.T, binary string) {
	for name, job := range map[string]func(*testing.T, *harness.User, string){
		"skills": checksSkills, "editor": servesAnEditor, "compaction": compacts, "plugins": installsPlugins,
	} {
		t.Run(name, func(t *testing.T) {
			u := harness.NewUser(t)
			u.Env = append(u.Env, "PATH="+filepath.Dir(binary))
			job(t, u, binary)
		})
	}
}

const (
	skillFile = "skills/greet/SKILL.md"
	skillText = "---\nname: greet\ndescription: Greets the user.\nmeasured_tokens: 1\n---\nSay hello.\n"
)

func checksSkills(t *testing.T, u *harness.User, binary string) {
	u.Write(skillFile, skillText)
	if output, err := u.Command(binary, "--check").CombinedOutput(); err == nil || !strings.Contains(string(output), "stale-stamp") {
		t.Errorf("a stale stamp gave %v:\n%s", err, output)
	}
	u.Run(binary, "--write")
	u.Run(binary, "--check")
}

func servesAnEditor(t *testing.T, u *harness.User, binary string) {
	u.Write(skillFile, skillText)
	server := exec.Command(binary, "--lsp") // not u.Command, which would kill it before it can end by itself
	server.Dir, server.Env = u.Project, u.Env
	client := lsptest.Start(t, server)
	client.Initialize(lsptest.Object{}, u.Project)
	client.AwaitCodes(filepath.Join(u.Project, skillFile), "stale-stamp")
}

func compacts(t *testing.T, u *harness.User, binary string) {
	const line = "a line of an old log"
	u.Write("transcript.json", `[
		{"role": "user", "parts": [{"type": "text", "text": "Read the log."}]},
		{"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "read", "input": {}}]},
		{"role": "tool", "parts": [{"type": "tool_result", "callId": "1", "output": "`+strings.Repeat(line+`\n`, 500)+`"}]}
	]`)
	report := u.Run(binary, "--compact", "--input", "transcript.json", "--preserve-recent", "0")
	if u.Run(binary, "recall", gjson.Get(report, "decisions.0.recallId").Str) != strings.Repeat(line+"\n", 500) {
		t.Error("recall does not give back what was cut")
	}
}

func installsPlugins(t *testing.T, u *harness.User, binary string) {
	for _, host := range []string{"codex", "claude", "opencode"} {
		first, _, _ := strings.Cut(u.Run(binary, "install", host), "\n")
		if _, err := os.Stat(regexp.MustCompile(`^created (\d+ files in )?`).ReplaceAllString(first, "")); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
	const plugin = "/.config/opencode/plugins/tokenstamp/"
	if u.Read(u.Home+plugin+"binary.txt") != binary || !strings.Contains(u.Read(u.Home+plugin+"index.js"), "export default") {
		t.Error("OpenCode's plugin is not whole, or starts another binary")
	}
}
