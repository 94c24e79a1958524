//go:build e2e

// Package usage reads the logs that real hosts write, and tries the settings that the report recommends.
package usage

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Sizes of a request around the report's early threshold of 120,000.
const (
	usual = 20_000
	under = 112_000
	over  = 125_000
)

// A user has three skills in the home folder: one for the model to choose, one to invoke, and one that stays idle.
type user struct {
	*harness.User
	t      *testing.T
	skills string
	// size is what the model reports for the next request, and billed is all that it has reported.
	size, billed int
	summaries    int
}

func newUser(t *testing.T, skills string) *user {
	u := &user{User: harness.NewUser(t), t: t, size: usual}
	u.skills = filepath.Join(u.Home, skills)
	for _, name := range []string{"chosen", "invoked", "idle"} {
		u.Write(u.skill(name), fmt.Sprintf("---\nname: %s\ndescription: Says when it is %s.\n---\n%s", name, name, mock.Prose(0, 300)))
	}
	return u
}

func (u *user) skill(name string) string { return filepath.Join(u.skills, name, "SKILL.md") }

func (u *user) bill() int {
	size := u.size
	u.billed, u.size = u.billed+size, size+1000
	return size
}

func (u *user) report(flags ...string) gjson.Result {
	return gjson.Parse(u.Run(harness.Binary(), append([]string{"usage", "--project", "--format", "json"}, flags...)...))
}

func (u *user) checkReport(sessions int) {
	u.t.Helper()
	r := u.report()
	if got, want := r.Get("[billed.input,sessions,problems]").Raw, fmt.Sprintf("[%d,%d,[]]", u.billed, sessions); got != want {
		u.t.Errorf("the input, the sessions and the problems are %s, want %s", got, want)
	}
	for name, uses := range map[string]int64{"chosen": 1, "invoked": 1, "idle": 0} {
		skill := r.Get(`skills.#(name=="` + name + `")`)
		isLoaded, isOffered := skill.Get("loadedTokens").Int() > 200, skill.Get("listedTokens").Int() > 0
		if skill.Get("uses").Int() != uses || isLoaded != (uses > 0) || !isOffered {
			u.t.Errorf("%s: got %s, want %d uses", name, skill.Raw, uses)
		}
	}
}

// recommended returns the number in the setting that the report gives for compacting early.
func (u *user) recommended(name string) string {
	u.t.Helper()
	setting := u.report("--what-if").Get("whatIf.0.setting").Str
	found := regexp.MustCompile(regexp.QuoteMeta(name) + ` ?= ?(\d+)`).FindStringSubmatch(setting)
	if found == nil {
		u.t.Fatalf("the setting is %q", setting)
	}
	return found[1]
}

// checkThreshold takes turns on both sides of the threshold. A host compacts before the request that follows.
func (u *user) checkThreshold(goOn func()) {
	u.t.Helper()
	for _, size := range []int{under, over} {
		for _, u.size = range []int{size, usual} {
			goOn()
		}
		if hasCompacted := u.summaries > 0; hasCompacted != (size == over) {
			u.t.Fatalf("%d summaries after a request of %d tokens", u.summaries, size)
		}
	}
}

func TestClaudeCode(t *testing.T) {
	u := newUser(t, ".claude/skills")
	u.Env = append(u.Env, mock.NewAnthropic(t, func(request mock.Request) mock.Reply {
		block := mock.Text("Done.")
		if request.Number == 1 {
			block = mock.ToolUse("call_1", "Skill", map[string]any{"skill": "chosen"})
		} else if strings.Contains(request.Body, "detailed summary") {
			u.summaries++
		}
		return mock.Reply{Blocks: []mock.Block{block}, Usage: mock.Usage{Input: u.bill(), Output: 10}}
	}).Env()...)
	claude := func(args ...string) {
		cli := harness.Tool("claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude")
		u.Run(cli, append([]string{"--allowedTools", "Skill", "--model", "claude-sonnet-4-5", "-p"}, args...)...)
	}
	claude("Choose.")
	claude("--continue", "/invoked")
	claude("--continue", "--fork-session", "Go on.")
	u.checkReport(2)

	const variable = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
	u.Env = append(u.Env, variable+"="+u.recommended(variable))
	u.checkThreshold(func() { claude("--continue", "Go on.") })
	u.checkReport(2) // with the request for the summary, which only Claude Code's totals have
}

