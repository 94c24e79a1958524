//go:build e2e

// Package inplace plays the same sessions through the real OpenCode and the real pi, whose
// plugins choose their moments and edit the history in place. The model is a mock that bills by a prefix cache.
package inplace

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = map[string]any

const (
	model, otherModel = "claude-opus-5-6", "claude-sonnet-5-6"
	readPrice         = 0.05
	largeWindow       = 1_000_000
	hostSummary       = "The summary that the host asked for."
)

// A driver is what differs between the hosts.
type driver struct {
	name string
	// configure points the host at the mock, with more settings.
	configure func(u *user, window int, settings object)
	autoOff   object // the settings that switch automatic compaction off
	// clock is the file and the text of a plugin that runs before ours, and calls tick before each request.
	clockFile, clock string
	// command runs one turn of the same session. A file may be attached.
	command func(u *user, model, words, file string) *exec.Cmd
	// logs returns the files that hold the session, as usage reads them.
	logs func(u *user) []string
}

func openCodeProgram() string {
	return harness.Tool("opencode/node_modules/@opencode/cli-linux-x64/bin/opencode")
}

var openCode = driver{
	name: "opencode",
	configure: func(u *user, window int, settings object) {
		u.Env = append(u.Env, "MOCK_API_KEY=dummy", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1")
		described := object{
			"limit":        object{"context": window, "output": 8000},
			"capabilities": object{"tools": true, "input": []string{"text", "image", "pdf"}, "output": []string{"text"}},
		}
		settings["providers"] = object{"mock": object{
			"env": []string{"MOCK_API_KEY"}, "package": "@opencode/ai/providers/anthropic",
			"settings": object{"baseURL": u.api.URL + "/v1"}, "models": object{model: described, otherModel: described},
		}}
		u.writeJSON("opencode.json", settings)
	},
	autoOff:   object{"compaction": object{"auto": false}},
	clockFile: ".config/opencode/plugins/clock.js",
	clock:     `export default { id: "clock", setup: async (ctx) => void await ctx.session.hook("context", async () => tick()) };`,
	command: func(u *user, model, words, file string) *exec.Cmd {
		cmd := u.Command(openCodeProgram(), "run", "--standalone", "--print-logs", "--auto", "--title", "test", "--session", "ses_test", "--model", "mock/"+model)
		if file != "" {
			cmd.Args = append(cmd.Args, "--file", file)
		}
		cmd.Stdin = strings.NewReader(words)
		return cmd
	},
	logs: func(u *user) []string {
		var paths []string
		for ids := []string{"ses_test"}; len(paths) < len(ids); {
			id := ids[len(paths)]
			export := u.Run(openCodeProgram(), "session", "export", "--standalone", id)
			paths = append(paths, filepath.Join(u.Home, "exports", id+".json"))
			u.Write(paths[len(paths)-1], export)
			for _, other := range regexp.MustCompile(`ses_\w+`).FindAllString(export, -1) {
				if !slices.Contains(ids, other) {
					ids = append(ids, other) // a sub-agent's
				}
			}
		}
		return paths
	},
}

var pi = driver{
	name: "pi",
	configure: func(u *user, window int, settings object) {
		u.Env = append(u.Env, "PI_OFFLINE=1", "PATH="+harness.Tool("node/bin")+":"+os.Getenv("PATH"))
		var models []object
		for _, id := range []string{model, otherModel} {
			models = append(models, object{"id": id, "contextWindow": window, "maxTokens": 8000, "reasoning": true, "input": []string{"text", "image"}})
		}
		provider := object{"baseUrl": u.api.URL, "api": "anthropic-messages", "apiKey": "dummy", "models": models}
		u.writeJSON(filepath.Join(u.Home, ".pi/agent/models.json"), object{"providers": object{"mock": provider}})
		u.writeJSON(filepath.Join(u.Home, ".pi/agent/settings.json"), settings)
	},
	autoOff:   object{"compaction": object{"enabled": false}},
	clockFile: ".pi/agent/extensions/clock.js",
	clock:     `export default (pi) => pi.on("context", () => tick());`,
	command: func(u *user, model, words, file string) *exec.Cmd {
		cmd := u.Command(harness.Tool("pi/node_modules/.bin/pi"), "--model", "mock/"+model, "-c", "-p")
		if file != "" {
			cmd.Args = append(cmd.Args, "@"+file)
		}
		cmd.Args = append(cmd.Args, words)
		return cmd
	},
	logs: func(u *user) []string {
		paths, err := filepath.Glob(filepath.Join(u.Home, ".pi/agent/sessions/*/*.jsonl"))
		harness.Must(u.t, err)
		return paths
	},
}

// inBothHosts runs a test for each host, side by side.
func inBothHosts(t *testing.T, test func(*testing.T, driver)) {
	t.Parallel()
	for _, host := range []driver{openCode, pi} {
		t.Run(host.name, func(t *testing.T) {
			t.Parallel()
			test(t, host)
		})
	}
}

// A user has a host, whose model follows a script and then says "Done.".
type user struct {
	*harness.User
	mock.Script[func() mock.Reply]
	t     *testing.T
	host  driver
	api   *mock.Anthropic
	cache *mock.Cache
	// subagents has a script for each task that is given to one. It is not changed while the host runs.
	subagents map[string]*mock.Script[func() mock.Reply]
	// hasNoThinking is for pi's own compactions, which keep stale thinking and ask Anthropic to drop it. The mock would refuse it.
	hasNoThinking bool

	mu     sync.Mutex // guards what follows
	behind time.Duration
}

// newUser returns a user whose host's clock is behind by the pauses that are to come. So
// it ends at the true time, and agrees with the binary's from the last pause on.
func newUser(t *testing.T, host driver, window int, settings object, pauses int) *user {
	u := &user{User: harness.NewUser(t), t: t, host: host, behind: time.Duration(pauses) * pauseLength}
	u.api = mock.NewAnthropic(t, u.answer)
	u.cache = u.api.BillWithCache(window, readPrice)
	host.configure(u, window, settings)
	u.setClock()
	u.Write(filepath.Join(u.Home, host.clockFile), fmt.Sprintf(`import { readFileSync } from "node:fs";
const now = Date.now;
let behind;
function tick() { behind = Number(readFileSync(%q, "utf8")); }
tick();
Date.now = () => now() - behind;
%s`, filepath.Join(u.Home, "behind"), host.clock))
	return u
}

func (u *user) install(flags ...string) *user {
	u.Tokenstamp(append([]string{"install", u.host.name}, flags...)...)
	return u
}

// pauseLength outlasts the cache.
const pauseLength = 10 * time.Minute

func (u *user) pause() {
	u.cache.Pause(pauseLength)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.behind -= pauseLength
	u.setClock()
}

func (u *user) setClock() {
	u.Write(filepath.Join(u.Home, "behind"), fmt.Sprint(u.behind.Milliseconds()))
}

func (u *user) writeJSON(path string, value object) {
	data, err := json.Marshal(value)
	harness.Must(u.t, err)
	u.Write(path, string(data))
}

func (u *user) answer(r mock.Request) mock.Reply {
	if len(r.Tools) == 0 || strings.Contains(string(r.Messages[len(r.Messages)-1]), "You MUST use this format") {
		u.NoteSummary()
		return says("## Objective\n" + hostSummary)()
	}
	for task, script := range u.subagents {
		if strings.Contains(string(r.Messages[0]), task) {
			return script.Next(says("Done."))()
		}
	}
	return u.Next(says("Done."))()
}

func says(text string) func() mock.Reply { return replies(mock.Text(text)) }

func replies(blocks ...mock.Block) func() mock.Reply {
	return func() mock.Reply { return mock.Reply{Blocks: blocks} }
}

// work returns steps that each add about 5,000 billed tokens. The model thinks, and reads a log or writes two files.
func (u *user) work(topic string, steps int) []func() mock.Reply {
	var script []func() mock.Reply
	for i := range steps {
		name := fmt.Sprint(topic, i)
		var blocks []mock.Block
		if !u.hasNoThinking {
			blocks = append(blocks, mock.UnseenThinking(700))
		}
		if i%3 != 2 {
			blocks = append(blocks, mock.Text("Now "+name+"."))
		}
		if i%4 == 3 {
			for _, file := range []string{name + "a", name + "b"} {
				blocks = append(blocks, mock.ToolUse(file, "write", object{"path": file + ".go", "content": "// " + file + "\n" + mock.Source(i)}))
			}
		} else {
			u.Write(name+".log", mock.Log(name, 170))
			blocks = append(blocks, mock.ToolUse(name, "read", object{"path": name + ".log"}))
		}
		script = append(script, replies(blocks...))
	}
	return script
}

// say runs one turn in a new process, and returns our notices.
func (u *user) say(words string) string { return u.sayTo(model, words, "") }

func (u *user) sayTo(model, words, file string) string {
	u.t.Helper()
	output, err := u.host.command(u, model, words, file).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Done.") {
		u.t.Fatalf("%v; the provider refused %q\n%s", err, u.api.Refusals(), output[max(len(output)-3000, 0):])
	}
	notices := strings.Join(regexp.MustCompile(`(?m)^tokenstamp .*\n`).FindAllString(string(output), -1), "")
	u.t.Logf("%s\n%s", words, notices)
	return notices
}

// sent returns the messages of the newest request.
func (u *user) sent() string {
	requests := u.api.Requests()
	return gjson.Get(requests[len(requests)-1].Body, "messages").Raw
}

// wantNoHarm checks that the host has asked for no summary, and that the provider has refused nothing.
func (u *user) wantNoHarm() {
	u.t.Helper()
	if refusals := u.api.Refusals(); len(refusals) > 0 || u.SummariesAsked() > 0 {
		u.t.Errorf("%d summaries, and the refusals %q", u.SummariesAsked(), refusals)
	}
}
