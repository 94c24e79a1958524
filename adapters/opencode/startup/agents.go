package startup

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// An agent is defined by a file's frontmatter, or by an entry of the configuration.
type agent struct {
	loading.Item
	field func(key string) string
}

func (a agent) isSubagent() bool { return a.field("mode") == "subagent" || a.field("mode") == "all" }

// readAgents returns the sub-agents of a configuration file. Its other entries mostly adjust OpenCode's own agents.
func readAgents(doc *loading.Document, config gjson.Result) []agent {
	var agents []agent
	for _, key := range []string{"agents", "agent"} {
		for name, fields := range config.Get(key).ForEach {
			a := agent{doc.Item(loading.Agent, name.Str), func(key string) string { return fields.Get(key).String() }}
			if a.isSubagent() {
				agents = append(agents, a)
			}
		}
	}
	return agents
}

// listAgents adds the sub-agents, which OpenCode describes in one of its tools.
func (s *session) listAgents() {
	var agents []agent
	for _, folder := range s.ownFolders("agent") {
		for _, doc := range s.Find(folder, loading.Search{Takes: loading.IsMarkdown}) {
			front := dialect.Parse(doc.Text)
			agents = append(agents, agent{doc.Item(loading.Agent, doc.Relative(folder)), func(key string) string { return front.Text(key) }})
		}
	}
	owners := map[string]string{}
	for _, a := range loading.SortedBy(append(agents, s.agents...), func(a agent) string { return a.Name }) {
		if owner := owners[a.Name]; owner != "" {
			s.Add(a.Omit(s.Shadowed(owner)))
			continue
		}
		owners[a.Name] = a.Path
		switch {
		case !a.isSubagent():
			s.Add(a.Omit(loading.Intended("its mode is not subagent")))
		case a.field("hidden") == "true" || a.field("disable") == "true" || a.field("disabled") == "true":
			s.Add(a.Omit(loading.Intended("it is hidden or disabled")))
		case s.permissions.Deny("subagent", a.Name):
			s.Add(a.Omit(loading.Intended("a permission denies it")))
		default:
			s.Add(a.Whole(fmt.Sprintf("- %s: %s\n", a.Name, a.field("description"))))
		}
	}
}
