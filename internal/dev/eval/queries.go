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

//go:embed queries.txt
var labelledQueries string

// leastFirstHits is the target for the queries that are kept aside.
const leastFirstHits = 0.85

// A queryScore counts the queries whose first hit is a call that answers them.
type queryScore struct {
	halves [2]tally // for tuning, and kept aside
	work   int      // the tokens that a cut leaves besides the words
	misses []string // of the first half
}

// measureQueries cuts each labelled session to its words and workTokens, and puts its queries to the tool. A query whose
// answer was not cut does not count, so it does the same with no room for work, where nearly all do.
func measureQueries(w io.Writer, corpus []transcript) error {
	usual, tight := queryScore{work: workTokens}, queryScore{work: 1}
	if err := errors.Join(usual.addAll(corpus), tight.addAll(corpus)); err != nil {
		return err
	}
	if usual.halves[1].wanted == 0 {
		fmt.Fprintln(w, "The corpus has none of the labelled sessions.")
		return nil
	}
	of := func(t tally) string { return fmt.Sprintf("%s of %d", percent(t.share()), t.wanted) }
	fmt.Fprintf(w, "| Right first hit | Queries for tuning | Kept aside |\n|---|---:|---:|\n")
	fmt.Fprintf(w, "| With %d tokens of work left | %s | %s |\n", workTokens, of(usual.halves[0]), of(usual.halves[1]))
	fmt.Fprintf(w, "| Its target | | at least %s |\n", percent(leastFirstHits))
	fmt.Fprintf(w, "| With none left | %s | %s |\n", of(tight.halves[0]), of(tight.halves[1]))
	fmt.Fprintf(w, "\nMissed, of those for tuning: %s\n", strings.Join(slices.Compact(slices.Sorted(slices.Values(slices.Concat(usual.misses, tight.misses)))), "; "))
	if usual.halves[1].share() < leastFirstHits {
		return errors.New("the queries miss their target")
	}
	return nil
}

func (s *queryScore) addAll(corpus []transcript) error {
	for _, block := range strings.Split(labelledQueries, "\nsession ")[1:] {
		lines := strings.Split(strings.TrimSpace(block), "\n")
		head := strings.Fields(lines[0])
		lastCall, isForTuning := head[1], slices.Contains(head, "tuning")
		for _, t := range corpus {
			end := slices.IndexFunc(t.messages, func(m *compaction.Message) bool { return strings.HasSuffix(m.Parts[0].CallID, lastCall) })
			if end < 0 {
				continue
			}
			if err := s.add(t.messages[:end+1], lines[1:], isForTuning); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

func (s *queryScore) add(history []*compaction.Message, queries []string, isForTuning bool) error {
	dir, err := os.MkdirTemp("", "queries")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	archive := store.New(dir, store.DefaultLimits()).For(store.Origin{Session: hostSession})
	words := slices.DeleteFunc(slices.Clone(history), func(m *compaction.Message) bool { return m.Parts[0].Type != compaction.TypeText })
	options := compaction.DefaultOptions(local.Scorer{})
	options.Budget = compaction.Tokens(words...) + s.work
	options.Archive = archive
	result, err := compaction.Compact(context.Background(), history, options)
	if err != nil {
		return err
	}

	for i, line := range queries {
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
		half := &s.halves[0]
		if i%2 == 1 && !isForTuning {
			half = &s.halves[1]
		}
		half.wanted++
		if first := listedID.FindString(answer); first != "" && slices.Contains(right, first) {
			half.found++
		} else if half == &s.halves[0] {
			s.misses = append(s.misses, query)
		}
	}
	return nil
}
