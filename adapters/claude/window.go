package claude

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// reservedTokens is how much of the window is still free when Claude Code compacts.
const reservedTokens = 33_000

// readWindow ends where Claude Code would compact again, which the user can set well below the model's limit.
// Sent is our count of the history.
func readWindow(usage gjson.Result, sent int) host.Window {
	w := host.Window{Size: int(rawjson.First(usage, "breakdown.autoCompactThreshold", "breakdown.rawMaxTokens", "window").Int())}
	messages := 0
	for _, category := range rawjson.Elements(usage.Get("breakdown.categories")) {
		if category.Get("id").Str == "messages" {
			messages = int(category.Get("tokens").Int())
		} else if category.Get("kind").Str == "used" {
			w.Fixed += int(category.Get("tokens").Int())
		}
	}
	// The category stops at the threshold, and the total does not.
	w.Scale = host.Scale(max(messages, int(usage.Get("breakdown.totalTokens").Int())-w.Fixed), sent)
	return w
}

// subagentWindow corrects the main agent's window, which is the only one that Claude Code breaks down.
func subagentWindow(main host.Window, agent gjson.Result, sent int) host.Window {
	limit := max(sent, host.DefaultWindow)
	if size := int(agent.Get("contextWindowSize").Int()); size > reservedTokens {
		limit = size - reservedTokens
	}
	w := host.Window{Size: limit, Fixed: main.Fixed}
	if main.Size > 0 {
		w.Size = min(main.Size, limit)
	}
	// A sub-agent compacts only when its window is full. Its own count lacks the newest results.
	w.Scale = host.Scale(max(w.Size, int(agent.Get("tokenCount").Int()))-w.Fixed, sent)
	return w
}

// quickRefills counts how often in a row the window has filled again within a few responses.
// Previous is what the plugin has noted of the last automatic compaction.
func quickRefills(rows []*row, previous gjson.Result) int {
	// Claude Code ends the turn when it has to compact within this many responses for the third time in a row.
	const quickResponses = 3
	left := int(previous.Get("rows").Int())
	if left <= 0 || left > len(rows) {
		return 0
	}
	responses := slices.DeleteFunc(groupsOf(rows[left:]), func(g group) bool { return !g.isResponse() })
	if len(responses) > quickResponses {
		return 0
	}
	return max(int(previous.Get("refills").Int()), 0) + 1
}
