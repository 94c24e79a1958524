// Package codex connects tokenstamp to Codex, and gives the recent work back after Codex's own summary.
package codex

import (
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/host"
)

const name, title = "codex", "Codex"

// patience is a little less than the timeout in the plugin's hooks.json.
const patience = 115 * time.Second

// Host describes Codex.
func Host() host.Host {
	return host.Host{
		Name:          name,
		Title:         title,
		AddsToSummary: true,
		Hook:          host.Protocol{Sent: isCodexEvent, Starts: startsCompaction, Handle: handle, Notify: notify, Patience: patience},
		Setup:         host.Setup{Install: planInstall, Uninstall: planUninstall, Inspect: inspect},
		Logs:          logs(),
		Startup:       startupRules(),
	}
}
