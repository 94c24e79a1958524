//go:build e2e

// Package usage reads the logs that real hosts write, and tries the settings that the report recommends.
package usage

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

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

// checkRemovable has the sessions in a folder of logs come again on later days, for long enough to judge their skills.
// Of all that the host offered, its own skills too, only the user's idle one is then to be removed.
func (u *user) checkRemovable(folder string) {
	u.t.Helper()
	later, today := u.t.TempDir(), time.Now().UTC().Format(time.DateOnly)
	harness.Must(u.t, filepath.WalkDir(filepath.Join(u.Home, folder), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".jsonl") {
			for week := range 5 {
				day := time.Now().UTC().AddDate(0, 0, 7*week).Format(time.DateOnly)
				u.Write(filepath.Join(later, day+filepath.Base(path)), strings.ReplaceAll(u.Read(path), today, day))
			}
		}
		return err
	}))
	if got, want := u.report(later).Get("skills.#(removable==true)#.file").Raw, fmt.Sprintf("[%q]", u.skill("idle")); got != want {
		u.t.Errorf("the skills to remove are %s, want %s", got, want)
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

const claudeCode = "claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude"

func (u *user) claude(args ...string) string {
	return u.Run(harness.Tool(claudeCode), append([]string{"--allowedTools", "Skill", "--model", "claude-sonnet-4-5", "-p"}, args...)...)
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
	u.claude("Choose.")
	u.claude("--continue", "/invoked")
	u.claude("--continue", "--fork-session", "Go on.")
	u.checkReport(2)
	u.checkRemovable(".claude/projects")

	const variable = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
	u.Env = append(u.Env, variable+"="+u.recommended(variable))
	u.checkThreshold(func() { u.claude("--continue", "Go on.") })
	u.checkReport(2) // with the request for the summary, which only Claude Code's totals have

	// Claude Code deletes old logs, and still knows which skills were used.
	harness.Must(t, os.RemoveAll(filepath.Join(u.Home, ".claude", "projects")))
	u.claude("Start afresh.")
	if got := u.report().Get(`skills.[#(name=="chosen").state,#(name=="invoked").state,#(name=="idle").state]`).Raw; got != `["unused","unused","never"]` {
		t.Errorf("without their logs, the skills are %s", got)
	}
}

// withAdvisor is the bill of a response in which the model asked an advisor. Its own figures are the sums of the two messages.
const withAdvisor = `{"input_tokens":130000,"output_tokens":400,"iterations":[
{"type":"message","input_tokens":64000,"output_tokens":40,"cache_read_input_tokens":0,"cache_creation_input_tokens":0},
{"type":"advisor_message","model":"claude-opus-5-6","input_tokens":70000,"output_tokens":2000,"cache_read_input_tokens":0,"cache_creation_input_tokens":0},
{"type":"message","input_tokens":66000,"output_tokens":360,"cache_read_input_tokens":0,"cache_creation_input_tokens":0}]}`

func TestAnAdvisorInClaudeCode(t *testing.T) {
	u := newUser(t, ".claude/skills")
	model := mock.NewAnthropic(t, func(mock.Request) mock.Reply {
		return mock.Reply{Blocks: []mock.Block{mock.Text("Done.")}, Usage: mock.Usage{Input: 64_000, Output: 400}}
	})
	target, err := url.Parse(model.URL)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		events := strings.Replace(string(body), `{"output_tokens":400}`, strings.ReplaceAll(withAdvisor, "\n", ""), 1)
		response.Body, response.ContentLength = io.NopCloser(strings.NewReader(events)), -1
		response.Header.Del("Content-Length")
		return err
	}
	server := httptest.NewServer(proxy)
	defer server.Close()
	u.Env = append(append(u.Env, model.Env()...), "ANTHROPIC_BASE_URL="+server.URL)

	own := gjson.Get(u.claude("--output-format", "json", "Ask."), "modelUsage")
	r := u.report()
	for name, want := range map[string]string{"claude-sonnet-4-5": "[130000,400]", "claude-opus-5-6": "[70000,2000]"} {
		if got := r.Get(`models.#(name=="` + name + `").billed.[input,output]`).Raw; got != want || own.Get(name+".[inputTokens,outputTokens]").Raw != want {
			t.Errorf("%s was billed %s, want %s. Claude Code has %s", name, got, want, own.Raw)
		}
	}
	if r.Get("requests").Int() != 1 || r.Get("long.sessions").Int() != 0 || r.Get("sent.startup").Int() > 66_000 {
		t.Errorf("one request had a context of 66,000, and the report is %s", r.Raw)
	}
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
	u.Run(harness.Tool(claudeCode), "--allowedTools", "Read", "--model", "claude-opus-5-6", "-p", "Read.")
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
	address := mock.NewResponses(t, func(request mock.ResponsesRequest) mock.ResponsesReply {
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
`, address))
	codex := func(args ...string) {
		u.Run(harness.Tool("codex/node_modules/.bin/codex"), append([]string{"exec", "--skip-git-repo-check"}, args...)...)
	}
	codex("Choose.")
	codex("resume", "--last", "Use $invoked now.")
	u.checkReport(1)
	u.checkRemovable(".codex/sessions")

	const key = "model_auto_compact_token_limit"
	u.Write(config, key+" = "+u.recommended(key)+"\n"+u.Read(config))
	u.checkThreshold(func() { codex("resume", "--last", "Go on.") })
}

func TestPi(t *testing.T) {
	u := newUser(t, ".pi/agent/skills")
	address := mock.NewChat(t, func(request mock.ChatRequest) mock.ChatReply {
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
		`{"providers":{"mock":{"baseUrl":%q,"api":"openai-completions","apiKey":"dummy","models":[{"id":"m","contextWindow":200000,"maxTokens":8000}]}}}`, address))
	pi := func(args ...string) {
		u.Run(harness.Tool("pi/node_modules/.bin/pi"), append([]string{"--model", "mock/m", "-p"}, args...)...)
	}
	pi("Choose.")
	pi("-c", "/skill:invoked")
	logs, _ := filepath.Glob(filepath.Join(agent, "sessions", "*", "*.jsonl"))
	pi("--fork", logs[0], "Go on.")
	u.checkReport(2)
	u.checkRemovable(".pi/agent/sessions")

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

// A fork's copies have ids of their own.
func TestAnOpenCodeFork(t *testing.T) {
	u := newUser(t, ".opencode/skills")
	address := mock.NewChat(t, func(mock.ChatRequest) mock.ChatReply { return mock.ChatReply{Text: "Done.", PromptTokens: u.bill()} })
	u.Env = append(u.Env, "MOCK_API_KEY=dummy", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1")
	u.Write("opencode.json", fmt.Sprintf(`{"snapshots":false,"model":"mock/m","providers":{"mock":{"env":["MOCK_API_KEY"],
		"package":"@opencode/ai/providers/openai-compatible","settings":{"baseURL":%q},"models":{"m":{"limit":{"context":200000,"output":1000}}}}}}`, address))
	opencode := func(args ...string) string {
		return u.Run(harness.Tool("opencode/node_modules/@opencode/cli-linux-x64/bin/opencode"), append(args, "--standalone")...)
	}
	opencode("run", "--title", "test", "--session", "ses_test", "Begin.")
	opencode("run", "--session", "ses_test", "Go on.")
	opencode("run", "--session", "ses_test", "--fork", "Go another way.")
	for _, id := range gjson.Get(opencode("session", "list", "--format", "json"), "#.id").Array() {
		u.Write(filepath.Join("exports", id.Str+".json"), opencode("session", "export", id.Str))
	}
	if got, want := u.report("exports").Get("[sessions,requests,billed.input]").Raw, fmt.Sprintf("[2,3,%d]", u.billed); got != want {
		t.Errorf("the sessions, requests and input are %s, want %s", got, want)
	}
}
