package main

import (
	"os"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// reach is how many rows before and after a compaction say what was needed of it.
const reach = 300

// A round is one compaction of a long session.
type round struct {
	needs   needs  // what the next rows use of the rows before, and no later row shows first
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
		if err = h.compact(); err == nil {
			err = each(round{needsAt(rows, i+1).notShownAgain(), textOfRows(h.rows), dataDir})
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

// splitByHost returns the transcripts of Claude Code, and all others.
func splitByHost(corpus []transcript) (claude, others []transcript) {
	isClaude := func(t transcript) bool { return t.format == "claude-jsonl" }
	isOther := func(t transcript) bool { return !isClaude(t) }
	return slices.DeleteFunc(slices.Clone(corpus), isOther), slices.DeleteFunc(slices.Clone(corpus), isClaude)
}
