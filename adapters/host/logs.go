package host

import (
	"time"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/install"
)

// Logs says where a host keeps its sessions, and what only this host's logs can tell.
type Logs struct {
	Format string // as adapters.Formats names it
	// Folders returns the folders that hold a user's logs, at any depth. They need not exist.
	// It is nil for a host whose sessions have to be exported first.
	Folders func(install.Target) []string
	// Skills finds what a session listed and invoked. Plain reads of a skill's file are the same in every host, and left out.
	// It is nil for a host that has no other way to load one.
	Skills func([]adapters.Event) Skills
	// LastUses returns when each skill was last used, if the host remembers that for longer than it keeps its logs.
	LastUses func(install.Target) map[string]time.Time

	// Threshold returns the size at which the host compacts by default, given the size of the window.
	Threshold func(window int) int
	// ComesFirst says that our plugin compacts just before that size, since the host's own compaction cannot edit in place.
	ComesFirst bool
	// Setting returns what makes the host compact at another size, as the user would write it.
	Setting func(threshold, window int) string
}
