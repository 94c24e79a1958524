package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

var (
	//go:embed queries.txt
	tuningQueries string
	//go:embed queries_aside.txt
	asideQueries string
)

// leastFirstHits is the target for the queries that are kept aside.
const leastFirstHits = 0.85

// A queryScore counts the queries whose first hit is a call that answers them.
type queryScore struct {
	tally
	misses []string
}

// measureTuningQueries names the queries that miss. A query whose answer was not cut does not count,
// so it also tries them with no room for work, where nearly all do.
func measureTuningQueries(w io.Writer, corpus []transcript) error {
	for _, work := range []int{workTokens, 1} {
		score, err := scoreQueries(corpus, tuningQueries, work)
		if err != nil || score.wanted == 0 {
			return err
		}
		fmt.Fprintf(w, "Right first hit, with %d tokens of work left: %s of %d. Missed: %s\n",
			work, percent(score.share()), score.wanted, strings.Join(score.misses, "; "))
	}
	return nil
}

// measureAsideQueries gives only the total, so that the ranking cannot be fitted to them.
func measureAsideQueries(w io.Writer, corpus []transcript) error {
	score, err := scoreQueries(corpus, asideQueries, workTokens)
	if err != nil || score.wanted == 0 {
		return err
	}
	fmt.Fprintf(w, "Right first hit: %s of %d. The target is at least %s.\n", percent(score.share()), score.wanted, percent(leastFirstHits))
	if score.share() < leastFirstHits {
		return errors.New("the queries miss their target")
	}
	return nil
}

// scoreQueries cuts each labelled session that the corpus has to its words and work tokens, and puts its queries to the tool.
func scoreQueries(corpus []transcript, labelled string, work int) (queryScore, error) {
	var score queryScore
	for _, block := range strings.Split(labelled, "\nsession ")[1:] {
		lines := strings.Split(strings.TrimSpace(block), "\n")
		lastCall := strings.Fields(lines[0])[1]
		for _, t := range corpus {
			end := slices.IndexFunc(t.messages, func(m *compaction.Message) bool { return strings.HasSuffix(m.Parts[0].CallID, lastCall) })
			if end < 0 {
				continue
			}
			if err := score.add(t.messages[:end+1], lines[1:], work); err != nil {
				return score, err
			}
			break
		}
	}
	return score, nil
}

func (s *queryScore) add(history []*compaction.Message, queries []string, work int) error {
	dir, err := os.MkdirTemp("", "queries")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	archive := store.New(dir, store.DefaultLimits()).For(store.Origin{Session: hostSession})
	words := slices.DeleteFunc(slices.Clone(history), func(m *compaction.Message) bool { return m.Parts[0].Type != compaction.TypeText })
	options := compaction.DefaultOptions(local.Scorer{})
	options.Budget = compaction.Tokens(words...) + work
	options.Archive = archive
	result, err := compaction.Compact(context.Background(), history, options)
	if err != nil {
		return err
	}

	for _, line := range queries {
		calls, query, _ := strings.Cut(line, "\t")
		var right []string
		for _, d := range result.Decisions {
			if d.RecallID != "" && slices.ContainsFunc(strings.Fields(calls), func(end string) bool { return strings.HasSuffix(d.CallID, end) }) {
				right = append(right, d.RecallID, d.CallRecallID)
			}
		}
		if len(right) == 0 {
			continue
		}
		arguments, err := rawjson.Marshal(map[string]string{"query": query})
		if err != nil {
			return err
		}
		answer, err := archive.CallTool(arguments)
		if err != nil {
			return err
		}
		s.wanted++
		if first := listedID.FindString(answer); first != "" && slices.Contains(right, first) {
			s.found++
		} else {
			s.misses = append(s.misses, query)
		}
	}
	return nil
}
