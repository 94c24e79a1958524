package install

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// A Status says how a host is connected.
type Status struct {
	Found          bool     `json:"found"`
	Program        string   `json:"program,omitempty"` // where the PATH has the host
	Version        string   `json:"version,omitempty"` // the host's, if it was asked
	Note           string   `json:"note,omitempty"`    // why an install would not help, if it would not
	Installed      bool     `json:"installed"`
	InstalledTwice bool     `json:"installedTwice"`
	Locations      []string `json:"locations"` // one for each time that the host loads tokenstamp
	// RecallTool says whether the host offers its model the recall tool.
	RecallTool bool `json:"recallTool"`
	// Trusted is nil unless tokenstamp is installed in a host that asks for trust.
	Trusted  *bool     `json:"trusted"`
	Problems []Problem `json:"problems"`
	// TimingOff says why the plugin compacts only when the host would. It is empty if it chooses its moments.
	TimingOff string `json:"timingOff,omitempty"`

	outdated int // how many of the problems are plugins of another release, which a host still loads
}

// A Problem is something that keeps tokenstamp from working, and the way out.
type Problem struct {
	What string `json:"problem"`
	Fix  string `json:"fix"`
}

// Problem records a problem.
func (s *Status) Problem(what, fix string) {
	s.Problems = append(s.Problems, Problem{what, fix})
}

// IsLoaded reports whether tokenstamp is installed, and no problem so far keeps the host from loading it.
func (s *Status) IsLoaded() bool { return len(s.Locations) > 0 && len(s.Problems) == s.outdated }

// Unreadable records a settings file that could not be read or parsed.
func (s *Status) Unreadable(err error) {
	s.Problem(err.Error(), "correct that file")
}

// Reinstall returns the fix for a broken install in a project, or with no project in the user's settings.
func Reinstall(host, project string) string {
	if project != "" {
		return fmt.Sprintf("run `tokenstamp install %s --project` in %s", host, project)
	}
	return fmt.Sprintf("run `tokenstamp install %s`", host)
}

// A Source is one file of settings, or a variable that stands for one.
type Source struct {
	Name string
	*Document
}

// Sources are settings of which a later one overrides an earlier one.
type Sources []Source

// Read returns the settings in some files, and records those that cannot be read.
func (s *Status) Read(syntax Dialect, paths ...string) Sources {
	var all Sources
	for _, path := range slices.Compact(paths) {
		if doc, err := ReadDocument(path, syntax); err != nil {
			s.Unreadable(err)
		} else {
			all = append(all, Source{path, doc})
		}
	}
	return all
}

// Get returns the value that holds for a setting, and the source that gives it.
func (all Sources) Get(setting ...string) (value gjson.Result, source string) {
	for _, source := range slices.Backward(all) {
		if value = source.Get(setting...); value.Exists() {
			return value, source.Name
		}
	}
	return value, ""
}

// Listing returns a source in whose list some entry passes a test, or "". Lists add up across sources.
func (all Sources) Listing(test func(gjson.Result) bool, setting ...string) string {
	for _, source := range all {
		if slices.ContainsFunc(source.Get(setting...).Array(), test) {
			return source.Name
		}
	}
	return ""
}
