// Package pi connects tokenstamp to the pi coding agent, whose history it edits and whose summary it supplies.
package pi

import (
	"github.com/tokenstamp/tokenstamp/adapters/host"
)

// name is also the title.
const name = "pi"

// Host describes pi.
func Host() host.Host {
	return host.Host{
		Name:  name,
		Title: name,
		Hook:  host.Protocol{Handle: handle},
		Setup: host.Setup{
			Install: planInstall, Uninstall: planUninstall, Inspect: inspect,
			OldestVersion: "0.87.0", // the first that shows an extension the context with its edits
			OldestTiming:  "0.99.1", // and its settings
			Upgrade:       "run `npm install --global @earendil-works/pi-coding-agent`",
		},
		Logs:    logs(),
		Startup: startupRules(),
	}
}
