package startup

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A View is a report with the choices of how to show it.
type View struct {
	*Report
	// All shows every item and every loss in the text, which otherwise fits a screen.
	All bool
}

// JSON writes every item.
func (v View) JSON(w io.Writer) error {
	byName := map[string]Host{}
	for _, h := range v.Hosts {
		byName[h.Name] = h
	}
	result := map[string]any{"hosts": byName}
	if len(v.configErrors) > 0 {
		result["configErrors"] = v.configErrors
	}
	return rawjson.Write(w, result)
}

func (h Host) heading(escape func(string) string) string {
	model := escape(h.Model)
	if h.Window > 0 {
		model += ", window: " + show.Comma(h.Window)
	}
	return fmt.Sprintf("%s: %s in every session (rules of %s, model: %s)", h.Title, show.Plural(h.Tokens, "token"), h.Version, model)
}

// shares divides the total by kind: "5,120 for 2 instruction files, 830 for 12 skills, 1,525 for its own skills".
func (h Host) shares() string {
	var parts []string
	for _, kind := range []loading.Kind{loading.Instructions, loading.Skill, loading.Command, loading.Agent} {
		items := h.sent(func(item loading.Item) bool { return item.Kind == kind && item.Path != "" })
		if len(items) > 0 {
			parts = append(parts, show.Comma(tokensOf(items))+" for "+countOf(len(items), kind))
		}
	}
	if own := h.sent(func(item loading.Item) bool { return item.Path == "" }); len(own) > 0 {
		parts = append(parts, show.Comma(tokensOf(own))+" for its own skills")
	}
	if h.BilledTokens > 0 {
		return fmt.Sprintf("%s; billed as about %s", strings.Join(parts, ", "), show.Comma(h.BilledTokens))
	}
	return strings.Join(parts, ", ")
}

// sent returns the items that pass a test and cost something, the largest first.
func (h Host) sent(test func(loading.Item) bool) []loading.Item {
	items := slices.DeleteFunc(slices.Clone(h.Items), func(item loading.Item) bool { return item.State == loading.Omitted || !test(item) })
	return largestFirst(items)
}

func largestFirst(items []loading.Item) []loading.Item {
	return slices.SortedStableFunc(slices.Values(items), func(a, b loading.Item) int { return cmp.Compare(b.Tokens, a.Tokens) })
}

func tokensOf(items []loading.Item) int {
	total := 0
	for _, item := range items {
		total += item.Tokens
	}
	return total
}

// problems returns those of our own configuration, and those of all hosts, each once.
func (r *Report) problems() []string {
	lines := slices.Clone(r.configErrors)
	seen := map[loading.Problem]bool{}
	for _, h := range r.Hosts {
		for _, problem := range h.Problems {
			if !seen[problem] {
				seen[problem] = true
				lines = append(lines, r.options.scan().Short(problem.Path)+" "+problem.Message)
			}
		}
	}
	return lines
}

// closing says what the report leaves out.
func (r *Report) closing() []string {
	var lines []string
	if len(r.Hosts) == 0 {
		lines = append(lines, "No host loads a file of yours at the start of a session here.")
	}
	for _, h := range r.Hosts {
		if h.Assumption != "" {
			lines = append(lines, "Note: "+h.Assumption+".")
		}
	}
	if n := len(r.options.Installed); n > 0 {
		lines = append(lines, fmt.Sprintf("This includes %s from no host's folder, as if installed.", show.Plural(n, "skill")))
	}
	if n := len(r.elsewhere); n > 0 {
		lines = append(lines, fmt.Sprintf("Not counted: %s in no host's folder, such as %s. --as-installed counts them.",
			show.Plural(n, "skill"), r.options.scan().Short(r.elsewhere[0])))
	}
	if r.lacksUse {
		lines = append(lines, "Unused skills are not marked: run tokenstamp usage once, which reads your logs.")
	}
	unseen := "each host's own prompt and tools, MCP servers, and what hooks add"
	if r.options.Home == "" {
		unseen = "your home folder, " + unseen
	}
	if len(r.Hosts) > 0 {
		lines = append(lines, "Not seen: "+unseen+".", "Tokens are counted with cl100k_base, so a model's own count differs.")
	}
	return lines
}
