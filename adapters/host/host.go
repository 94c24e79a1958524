// Package host says what tokenstamp knows about an agent host. Each host's
// package fills in one Host, and package hosts lists them.
package host

import (
	"fmt"
	"os/exec"
	"strings"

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

// A Setup connects a host to tokenstamp.
type Setup struct {
	// Install and Uninstall only plan: they read files and never write one.
	Install, Uninstall func(*install.Plan, install.Target) error
	// Inspect looks at the user's settings and at the project's, whatever Target.ForProject says.
	Inspect func(*install.Status, install.Target)

	// Switches are the flags of "install" that only this host has.
	Switches []Switch
	// OldestVersion is the first release of the host that can run the plugin, such as "2.1.287".
	// Upgrade tells the user how to get a newer one. Both are empty if no release is known to be too old.
	OldestVersion, Upgrade string
}

// A Switch is a flag without a value.
type Switch struct{ Name, Usage string }

// Install plans what connects the host. The plan is empty if that is done already.
func (h Host) Install(target install.Target) (*install.Plan, error) {
	plan := &install.Plan{}
	if err := h.Setup.Install(plan, target); err != nil {
		return nil, err
	}
	if problem, ok := h.versionProblem(h.version()); ok {
		plan.Note("%s: %s.", problem.What, problem.Fix)
	}
	if target.Binary != install.Program {
		plan.Note("tokenstamp is not on the PATH, so %s is given its full path. Install again if you move it.", h.Title)
	}
	return plan, nil
}

// Uninstall plans what takes out all that Install put in, and nothing else.
func (h Host) Uninstall(target install.Target) (*install.Plan, error) {
	plan := &install.Plan{}
	if err := h.Setup.Uninstall(plan, target); err != nil {
		return nil, err
	}
	return plan, nil
}

// Inspect reads the host's settings. It runs the host only to ask for its version.
func (h Host) Inspect(target install.Target) install.Status {
	s := install.Status{Locations: []string{}, Problems: []install.Problem{}}
	if path, err := exec.LookPath(h.Name); err == nil {
		s.Found, s.Program = true, path
	}
	h.Setup.Inspect(&s, target)
	s.Installed, s.InstalledTwice = len(s.Locations) > 0, len(s.Locations) > 1
	s.Version = h.version()
	// An old host that does without tokenstamp is worth knowing about, but is no problem.
	if problem, ok := h.versionProblem(s.Version); ok && s.Installed {
		s.Problems = append(s.Problems, problem)
	} else if ok {
		s.Note = problem.What
	}
	if s.InstalledTwice {
		s.Problem("tokenstamp is installed twice, in "+strings.Join(s.Locations, " and "),
			fmt.Sprintf("keep one: `tokenstamp uninstall %s` removes the user's, and with --project the project's", h.Name))
	}
	return s
}
