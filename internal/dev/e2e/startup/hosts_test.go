//go:build e2e

package startup

import (
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// A sent is what a host's first request holds of the user's files.
type sent struct {
	instructions []string // the texts, without the host's headings
	listing      []listed // of skills and commands, in order
	all          string   // every string of the request
}

type listed struct{ name, description, entry string }

// firstOf keeps the first request that a mock model gets.
func firstOf(bodies chan string, body string) {
	select {
	case bodies <- body:
	default:
	}
}

func stringsOf(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.Str + "\n"
	}
	var all strings.Builder
	for _, child := range value.ForEach {
		all.WriteString(stringsOf(child))
	}
	return all.String()
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	text, _, _ = strings.Cut(text, end)
	return text
}

func claudeCLI() string {
	return harness.Tool("claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude")
}

func startClaude(t *testing.T, u *harness.User, model string) sent {
	server := mock.NewAnthropic(t, func(mock.Request) mock.Reply { return mock.Reply{Blocks: []mock.Block{mock.Text("Done.")}} })
	u.Env = append(u.Env, server.Env()...)
	u.Run(claudeCLI(), "-p", "Hello.", "--model", model)

	s := sent{all: stringsOf(gjson.Parse(server.Requests()[0].Body))}
	for _, file := range regexp.MustCompile(`\n\nContents of /.*:\n\n(?:Each line's leading .*\n\n)?`).Split(s.all, -1)[1:] {
		text, _, _ := strings.Cut(file, "\n</system-reminder>")
		s.instructions = append(s.instructions, text)
	}
	listing := between(s.all, "with the Skill tool:\n", "\n\n")
	listing, _, _ = strings.Cut(listing, "\n</system-reminder>")
	entry := regexp.MustCompile(`(?s)^(\S+?)(?: \([^)]*\))?(?:: (.*))?$`)
	for _, line := range strings.Split(listing, "\n- ")[1:] {
		match := entry.FindStringSubmatch(line)
		s.listing = append(s.listing, listed{match[1], match[2], "- " + line + "\n"})
	}
	return s
}

func codexCLI() string { return harness.Tool("codex/node_modules/.bin/codex") }

func startCodex(t *testing.T, u *harness.User, model string) sent {
	bodies := make(chan string, 1)
	url := mock.NewResponses(t, func(request mock.ResponsesRequest) mock.ResponsesReply {
		firstOf(bodies, request.Body)
		return mock.ResponsesReply{}
	})
	provider := fmt.Sprintf(`model_providers.mock={name="mock", base_url=%q, wire_api="responses"}`, url)
	u.Run(codexCLI(), "exec", "--model", model, "-c", `model_provider="mock"`, "-c", provider, "Hello.")

	s := sent{all: stringsOf(gjson.Parse(<-bodies))}
	if files := between(s.all, "<INSTRUCTIONS>\n", "\n</INSTRUCTIONS>"); files != "" {
		s.instructions = strings.Split(files, "\n\n--- project-doc ---\n\n")
	}
	listing := between(s.all, "### Available skills\n", "</skills_instructions>")
	for _, match := range regexp.MustCompile(`(?m)^- (.+?): (?:(.*) )?\(file: .*\)\n`).FindAllStringSubmatch(listing, -1) {
		s.listing = append(s.listing, listed{match[1], match[2], match[0]})
	}
	return s
}

func startOpenCode(t *testing.T, u *harness.User, model string) sent {
	bodies := make(chan string, 1)
	url := mock.NewChat(t, func(request mock.ChatRequest) mock.ChatReply {
		firstOf(bodies, request.Body)
		return mock.ChatReply{Text: "Done."}
	})
	u.Write(u.Home+"/.config/opencode/opencode.json", fmt.Sprintf(`{"providers": {"mock": {
		"env": ["MOCK_KEY"], "package": "@opencode/ai/providers/openai-compatible",
		"settings": {"baseURL": %q}, "models": {"m": {"limit": {"context": 1000000, "output": 1000}}}}}}`, url))
	u.Env = append(u.Env, "MOCK_KEY=dummy", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "PWD="+u.Project)
	u.Run(harness.Tool("opencode/node_modules/@opencode/cli-linux-x64/bin/opencode"), "run", "--standalone", "--title", "test", "--model", model, "Hello.")

	s := sent{all: stringsOf(gjson.Parse(<-bodies))}
	files, _, _ := strings.Cut(s.all, "\n\nToday's date: ")
	s.instructions = regexp.MustCompile(`\n\nInstructions from: .*\n`).Split(files, -1)[1:]
	entry := regexp.MustCompile(`(?s)  <skill>\n    <id>(.*?)</id>.*?<description>(.*?)</description>\n  </skill>\n`)
	for _, match := range entry.FindAllStringSubmatch(s.all, -1) {
		s.listing = append(s.listing, listed{match[1], match[2], match[0]})
	}
	return s
}

func startPi(t *testing.T, u *harness.User, model string) sent {
	bodies := make(chan string, 1)
	url := mock.NewChat(t, func(request mock.ChatRequest) mock.ChatReply {
		firstOf(bodies, request.Body)
		return mock.ChatReply{Text: "Done."}
	})
	u.Write(u.Home+"/.pi/agent/models.json", fmt.Sprintf(`{"providers": {"mock": {"baseUrl": %q, "api": "openai-completions",
		"apiKey": "dummy", "models": [{"id": "m", "contextWindow": 1000000, "maxTokens": 1000}]}}}`, url))
	u.Env = append(u.Env, "PI_OFFLINE=1", "PATH="+harness.Tool("node/bin")+":"+os.Getenv("PATH"))
	u.Run(harness.Tool("pi/node_modules/.bin/pi"), "--model", model, "-p", "Hello.")

	s := sent{all: stringsOf(gjson.Parse(<-bodies))}
	for _, match := range regexp.MustCompile(`(?s)<project_instructions path=".*?">\n(.*?)\n</project_instructions>`).FindAllStringSubmatch(s.all, -1) {
		s.instructions = append(s.instructions, match[1])
	}
	entry := regexp.MustCompile(`(?s)  <skill>\n    <name>(.*?)</name>\n    <description>(.*?)</description>.*?</skill>\n`)
	for _, match := range entry.FindAllStringSubmatch(s.all, -1) {
		s.listing = append(s.listing, listed{match[1], html.UnescapeString(match[2]), match[0]})
	}
	return s
}
