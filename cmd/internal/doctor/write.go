package doctor

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// JSON writes the report for a program.
func (r *Report) JSON(w io.Writer) error {
	return rawjson.Write(w, r)
}

// Text writes the report for a person: the facts, then each problem with its fix.
func (r *Report) Text(w io.Writer) error {
	var text strings.Builder
	row := func(label, value string) { fmt.Fprintf(&text, "%-13s%s\n", label, show.OneLine(value)) }
	row("Version", r.Version)
	row("Tokenizer", r.describeTokenizer())
	row("Config", cmp.Or(r.Config, "none, so the defaults apply"))
	row("Data folder", cmp.Or(r.DataDir, "unknown"))
	row("Store", r.Store.describe())
	row("Scorer", r.describeScorer())
	if r.KeySource != "" {
		row("Jev's key", cmp.Or(r.UnusedKey, r.KeySource))
	}
	for _, host := range hosts.All() {
		label := host.Title
		for _, line := range r.Hosts[host.Name].describe(host.Name) {
			row(label, line)
			label = ""
		}
	}

	if len(r.Problems) == 0 {
		text.WriteString("\nNo problems.\n")
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "\nProblem: %s\n    Fix: %s\n", show.OneLine(problem.What), show.OneLine(problem.Fix))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Report) describeTokenizer() string {
	if r.Tokenizer == "" {
		return "broken"
	}
	return r.Tokenizer + ", agrees with tiktoken-go"
}

func (s *Store) describe() string {
	if s == nil {
		return "unknown"
	}
	kept := "kept for ever"
	if s.limits.MaxAge > 0 {
		kept = "kept for " + show.Plural(int(s.limits.MaxAge.Hours()/24), "day") + " after their last use"
	}
	if s.limits.MaxBytes > 0 {
		kept += ", within " + show.Comma(int(s.limits.MaxBytes>>20)) + " MiB"
	}
	return fmt.Sprintf("%s in %s KiB, %s", show.Plural(s.Texts, "text"), show.Comma(int((s.Bytes+1023)/1024)), kept)
}

func (r *Report) describeScorer() string {
	if r.Scorer == settings.ScorerJev {
		return fmt.Sprintf("jev, model %s at %s", r.Model, r.BaseURL)
	}
	return cmp.Or(r.Scorer, "unknown")
}

func (h Host) describe(name string) []string {
	lines := []string{"not on the PATH"}
	if h.Found {
		lines = []string{"found at " + h.Program}
	}
	if h.Version != "" {
		lines[0] += ", version " + h.Version
	}
	if h.Found && !h.Installed {
		lines = append(lines, "not installed; "+cmp.Or(h.Note, "`tokenstamp install "+name+"` does that"))
	}
	for _, location := range h.Locations {
		lines = append(lines, "installed in "+location)
	}
	if h.Trusted != nil && *h.Trusted {
		lines = append(lines, "trusted")
	} else if h.Trusted != nil {
		lines = append(lines, "not trusted")
	}
	if h.RecallTool {
		lines = append(lines, "has the recall tool")
	} else if h.Installed {
		lines = append(lines, "has no recall tool")
	}
	if h.ChoosesMoments {
		lines = append(lines, "compacts whenever that saves money")
	} else if h.Installed && h.TimingOff != "" {
		lines = append(lines, "compacts only when the host would: "+h.TimingOff)
	}
	if h.Scorer == settings.ScorerJev {
		lines = append(lines, "sends the conversation to Jev at each compaction")
	}
	if h.LastRun != nil {
		lines = append(lines, h.LastRun.describe())
	} else if h.Installed {
		lines = append(lines, "no compaction yet")
	}
	return lines
}

func (r *Run) describe() string {
	outcome := "worked"
	switch {
	case r.HandedOver:
		outcome = "added to the host's own summary: " + r.Fallback
	case r.Skipped:
		outcome = "failed and left the history as it was: " + r.Fallback
	case r.Fallback != "":
		outcome = "fell back: " + r.Fallback
	}
	line := fmt.Sprintf("the last compaction, at %s, %s", r.At.Local().Format("2006-01-02 15:04"), outcome)
	return strings.Join(append([]string{line}, r.Notes...), "; ")
}
