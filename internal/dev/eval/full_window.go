package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// The targets, for the Claude Code transcripts.
const (
	mostFill        = 0.70
	mostMeanFill    = 0.60
	leastIdentifier = 0.85
	leastEditLines  = 0.60
)

// reach is how many rows before and after a compaction say what was needed of it.
const reach = 300

// A round is one compaction of a long session.
type round struct {
	outcome outcome
	fill    float64
	isBare  bool   // the old results are marks and no more
	used    needs  // what the next rows use of the rows before
	needs   needs  // those of them that no later row shows first
	text    string // all that the history says afterwards
	dataDir string // of the hook, until the session ends
}

// playSession feeds transcripts to a host as one session, and calls each after every compaction.
func playSession(transcripts []transcript, each func(round) error) error {
	dataDir, err := os.MkdirTemp("", "tokenstamp-eval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)

	h := &simulatedHost{dataDir: dataDir}
	rows, waiting := sessionOf(transcripts), 0
	for i, r := range rows {
		h.add(r)
		switch r.part.Type {
		case compaction.TypeToolCall:
			waiting++
		case compaction.TypeToolResult:
			waiting--
		}
		if isRequest := r.role == compaction.RoleUser && waiting == 0; !isRequest || h.fill() < 1 {
			continue
		}
		outcome, err := h.compact()
		if err == nil {
			used := needsAt(rows, i+1)
			err = each(round{outcome, h.fill(), outcome != declined && isBare(h.rows), used, used.notShownAgain(), textOfRows(h.rows), dataDir})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// needsAt goes by the session as it was, so that what an earlier compaction lost still counts.
func needsAt(rows []row, at int) needs {
	var atStake, safe []row
	for i := max(at-reach, 0); i < at; i++ {
		if rows[i].part.Type == compaction.TypeText || i >= at-recentMessages {
			safe = append(safe, rows[i])
		} else {
			atStake = append(atStake, rows[i])
		}
	}
	var later []*compaction.Part
	for _, r := range rows[at:min(at+reach, len(rows))] {
		later = append(later, r.part)
	}
	return needsOf(textOfRows(atStake), textOfRows(safe), later)
}

func textOfRows(rows []row) string {
	var text strings.Builder
	for _, r := range rows {
		text.WriteString(textOf(r.part) + "\n")
	}
	return text.String()
}

// isBare reports whether results were cut, and none has more left than the one line that says a command failed.
func isBare(rows []row) bool {
	var results []string
	for _, r := range rows {
		results = append(results, r.part.OutputText())
		added, _ := compaction.ParseContext(r.part.Text)
		for _, m := range added {
			results = append(results, m.Parts[0].OutputText())
		}
	}
	cuts := 0
	for _, text := range results {
		body, _, isCut := strings.Cut("\n"+text, "\n[cut from ")
		if !isCut {
			continue
		}
		if cuts++; strings.Count(strings.ReplaceAll(body, "\n[…]", ""), "\n") > 1 {
			return false
		}
	}
	return cuts > 0
}

// A windowScore adds up the rounds of a session.
type windowScore struct {
	outcomes               [declined + 1]int
	bare, overfull         int
	fill                   mean
	identifiers, editLines tally
}

func (s *windowScore) add(r round) error {
	s.outcomes[r.outcome]++
	if r.isBare {
		s.bare++
	}
	if r.fill > mostFill {
		s.overfull++
	}
	s.fill.add(r.fill)
	s.identifiers.add(r.text, r.used.identifiers)
	s.editLines.add(r.text, r.used.editLines)
	return nil
}

func (s *windowScore) meetsTargets() bool {
	return s.outcomes[declined]+s.bare+s.overfull == 0 && s.fill.share() <= mostMeanFill &&
		s.identifiers.share() >= leastIdentifier && s.editLines.share() >= leastEditLines
}

func (s *windowScore) writeRow(w io.Writer, name string) {
	fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d | %s | %s of %d | %s of %d |\n", name, s.fill.n,
		s.outcomes[handedOver], s.outcomes[declined], s.bare, s.overfull, percent(s.fill.share()),
		percent(s.identifiers.share()), s.identifiers.wanted, percent(s.editLines.share()), s.editLines.wanted)
}

// splitByHost returns the transcripts of Claude Code, and all others.
func splitByHost(corpus []transcript) (claude, others []transcript) {
	isClaude := func(t transcript) bool { return t.format == "claude-jsonl" }
	isOther := func(t transcript) bool { return !isClaude(t) }
	return slices.DeleteFunc(slices.Clone(corpus), isOther), slices.DeleteFunc(slices.Clone(corpus), isClaude)
}

// measureFullWindow plays long sessions through the hook, in a window that grants no more room than a real one.
func measureFullWindow(w io.Writer, corpus []transcript) error {
	claude, others := splitByHost(corpus)
	var score, heldOut windowScore
	if err := errors.Join(playSession(claude, score.add), playSession(others, heldOut.add)); err != nil {
		return err
	}
	fmt.Fprintln(w, "| Session | Compactions | Handed over | Left with nothing of ours | Only bare marks | Over 70% full | Mean fill | Identifiers | Edit lines |")
	fmt.Fprintln(w, "|---|---:|---:|---:|---:|---:|---:|---:|---:|")
	score.writeRow(w, fmt.Sprintf("%d transcripts of Claude Code", len(claude)))
	fmt.Fprintf(w, "| Its targets | | | 0 | 0 | 0 | at most %s | at least %s | at least %s |\n", percent(mostMeanFill), percent(leastIdentifier), percent(leastEditLines))
	heldOut.writeRow(w, fmt.Sprintf("%d transcripts of other agents", len(others)))
	if score.fill.n > 0 && !score.meetsTargets() {
		return errors.New("the full window misses a target")
	}
	return nil
}
