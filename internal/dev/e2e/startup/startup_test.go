//go:build e2e

// Package startup compares "tokenstamp context" with the first requests of the real hosts.
package startup

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A setup is a host with a model and settings.
type setup struct {
	name, host, model string
	start             func(*testing.T, *harness.User, string) sent
	codexConfig       string
	// overBudget is the state that a catalogue too large for the listing must bring about.
	overBudget string
}

const described = "[features]\nomit_skill_descriptions = false\n"

var setups = []setup{
	{"claude", "claude", "opus", startClaude, "", "name-only"},
	{"claude in 200k", "claude", "claude-sonnet-4-5", startClaude, "", "name-only"},
	{"codex", "codex", "gpt-6.3-astra", startCodex, "", "name-only"},
	{"codex with descriptions", "codex", "gpt-5.5", startCodex, described, "shortened"},
	{"codex with little room", "codex", "gpt-5.5", startCodex, described + "[skills]\nmax_context_tokens = 900\n", "omitted"},
	{"opencode", "opencode", "mock/m", startOpenCode, "", "full"},
	{"pi", "pi", "mock/m", startPi, "", "full"},
}

func (s setup) newUser(t *testing.T) *harness.User {
	u := harness.NewUser(t)
	u.Run("git", "init", "--quiet")
	u.Write(filepath.Join(u.Home, ".codex/config.toml"), s.codexConfig)
	u.Write(filepath.Join(u.Home, ".pi/agent/trust.json"), fmt.Sprintf(`{%q: true}`, u.Project))
	return u
}

func TestAwkwardProject(t *testing.T) {
	for _, s := range setups {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			u := s.newUser(t)
			writeAwkwardProject(t, u)
			installPlugin(t, u, s.host)
			u.Project = filepath.Join(u.Project, "app")
			if states := s.compare(t, u); len(states) < 2 {
				t.Errorf("want some skills listed and some not, got %v", states)
			}
		})
	}
}

func TestWorktree(t *testing.T) {
	for _, s := range setups {
		if s.name != s.host {
			continue // once for each host
		}
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			u := s.newUser(t)
			enterWorktree(u)
			s.compare(t, u)
		})
	}
}

func TestCatalogueOverTheBudget(t *testing.T) {
	for _, s := range setups {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			u := s.newUser(t)
			writeLargeCatalogue(t, u)
			if states := s.compare(t, u); states[s.overBudget] < 10 {
				t.Errorf("want many skills %s, got %v", s.overBudget, states)
			}
		})
	}
}

// After each description is cut to its target, the host sends every one whole.
func TestPlanMakesTheListingFit(t *testing.T) {
	for _, s := range setups {
		if s.name != "claude" && s.name != "codex with descriptions" {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			u := s.newUser(t)
			writeLargeCatalogue(t, u)
			s.followPlan(t, u)
		})
	}
}

func (s setup) followPlan(t *testing.T, u *harness.User) {
	plan := s.predict(u).Get("items.#(shorten)#").Array()
	for _, item := range plan {
		path, target := item.Get("path").Str, int(item.Get("shorten.target").Int())
		description := strings.Repeat("Loads a van. ", target)[:target-1] + "."
		parsed, _ := skill.Parse(u.Read(path))
		u.Write(path, skillFile("name: "+parsed.Field("name"), "description: "+description))
	}
	if states := s.compare(t, u); states["shortened"]+states["name-only"] > 0 {
		t.Errorf("after %d descriptions were shortened, the skills are %v", len(plan), states)
	}
	if len(plan) > 0 {
		t.Logf("shortened %d descriptions, the first to %d", len(plan), plan[0].Get("shorten.target").Int())
	}
}

// With "make e2e SUITE=startup PROJECTS=FOLDER", each FOLDER/*/skills is compared too.
func TestOtherProjects(t *testing.T) {
	if os.Getenv("E2E_PROJECTS") == "" {
		t.Skip("PROJECTS names no folder")
	}
	catalogues, _ := filepath.Glob(filepath.Join(os.Getenv("E2E_PROJECTS"), "*", "skills"))
	for _, catalogue := range catalogues {
		for _, s := range setups {
			t.Run(filepath.Base(filepath.Dir(catalogue))+"/"+s.name, func(t *testing.T) {
				u := s.newUser(t)
				u.Run("cp", "-R", catalogue, "skills")
				linkCatalogue(t, u)
				s.compare(t, u)
				if s.predict(u).Get("items.#(shorten)").Exists() {
					s.followPlan(t, u)
				}
			})
		}
	}
}

