// Package hosts is the table of the agents that tokenstamp works in. Each has a
// package beside this one, and all that differs between them is in its host.Host.
package hosts

import (
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/claude"
	"github.com/tokenstamp/tokenstamp/adapters/codex"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/opencode"
	"github.com/tokenstamp/tokenstamp/adapters/pi"
	"github.com/tokenstamp/tokenstamp/core/startup"
)

// All returns every host, in the order in which help and reports list them.
func All() []host.Host {
	return []host.Host{
		codex.Host(),
		claude.Host(),
		opencode.Host(),
		pi.Host(),
	}
}

// StartupRules returns the rules by which each host loads files at the start of a session.
func StartupRules() startup.Hosts {
	var all startup.Hosts
	for _, h := range All() {
		h.Startup.Name, h.Startup.Title = h.Name, h.Title
		all = append(all, h.Startup)
	}
	return all
}

// Find returns the host with a name.
func Find(name string) (host.Host, error) {
	for _, h := range All() {
		if h.Name == name {
			return h, nil
		}
	}
	return host.Host{}, fmt.Errorf("unknown host %q; the hosts are %s", name, strings.Join(Names(), ", "))
}

// Detect returns the name of the host whose hook event data is, or "" if it is something else, such as a transcript.
func Detect(data []byte) string {
	for _, h := range All() {
		if h.Hook.Recognizes(data) {
			return h.Name
		}
	}
	return ""
}

// Names returns the name of every host.
func Names() []string {
	var names []string
	for _, h := range All() {
		names = append(names, h.Name)
	}
	return names
}

// Titles returns the title of every host.
func Titles() []string {
	var titles []string
	for _, h := range All() {
		titles = append(titles, h.Title)
	}
	return titles
}

// Either joins names or titles for a sentence: "codex, claude or opencode".
func Either(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
