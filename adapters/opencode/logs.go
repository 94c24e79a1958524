package opencode

import (
	"fmt"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// logs names no folder: OpenCode keeps its sessions in a database, beside credentials. Only its exports are read.
func logs() host.Logs {
	return host.Logs{
		Format:     "opencode",
		Skills:     loggedSkills,
		Threshold:  func(window int) int { return threshold(nil, window) },
		ComesFirst: true,
		Setting: func(size, window int) string {
			return fmt.Sprintf("compaction.buffer = %d in opencode.json, if the window is %d", window-size, window)
		},
	}
}

// loggedSkills finds no listing, since an export has no system prompt.
func loggedSkills(events []adapters.Event) host.Skills {
	return host.Skills{Uses: host.ToolUses(events, func(call *compaction.Part) string {
		if call.Name != "skill" {
			return ""
		}
		return rawjson.First(rawjson.Parse(call.Input), "id", "name").Str
	})}
}
