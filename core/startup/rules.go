package startup

import (
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Rules predict which of a user's files one host puts into its first request, and in what form.
type Rules struct {
	Name, Title string // the table of hosts fills these in
	Version     string // the release whose requests the rules were checked against
	// Knows reports whether a name is that of one of the host's own models.
	Knows func(model string) bool
	// Load adds to the scan what the host loads, in the host's order.
	Load func(*Scan)
	// ProjectMark, if set, is a folder of the host's. A check holds a project to this host only if the project has it, or names the host.
	ProjectMark string
}

// Hosts are the rules of every host, in the order of a report.
type Hosts []Rules

// Names returns the hosts that a report can be about.
func (hosts Hosts) Names() []string {
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	return names
}

// A State says how much of an item the model sees.
type State string

// The states of an item.
const (
	Full      State = "full"
	Shortened State = "shortened"
	NameOnly  State = "name-only"
	Omitted   State = "omitted"
)

// An Item is an instruction file, or an entry of a listing.
type Item struct {
	Kind   files.Kind `json:"kind"` // rules, imports and memory are all files.Instructions
	Name   string     `json:"name"`
	Path   string     `json:"path,omitempty"` // absolute; empty for an entry that is built into the host
	Tokens int        `json:"tokens"`
	State  State      `json:"state"`
	Cause             // why the state is not Full

	// StopsAtLine is the first line that the host does not read whole, counted from 1.
	StopsAtLine int `json:"stopsAtLine,omitzero"`
	// ImportedBy is the Path of the file whose import this is.
	ImportedBy string `json:"importedBy,omitempty"`
	// Unused says that the user's logs show the skill offered and not used. The rules leave it false.
	Unused bool `json:"unused,omitzero"`
	// Shorten is set if the plan for the listing asks for a shorter description.
	Shorten *Target `json:"shorten,omitempty"`

	// IsForeign is as in Document.
	IsForeign bool `json:"-"`

	File string `json:"-"` // Path with links resolved
	Text string `json:"-"` // as the host sends it; empty for a built-in entry
}

// A Cause explains why a host sends less than all of an item.
type Cause struct {
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"` // what would bring the rest back
	// Intended is true if the file itself or a setting asks for this.
	Intended bool `json:"intended,omitzero"`
	// ByDefault is true if the host does this to every entry, whatever its size or text.
	ByDefault bool `json:"-"`
}

// Intended returns the cause of a loss that somebody asked for.
func Intended(reason string) Cause { return Cause{Reason: reason, Intended: true} }

// The causes that several hosts have for leaving out a skill.
var (
	LacksDescription = Cause{Reason: "a skill needs a description in valid frontmatter", Remedy: "add one, or mend the YAML"}
	UserOnly         = Intended("disable-model-invocation is set")
)

// IsLoss reports whether the model misses something of the user's that nobody chose to hide.
func (i Item) IsLoss() bool { return i.State != Full && !i.Intended && i.Path != "" }

// LiesIn reports whether the item's file is in a folder, by the path that led to it or by its real one.
func (i Item) LiesIn(folder string) bool {
	return files.Within(folder, i.Path) || files.Within(folder, i.File)
}

// Whole returns the item with all its text.
func (i Item) Whole(text string) Item { return i.Cut(Full, text, Cause{}) }

// Omit returns the item as one that the host leaves out.
func (i Item) Omit(cause Cause) Item { return i.Cut(Omitted, "", cause) }

// Cut returns the item with only some text left of it.
func (i Item) Cut(state State, text string, cause Cause) Item {
	i.State, i.Text, i.Tokens, i.Cause = state, text, tokens.Count(text), cause
	return i
}

// A Problem is a file that could not be followed or understood. The rest is still reported.
type Problem struct {
	Path    string `json:"path"`
	Message string `json:"message"`

	isOutside bool // something was left unread, because it lies outside the project
}

// A Setting is one that changes what a host sends, in a way that the rules do not work out.
type Setting struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"` // of its file; empty for a variable
}
