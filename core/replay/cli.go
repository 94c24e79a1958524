package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	maxOutputSize  = 16 * files.MiB
	versionTimeout = time.Minute
	// pipeGrace is how long a process that the CLI left behind may hold its output open.
	pipeGrace = 2 * time.Second
	// timeLayout is ISO 8601 with microseconds and a numeric offset.
	timeLayout = "2006-01-02T15:04:05.000000-07:00"
)

// errLoggedOut is wrapped by the error of a run that the CLI had no credentials for.
var errLoggedOut = errors.New("the Claude Code CLI is not logged in")

// A cli is an installed Claude Code.
type cli struct {
	path    string // absolute
	version string
}

func findCLI(ctx context.Context, name string) (*cli, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the Claude Code CLI was not found (%w); install it, or name it with --claude", err)
	}
	c := &cli{path: path}
	version, err := c.run(ctx, versionTimeout, "", "--version")
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", path, err)
	}
	c.version = strings.TrimSpace(string(version))
	return c, nil
}

// ask makes one call. A call that fails has a record too: there is none, and an
// error instead, only if it was interrupted or had no credentials, and so measured nothing.
func (c *cli) ask(ctx context.Context, j job, model string, timeout time.Duration) (record, error) {
	started := time.Now()
	output, runErr := c.run(ctx, timeout, j.prompt(),
		"-p", "--model", model,
		"--tools", "", "--strict-mcp-config", "--mcp-config", `{"mcpServers":{}}`,
		"--no-session-persistence", "--output-format", "json")
	r := record{
		Case: j.ID, Mode: j.Mode, Skill: j.Skill, Workload: j.Workload, Repetition: j.repetition,
		StartedAt:   started.UTC().Format(timeLayout),
		PromptHash:  j.promptHash(),
		Sources:     j.sources.hashes,
		SkillTokens: &j.sources.tokens,
		Status:      statusSuccess,
		DurationMS:  float64(time.Since(started).Milliseconds()),
	}

	var failure error
	answer, err := parseReply(output)
	switch {
	case err == nil:
		usageErr := r.fill(answer)
		failure = cmp.Or(answer.failure(), runErr, usageErr)
	case ctx.Err() != nil:
		return record{}, ctx.Err()
	case runErr != nil && len(output) > 0:
		failure = fmt.Errorf("%w; %w", runErr, err)
	default:
		failure = cmp.Or(runErr, err)
	}
	if failure == nil {
		return r, nil
	}
	if r.Usage == nil && (asksForLogin(failure) || answer != nil && answer.lacksCredentials()) {
		return record{}, fmt.Errorf("%w (%w); run \"claude\" and log in, or set ANTHROPIC_API_KEY", errLoggedOut, failure)
	}
	r.Status, r.Error = statusError, failure.Error()
	return r, nil
}

// fill copies a reply into the record, and fails if the reply has no sound usage.
func (r *record) fill(answer *reply) (err error) {
	r.ModelUsage, r.ConversationUsage = answer.ModelUsage, answer.Usage
	r.Turns, r.Response = answer.Turns, &answer.Text
	if answer.DurationMS != nil {
		r.DurationMS = *answer.DurationMS
	}
	r.Usage, err = parseModelUsage(answer.ModelUsage).total()
	return err
}

// asksForLogin recognises the CLI versions that give the cause only in words.
func asksForLogin(failure error) bool {
	message := strings.ToLower(failure.Error())
	return strings.Contains(message, "not logged in") || strings.Contains(message, "run /login")
}

// run returns what the CLI printed, even if it then failed. It starts the CLI in
// an empty folder, where it finds no project's instructions or plugins.
func (c *cli) run(ctx context.Context, timeout time.Duration, stdin string, args ...string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "tokenstamp-replay-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)

	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	stdout, stderr := &cappedBuffer{abort: abort}, &cappedBuffer{abort: abort}
	cmd := exec.CommandContext(ctx, c.path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = folder, strings.NewReader(stdin), stdout, stderr
	// Otherwise an "@path" in a skill or a case would put that file in the request.
	cmd.Env = append(cmd.Environ(), "CLAUDE_CODE_DISABLE_ATTACHMENTS=1")
	cmd.WaitDelay = pipeGrace
	cancelWithChildren(cmd)

	switch err = cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		err = nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case stderr.data.Len() > 0:
		err = fmt.Errorf("%w: %s", err, excerpt(stderr.data.String()))
	}
	return stdout.data.Bytes(), err
}