func (s setup) predict(u *harness.User) gjson.Result {
	return gjson.Get(u.Run(harness.Binary(), "context", "--host", s.host, "--model", s.model, "--format", "json"), "hosts."+s.host)
}

// compare starts the host, checks the prediction against its request, and returns how many skills have each state.
func (s setup) compare(t *testing.T, u *harness.User) map[string]int {
	request := s.start(t, u, s.model)
	report := s.predict(u)

	var files, listing, agents []gjson.Result
	states := map[string]int{}
	for _, item := range report.Get("items").Array() {
		kind, state := item.Get("kind").Str, item.Get("state").Str
		if kind == "skill" && item.Get("path").Exists() {
			states[state]++
		}
		switch {
		case state == "omitted":
		case kind == "instructions":
			files = append(files, item)
		case kind == "agent":
			agents = append(agents, item)
		default:
			listing = append(listing, item)
		}
	}
	sameMarks(t, "FILE", request.all, files)
	sameMarks(t, "AGENT", request.all, agents)
	sameListing(t, s.host, request.listing, listing)

	var sentFiles, sentListing int
	for _, text := range request.instructions {
		sentFiles += tokens.Count(text)
	}
	for _, l := range request.listing {
		sentListing += tokens.Count(l.entry)
	}
	// A text that goes into the host's own prompt has no heading to find it by.
	for _, prompt := range regexp.MustCompile(`FILE-prompt.*`).FindAllString(request.all, -1) {
		sentFiles += tokens.Count(prompt)
	}
	near(t, "the instructions", tokensOf(files), sentFiles)
	near(t, "the listing", tokensOf(listing), sentListing)
	t.Logf("%v; tokens predicted and sent: instructions %d and %d, listing %d and %d", states, tokensOf(files), sentFiles, tokensOf(listing), sentListing)
	return states
}

// sameMarks checks which files the request holds, in order. Each file of the fixtures has a mark such as FILE-7.
func sameMarks(t *testing.T, prefix, request string, items []gjson.Result) {
	mark := regexp.MustCompile(prefix + `-[\w-]+`)
	var predicted []string
	for _, item := range items {
		text, _ := os.ReadFile(item.Get("path").Str)
		predicted = append(predicted, mark.FindString(string(text)))
	}
	if got := mark.FindAllString(request, -1); !slices.Equal(got, predicted) {
		t.Errorf("the request holds %v, and the prediction %v", got, predicted)
	}
}

func sameListing(t *testing.T, host string, request []listed, items []gjson.Result) {
	var sentNames, predictedNames []string
	for _, l := range request {
		sentNames = append(sentNames, l.name)
	}
	for _, item := range items {
		predictedNames = append(predictedNames, item.Get("name").Str)
	}
	if !slices.Equal(sentNames, predictedNames) {
		t.Fatalf("the request lists\n%q, and the prediction\n%q", sentNames, predictedNames)
	}
	for i, l := range request {
		path := items[i].Get("path").Str
		if path == "" {
			continue // only the length of a built-in's text is known, so it counts in the total alone
		}
		if got, want := items[i].Get("state").Str, stateOf(l, path, host); got != want {
			t.Errorf("predicted %s, but it is %s: %s", got, want, l.entry)
		}
		near(t, fmt.Sprintf("%q", l.entry), int(items[i].Get("tokens").Int()), tokens.Count(l.entry))
	}
}

// stateOf tells from a request whether a skill's description got through to its end.
func stateOf(l listed, path, host string) string {
	if l.description == "" {
		return "name-only"
	}
	source, _ := os.ReadFile(path)
	parsed, _ := skill.Parse(string(bytes.ToValidUTF8(source, nil)))
	written := parsed.Field("description")
	if host == "claude" && parsed.Field("when_to_use") != "" {
		written += "-" + parsed.Field("when_to_use")
	}
	plain := func(text string) string {
		return strings.NewReplacer("&lt;", "<", "&gt;", ">").Replace(strings.Join(strings.Fields(text), ""))
	}
	if !strings.HasSuffix(plain(l.description), plain(written)) {
		return "shortened"
	}
	return "full"
}

func tokensOf(items []gjson.Result) int {
	total := 0
	for _, item := range items {
		total += int(item.Get("tokens").Int())
	}
	return total
}

func near(t *testing.T, what string, predicted, sent int) {
	if math.Abs(float64(predicted-sent)) > 0.03*float64(sent) {
		t.Errorf("predicted %d tokens for %s, and %d were sent", predicted, what, sent)
	}
}
