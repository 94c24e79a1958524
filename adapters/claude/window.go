package claude

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// reservedTokens is how much of the window is still free when Claude Code compacts.
const reservedTokens = 33_000

// readWindow ends where Claude Code would compact again, which the user can set well below the model's limit.
// Sent is our count of the history.
func readWindow(usage gjson.Result, sent int) window.Window {
	w := window.Window{Size: window.Billed(rawjson.First(usage, "breakdown.autoCompactThreshold", "breakdown.rawMaxTokens", "window").Int())}
	var messages window.Billed
	for _, category := range rawjson.Elements(usage.Get("breakdown.categories")) {
		if category.Get("id").Str == "messages" {
			messages = window.Billed(category.Get("tokens").Int())
		} else if category.Get("kind").Str == "used" {
			w.Fixed += window.Billed(category.Get("tokens").Int())
		}
	}
	// The category stops at the threshold, and the total does not.
	messages = max(messages, window.Billed(usage.Get("breakdown.totalTokens").Int())-w.Fixed)
	w.Rate = window.ModelNamed(usage.Get("breakdown.model").Str).RateFor(messages, sent)
	return w
}

// subagentWindow corrects the main agent's window, which is the only one that Claude Code breaks down.
// The sub-agent's own count lacks the newest results, so the rate is the model's.
func subagentWindow(main window.Window, agent gjson.Result) window.Window {
	model := window.ModelNamed(agent.Get("model").Str)
	limit := model.Window - reservedTokens
	if size := window.Billed(agent.Get("contextWindowSize").Int()); size > reservedTokens {
		limit = size - reservedTokens
	}
	return window.Window{Size: min(cmp.Or(main.Size, limit), limit), Fixed: main.Fixed, Rate: model.Rate}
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
