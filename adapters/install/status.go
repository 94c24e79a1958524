package install

import "fmt"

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
