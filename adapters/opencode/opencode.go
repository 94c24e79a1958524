// Package opencode connects tokenstamp to OpenCode V2, whose history it edits and whose summary it supplies.
package opencode

import (
	"github.com/tokenstamp/tokenstamp/adapters/host"
)

const name, title = "opencode", "OpenCode"

// Host describes OpenCode.
func Host() host.Host {
	return host.Host{
		Name:  name,
		Title: title,
		Hook:  host.Protocol{Handle: handle, Timing: timing},
		Setup: host.Setup{
			Install: planInstall, Uninstall: planUninstall, Inspect: inspect,
			OldestVersion: "2.0.0",
			Upgrade:       "V1 lets no plugin compact; get V2 with `npm install --global @opencode/cli`",
		},
		Logs:    logs(),
		Startup: startupRules(),
	}
}
