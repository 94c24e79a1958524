// Package host says what tokenstamp knows about an agent host. Each host's
// package fills in one Host, and package hosts lists them.
package host

import (
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/core/startup"
)

// A Host is an agent that tokenstamp works in.
type Host struct {
	Name  string // as typed after "install"; also the name of the host's own program
	Title string // as its makers write it
	// AddsToSummary is true for a host that always writes its own summary, so that
	// what we give back saves nothing. In the others our result replaces the summary.
	AddsToSummary bool

	Hook  Protocol
	Setup Setup
	Logs  Logs
	// Startup predicts what the host loads at the start of a session. It is zero if that is not known.
	Startup startup.Rules
}

// TargetOf says whose settings a scan is about, so that start-up rules find a host's folders as its installer does.
func TargetOf(scan *startup.Scan) install.Target {
	return install.Target{Home: scan.Home, Project: scan.Folder}
}