// A window of a million tokens is compacted long before it is full, and a higher limit would not be an earlier one.
func TestWhereClaudeCodeCompactsALargeWindow(t *testing.T) {
	const below, above = 355_000, 375_000
	u := newUser(t, ".claude/skills")
	sizes, last, summarizedAt := []int{usual, below, above, usual}, 0, 0
	u.Env = append(u.Env, mock.NewAnthropic(t, func(request mock.Request) mock.Reply {
		block := mock.Text("Done.")
		if strings.Contains(request.Body, "detailed summary") && summarizedAt == 0 {
			summarizedAt = last
		} else if len(sizes) > 0 {
			last, sizes = sizes[0], sizes[1:]
			block = mock.ToolUse(fmt.Sprint("call_", request.Number), "Read", map[string]any{"file_path": u.skill("idle")})
		}
		return mock.Reply{Blocks: []mock.Block{block}, Usage: mock.Usage{Input: last, Output: 10}}
	}).Env()...)
	u.Run(harness.Tool("claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude"), "--allowedTools", "Read", "--model", "claude-opus-5-6", "-p", "Read.")
	if summarizedAt != above {
		t.Errorf("it summarized after a request of %d tokens", summarizedAt)
	}
	for limit, isEarlier := range map[int]bool{below: true, above: false} {
		if setting := u.report("--what-if", fmt.Sprint("--compact-at=", limit)).Get("whatIf.0.setting").Str; (setting != "") != isEarlier {
			t.Errorf("for %d the setting is %q", limit, setting)
		}
	}
}

func TestCodex(t *testing.T) {
	u := newUser(t, ".agents/skills")
	url := mock.NewResponses(t, func(request mock.ResponsesRequest) mock.ResponsesReply {
		item := map[string]any{"type": "message", "role": "assistant", "content": []any{map[string]any{"type": "output_text", "text": "Done."}}}
		if u.billed == 0 {
			arguments := fmt.Sprintf(`{"cmd":%q}`, "cat "+u.skill("chosen"))
			item = map[string]any{"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": arguments}
		} else if request.IsCompaction {
			u.summaries++
		}
		return mock.ResponsesReply{Items: []map[string]any{item}, InputTokens: u.bill()}
	})
	config := filepath.Join(u.Home, ".codex", "config.toml")
	u.Env = append(u.Env, "MOCK_KEY=dummy")
	u.Write(config, fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.mock]
name = "mock"
base_url = %q
wire_api = "responses"
env_key = "MOCK_KEY"
`, url))
	codex := func(args ...string) {
		u.Run(harness.Tool("codex/node_modules/.bin/codex"), append([]string{"exec", "--skip-git-repo-check"}, args...)...)
	}
	codex("Choose.")
	codex("resume", "--last", "Use $invoked now.")
	u.checkReport(1)

	const key = "model_auto_compact_token_limit"
	u.Write(config, key+" = "+u.recommended(key)+"\n"+u.Read(config))
	u.checkThreshold(func() { codex("resume", "--last", "Go on.") })
}

func TestPi(t *testing.T) {
	u := newUser(t, ".pi/agent/skills")
	url := mock.NewChat(t, func(request mock.ChatRequest) mock.ChatReply {
		if u.billed == 0 {
			return mock.ChatReply{Tool: "read", Input: map[string]any{"path": u.skill("chosen")}, PromptTokens: u.bill()}
		} else if len(request.Tools) == 0 {
			u.summaries++
		}
		return mock.ChatReply{Text: "Done.", PromptTokens: u.bill()}
	})
	agent := filepath.Join(u.Home, ".pi", "agent")
	u.Env = append(u.Env, "PI_OFFLINE=1", "PATH="+harness.Tool("node/bin")+":/usr/bin:/bin")
	u.Write(filepath.Join(agent, "models.json"), fmt.Sprintf(
		`{"providers":{"mock":{"baseUrl":%q,"api":"openai-completions","apiKey":"dummy","models":[{"id":"m","contextWindow":200000,"maxTokens":8000}]}}}`, url))
	pi := func(args ...string) {
		u.Run(harness.Tool("pi/node_modules/.bin/pi"), append([]string{"--model", "mock/m", "-p"}, args...)...)
	}
	pi("Choose.")
	pi("-c", "/skill:invoked")
	logs, _ := filepath.Glob(filepath.Join(agent, "sessions", "*", "*.jsonl"))
	pi("--fork", logs[0], "Go on.")
	u.checkReport(2)

	u.Write(filepath.Join(agent, "settings.json"), `{"sessionDir":"~/moved"}`)
	pi("Start afresh.")
	if moved, _ := filepath.Glob(filepath.Join(u.Home, "moved", "*.jsonl")); len(moved) != 1 {
		t.Errorf("pi wrote %q", moved)
	}
	u.checkReport(3)
	if err := os.RemoveAll(filepath.Join(u.Home, "moved")); err != nil {
		t.Fatal(err)
	}

	u.Write(filepath.Join(agent, "settings.json"), `{"compaction":{"keepRecentTokens":200,"reserveTokens":`+u.recommended("compaction.reserveTokens")+"}}")
	u.checkThreshold(func() { pi("-c", "Go on.") })
}