// A cappedBuffer aborts a program that prints without end.
type cappedBuffer struct {
	data  bytes.Buffer
	abort context.CancelCauseFunc
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxOutputSize {
		err := fmt.Errorf("the CLI's output is larger than the limit of %d MiB", maxOutputSize/files.MiB)
		b.abort(err)
		return 0, err
	}
	return b.data.Write(p)
}

// excerpt returns the start of a program's message, on one line.
func excerpt(message string) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%.500s", message)), " ")
}

// A reply is the event with which the CLI ends its output.
type reply struct {
	Subtype    string          `json:"subtype"`
	IsError    *bool           `json:"is_error"`
	APIError   json.RawMessage `json:"api_error"`
	APIStatus  json.RawMessage `json:"api_error_status"`
	Text       string          `json:"result"`
	ModelUsage json.RawMessage `json:"modelUsage"`
	Usage      json.RawMessage `json:"usage"` // of the conversation alone, without the CLI's side calls
	DurationMS *float64        `json:"duration_ms"`
	Turns      *int            `json:"num_turns"`
}

// parseReply reads one event, or the array of them that the CLI's verbose setting gives.
func parseReply(output []byte) (*reply, error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return nil, errors.New("the CLI printed no result")
	}
	if !json.Valid(output) {
		return nil, fmt.Errorf("the CLI's output is not JSON: %s", excerpt(string(output)))
	}
	var events []json.RawMessage
	if json.Unmarshal(output, &events) != nil {
		events = []json.RawMessage{output}
	}
	results := slices.DeleteFunc(events, func(event json.RawMessage) bool {
		var header struct{ Type string }
		return json.Unmarshal(event, &header) != nil || header.Type != "result"
	})
	if len(results) != 1 {
		return nil, fmt.Errorf("the CLI's output has %d terminal results; exactly one is required", len(results))
	}
	r := &reply{}
	if err := explain(results[0], json.Unmarshal(results[0], r)); err != nil {
		return nil, fmt.Errorf("the CLI's result: %w", err)
	}
	return r, nil
}

// failure returns the CLI's own verdict. An API error still has the subtype "success".
func (r *reply) failure() error {
	switch {
	case r.IsError == nil:
		return errors.New("the CLI's result has no is_error")
	case *r.IsError:
		return fmt.Errorf("the CLI reported an error: %s", excerpt(cmp.Or(r.Text, r.Subtype)))
	case r.Subtype != "success":
		return fmt.Errorf("the CLI's result has the subtype %q", r.Subtype)
	}
	return nil
}

func (r *reply) lacksCredentials() bool {
	return string(r.APIError) == `"no_credential"` || string(r.APIStatus) == "401"
}

// modelUsage is what the CLI says about each model that it called, by model id.
type modelUsage map[string]map[string]json.RawMessage

func parseModelUsage(raw json.RawMessage) modelUsage {
	var models modelUsage
	if json.Unmarshal(raw, &models) != nil {
		return nil
	}
	return models
}

// total adds up the models. Thinking is left out, because it is part of the output.
func (m modelUsage) total() (*usage, error) {
	if len(m) == 0 {
		return nil, errors.New("the CLI reported no usage: modelUsage is missing, empty or malformed")
	}
	u := &usage{Total: new(0)}
	parts := []struct {
		key string
		sum *int
	}{
		{"inputTokens", &u.Input},
		{"cacheReadInputTokens", &u.CacheRead},
		{"cacheCreationInputTokens", &u.CacheCreation},
		{"outputTokens", &u.Output},
	}
	for _, model := range slices.Sorted(maps.Keys(m)) {
		for _, part := range parts {
			count, err := strconv.ParseUint(string(m[model][part.key]), 10, 32)
			if err != nil {
				return nil, fmt.Errorf("the CLI's usage for %q has no valid %s", model, part.key)
			}
			*part.sum += int(count)
			*u.Total += int(count)
		}
	}
	return u, nil
}

// dollars adds up the list prices that the CLI gave.
func (m modelUsage) dollars() float64 {
	total := 0.0
	for _, model := range slices.Sorted(maps.Keys(m)) {
		if cost, err := strconv.ParseFloat(string(m[model]["costUSD"]), 64); err == nil {
			total += cost
		}
	}
	return total
}
