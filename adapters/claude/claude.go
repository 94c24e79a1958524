// Package claude connects tokenstamp to Claude Code, whose history it replaces.
package claude

import (
	"github.com/tokenstamp/tokenstamp/adapters/host"
)

const name, title = "claude", "Claude Code"

// Host describes Claude Code.
func Host() host.Host {
	return host.Host{
		Name:  name,
		Title: title,
		Hook:  host.Protocol{Starts: isCompaction, Handle: handle, Timing: timing},
		Setup: host.Setup{
			Install: planInstall, Uninstall: planUninstall, Inspect: inspect,
			Undo:          "`tokenstamp undo` gives back the uncut session.",
			OldestVersion: "2.1.326",
			// Earlier ones bring back the uncut rows beside their copies on a resume, and cannot restore the copies' code.
			OldestTiming: "2.1.358",
			Upgrade:      "run `claude update`",
		},
		Logs:    logs(),
		Startup: startupRules(),
	}
}
