package startup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// listAgents adds the listing of sub-agents, which has no budget.
func (s *session) listAgents(plugins []plugin) {
	var items []loading.Item
	seen, owners := loading.Seen{}, map[string]string{}
	add := func(file named, prefix string) {
		front := dialect.Parse(file.Text)
		if prefix == "" && (!seen.First(file.Document) || !front.Exists) {
			return // a README among the agents is none
		}
		name := cmp.Or(front.Text("name"), file.name)
		if prefix != "" && front.Text("name") != "" { // in a plugin, its folders stay in its name
			name = file.name[:strings.LastIndex(file.name, ":")+1] + name
		}
		item := file.Item(loading.Agent, prefix+name)
		switch owner := owners[item.Name]; {
		case prefix == "" && (front.Text("name") == "" || front.Text("description") == ""):
			item = item.Omit(loading.Cause{Reason: "a sub-agent needs a name and a description in valid frontmatter", Remedy: "add them"})
		case owner != "":
			item = item.Omit(s.Shadowed(owner))
		case s.denies("Agent("+item.Name+")") || s.denies("Task("+item.Name+")"):
			item = item.Omit(loading.Intended("a deny rule hides it"))
		default:
			owners[item.Name] = item.Path
			item = item.Whole(agentEntry(item.Name, front))
		}
		items = append(items, item)
	}

	for _, folder := range append(s.projectFolders("agents"), loading.Join(s.user, "agents")) {
		for _, file := range s.markdownIn(folder) {
			add(file, "")
		}
	}
	for _, p := range plugins {
		for _, file := range s.pluginAgents(p) {
			add(file, p.name+":")
		}
	}
	s.Add(loading.SortedBy(items, func(item loading.Item) string { return item.Name })...)
}

func (s *session) denies(rule string) bool { return slices.Contains(s.settings.Permissions.Deny, rule) }

func agentEntry(name string, front loading.Frontmatter) string {
	tools := strings.Join(front.List("tools"), ", ")
	if denied := front.List("disallowedTools"); tools == "" && len(denied) > 0 {
		tools = "All tools except " + strings.Join(denied, ", ")
	}
	description := strings.ReplaceAll(front.Text("description"), `\n`, "\n")
	return fmt.Sprintf("- %s: %s (Tools: %s)\n", name, description, cmp.Or(tools, "All tools"))
}
