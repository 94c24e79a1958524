//go:build e2e

// Package claude drives the real Claude Code CLI, with the plugin, against a mock model.
package claude

import (
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func TestMain(m *testing.M) { harness.Main(m) }

func cli() string {
	return harness.Tool("claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude")
}

// A user has Claude Code pointed at a mock model.
type user struct {
	*harness.User
	model     *model
	allowed   string   // the tools that need no permission
	flags     []string // for every start of Claude Code
	sessionID string
	cache     *mock.Cache // nil unless paysByCache
	t         *testing.T
}

func newUser(t *testing.T) *user {
	u := &user{User: harness.NewUser(t), model: newModel(t), allowed: "Read,Edit,Write,Bash,Agent,Skill", t: t}
	u.sessionID = "11111111-2222-4333-8444-555555555555"
	u.Env = append(u.Env, u.model.Env()...)
	u.Env = append(u.Env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=200000")
	return u
}

func newUserWithPlugin(t *testing.T) *user {
	u := newUser(t)
	u.installs()
	return u
}

func (u *user) installs(flags ...string) {
	u.Tokenstamp(append([]string{"install", "claude"}, flags...)...)
}

// A session is one process of Claude Code.
type session struct {
	*user
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *json.Decoder
	stderr strings.Builder
	// notices are what plugins have told the user.
	notices []string
}

// start begins a conversation.
func (u *user) start() *session { return u.launch("--session-id") }

func (u *user) launch(sessionFlag string) *session {
	u.t.Helper()
	s := &session{user: u}
	s.cmd = u.Command(cli(), append([]string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--model", "claude-sonnet-4-5", "--allowedTools", u.allowed, sessionFlag, u.sessionID,
	}, u.flags...)...)
	s.cmd.Stderr = &s.stderr
	stdin, err := s.cmd.StdinPipe()
	harness.Must(s.t, err)
	stdout, err := s.cmd.StdoutPipe()
	harness.Must(s.t, err)
	s.stdin, s.stdout = stdin, json.NewDecoder(stdout)
	harness.Must(s.t, s.cmd.Start())
	u.t.Cleanup(func() { _ = s.cmd.Wait() }) // it has been killed by then
	return s
}

// resume ends the process, and goes on with the conversation in a new one.
func (s *session) resume() *session {
	s.t.Helper()
	s.exit()
	return s.launch("--resume")
}

func (s *session) exit() {
	s.t.Helper()
	harness.Must(s.t, s.stdin.Close())
	harness.Must(s.t, s.cmd.Wait())
}

// logFile returns where Claude Code keeps the conversation.
func (u *user) logFile() string {
	folder := regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(u.Project, "-")
	return filepath.Join(u.Home, ".claude/projects", folder, u.sessionID+".jsonl")
}

// say takes one turn, in which the model gives the replies, and returns the newest request.
func (s *session) say(content any, replies ...mock.Reply) request {
	s.t.Helper()
	s.model.Plan(replies...)
	s.send(content)
	return s.finishTurn()
}

// send types a string or a list of blocks, and does not wait.
func (s *session) send(content any) {
	s.t.Helper()
	harness.Must(s.t, json.NewEncoder(s.stdin).Encode(map[string]any{"type": "user", "message": map[string]any{"role": "user", "content": content}}))
}

func (s *session) finishTurn() request {
	s.t.Helper()
	if result := s.await(`"type":"result"`); result.Get("is_error").Bool() {
		s.t.Fatalf("the turn failed: %s; notices: %q", result.Get("[result,errors]"), s.notices)
	}
	return s.model.last()
}

// await reads up to the first event that holds a piece of JSON.
func (s *session) await(piece string) gjson.Result {
	s.t.Helper()
	for {
		var raw json.RawMessage
		if err := s.stdout.Decode(&raw); err != nil {
			s.t.Fatalf("no %s from Claude Code: %v (%v)\n%s", piece, err, s.cmd.Wait(), &s.stderr)
		}
		event := gjson.ParseBytes(raw)
		if event.Get("subtype").Str == "ui_log" {
			s.notices = append(s.notices, event.Get("text").Str)
		}
		if strings.Contains(event.Raw, piece) {
			return event
		}
	}
}
