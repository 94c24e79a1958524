package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// workTokens is what a history keeps besides its words.
const workTokens = 15_000

// The targets.
const mostInnerLines, leastTold = 0.10, 0.90

// A historyScore says whether a model could work from what compactions left.
type historyScore struct {
	cuts         int
	innerLines   window.Share // among the pieces of cut reads
	told         window.Share // of the commits, pushes and pull requests that worked
	adjacent     int          // assistant's texts that had a call between them, and now have nothing
	names, edits window.Share
}

// measureHistory cuts each session, at several points and at its end, to its words and workTokens.
func measureHistory(w io.Writer, corpus []transcript) error {
	var s historyScore
	for _, t := range corpus {
		var ends []int
		for i, m := range t.messages {
			if m.Parts[0].Type == compaction.TypeToolResult {
				ends = append(ends, i+1)
			}
		}
		const steps = 10
		for step := 2; step <= steps && len(ends) >= steps; step++ {
			at := ends[len(ends)*step/steps-1]
			if err := s.add(t.messages[:at], t.messages[at:]); err != nil {
				return err
			}
		}
	}
	if s.cuts == 0 {
		return errors.New("no transcript is long enough to measure")
	}
	of := func(share window.Share) string { return fmt.Sprintf("%s of %d", percent(share.Value()), share.Of) }
	fmt.Fprintf(w, "%d cuts\n\n| Measure | Result | Target |\n|---|---:|---:|\n", s.cuts)
	fmt.Fprintf(w, "| Pieces of a cut read that are one inner line | %s | at most %s |\n", of(s.innerLines), percent(mostInnerLines))
	fmt.Fprintf(w, "| Commits, pushes and pull requests still told | %s | at least %s |\n", of(s.told), percent(leastTold))
	fmt.Fprintf(w, "| Assistant texts newly adjacent | %d | 0 |\n", s.adjacent)
	fmt.Fprintf(w, "| Names that only old work showed | %s | |\n| Whole edits that only old work showed | %s | |\n", of(s.names), of(s.edits))
	if s.innerLines.Of > 0 && s.innerLines.Value() > mostInnerLines || s.told.Value() < leastTold || s.adjacent > 0 {
		return errors.New("the history misses a target")
	}
	return nil
}

func (s *historyScore) add(history, later []*compaction.Message) error {
	words := slices.DeleteFunc(slices.Clone(history), func(m *compaction.Message) bool { return m.Parts[0].Type != compaction.TypeText })
	options := compaction.DefaultOptions(local.Scorer{})
	options.Budget, options.Archive = compaction.Tokens(words...)+workTokens, forgetful{}
	result, err := compaction.Compact(context.Background(), history, options)
	if err != nil || result.Stats.TokensBefore <= options.Budget {
		return err
	}
	s.cuts++
	s.adjacent += adjacentTexts(result.Messages) - adjacentTexts(history)
	s.addPieces(history, result)
	s.addTold(history, result)

	// What the words, the newest messages or the session's own later reads show is not at stake.
	const laterMessages = 150
	whole, left := window.NewSeen(history...), window.NewSeen(result.Messages...)
	safe := window.NewSeen(slices.Concat(words, history[len(history)-recentMessages:])...)
	for _, m := range later[:min(len(later), laterMessages)] {
		names, edits := window.Needs([]*compaction.Message{m}, whole, left)
		safeNames, safeEdits := window.Needs([]*compaction.Message{m}, whole, safe)
		s.names.Add(window.Share{Kept: names.Kept - safeNames.Kept, Of: names.Of - safeNames.Kept})
		s.edits.Add(window.Share{Kept: edits.Kept - safeEdits.Kept, Of: edits.Of - safeEdits.Kept})
		left.Add(m)
		safe.Add(m)
	}
	return nil
}

func adjacentTexts(messages []*compaction.Message) (count int) {
	isSaid := func(m *compaction.Message) bool {
		return m.Role == compaction.RoleAssistant && m.Parts[0].Type == compaction.TypeText
	}
	for i := 1; i < len(messages); i++ {
		if isSaid(messages[i-1]) && isSaid(messages[i]) {
			count++
		}
	}
	return count
}

// eachPair visits each call with its result.
func eachPair(messages []*compaction.Message, visit func(call, result *compaction.Part)) {
	calls := map[string]*compaction.Part{}
	for _, m := range messages {
		if part := m.Parts[0]; part.Type == compaction.TypeToolCall {
			calls[part.ID] = part
		} else if call := calls[part.CallID]; call != nil && part.Type == compaction.TypeToolResult {
			visit(call, part)
		}
	}
}

var (
	gapOrMark = regexp.MustCompile(`(?m)^\[(?:…|cut from |changed |failed|\d+ earlier).*\]$`)
	innerLine = regexp.MustCompile(`^ *\d+[\t→][ \t]+\S.*$`)
)

func (s *historyScore) addPieces(history []*compaction.Message, result *compaction.Result) {
	eachPair(history, func(call, original *compaction.Part) {
		cut := result.Replacement(original)
		if !strings.EqualFold(call.Name, "read") || cut == nil || cut == original {
			return
		}
		for _, piece := range gapOrMark.Split(cut.OutputText(), -1) {
			if piece = strings.Trim(piece, "\n"); piece == "" {
				continue
			}
			s.innerLines.Of++
			if innerLine.MatchString(piece) {
				s.innerLines.Kept++
			}
		}
	})
}

var publishing = regexp.MustCompile(`(?m)(?:^|[;&] *)(git commit|git push|gh pr create)\b`)

// addTold counts a command as told if its call stays, or if a mark has a line of its own for it.
func (s *historyScore) addTold(history []*compaction.Message, result *compaction.Result) {
	var marks strings.Builder
	for _, m := range result.Messages {
		if compaction.IsMark(m.Parts[0].Text) {
			marks.WriteString(m.Parts[0].Text)
		}
	}
	removed := map[string]int{}
	eachPair(history, func(call, answer *compaction.Part) {
		for _, match := range publishing.FindAllStringSubmatch(gjson.GetBytes(call.Input, "command").Str, -1) {
			if answer.IsError {
				return
			}
			s.told.Of++
			if result.Replacement(call) == nil {
				removed[match[1]]++
			} else {
				s.told.Kept++
			}
		}
	})
	for command, count := range removed {
		s.told.Kept += min(count, strings.Count(marks.String(), "[ran `"+command))
	}
}
