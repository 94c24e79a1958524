// Package codex connects tokenstamp to Codex, and gives the recent work back after Codex's own summary.
package codex

import (
	"github.com/tokenstamp/tokenstamp/adapters/host"
)

const name, title = "codex", "Codex"

// Host describes Codex.
func Host() host.Host {
	return host.Host{
		Name:          name,
		Title:         title,
		AddsToSummary: true,
		Hook:          host.Protocol{Sent: isCodexEvent, Handle: handle, Decline: decline},
		Setup:         host.Setup{Install: planInstall, Uninstall: planUninstall, Inspect: inspect},
		Logs:          logs(),
		Startup:       startupRules(),
	}
}
