package startup

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// listAgents adds the sub-agents, which Codex describes in one of its tools. The nearest of a name wins.
func (s *session) listAgents() {
	owners := map[string]string{}
	for _, folder := range slices.Backward(s.folders) {
		if folder != s.Home {
			s.listAgentsIn(loading.Join(folder, ".codex", "agents"), s.trust == "trusted", owners)
		}
	}
	s.listAgentsIn(loading.Join(s.user, "agents"), true, owners)
}

func (s *session) listAgentsIn(folder string, isTrusted bool, owners map[string]string) {
	isTOML := func(name string, _ int) bool { return filepath.Ext(name) == ".toml" }
	for _, doc := range s.Find(folder, loading.Search{Takes: isTOML}) {
		var agent struct {
			Name, Description string
			Instructions      string `toml:"developer_instructions"`
		}
		if !loading.Decode(s.Scan, doc.Path, toml.Unmarshal, &agent) {
			continue
		}
		switch item := doc.Item(loading.Agent, cmp.Or(agent.Name, doc.Relative(folder))); {
		case agent.Name == "" || agent.Description == "" || agent.Instructions == "":
			s.Add(item.Omit(loading.Cause{Reason: "a sub-agent needs a name, a description and developer_instructions", Remedy: "add them"}))
		case !isTrusted:
			s.Add(item.Omit(loading.Intended("the project is not marked as trusted")))
		case s.model.hidesAgents:
			s.Add(item.Omit(loading.Intended(s.Model + " is not told of sub-agents at the start")))
		case owners[agent.Name] != "":
			s.Add(item.Omit(s.Shadowed(owners[agent.Name])))
		default:
			owners[agent.Name] = doc.Path
			s.Add(item.Whole(fmt.Sprintf("%s: {\n%s\n}\n", agent.Name, strings.TrimSpace(agent.Description))))
		}
	}
}
