package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	// firstResults is how many results of a search count.
	firstResults = 5
	// leastFound is the target, for the Claude Code transcripts.
	leastFound = 0.95
)

// listedID finds the id that begins each result in the tool's answer.
var listedID = regexp.MustCompile(`(?m)^\d{15}\b`)

// A searchScore counts how much of what a session lost one query brings back.
type searchScore struct{ identifiers, editLines tally }

// add searches as the model would, through the tool: for an identifier by its name, and for an edit's line by its file.
func (s *searchScore) add(r round) error {
	archive := store.New(r.dataDir, store.Limits{}).For(store.Origin{Project: r.dataDir, Session: hostSession})
	lost := r.needs.missingFrom(r.text)
	for _, name := range lost.identifiers {
		found, err := firstTexts(archive, name.text)
		if err != nil {
			return err
		}
		s.identifiers.add(found, []need{name})
	}
	for _, line := range lost.editLines {
		found, err := firstTexts(archive, line.file)
		if err != nil {
			return err
		}
		s.editLines.add(found, []need{line})
	}
	return nil
}

// firstTexts returns the texts of a query's first results. An edit that names no file has no query, and finds nothing.
func firstTexts(archive *store.Store, query string) (string, error) {
	if query == "" {
		return "", nil
	}
	arguments, err := rawjson.Marshal(map[string]string{"query": query})
	if err != nil {
		return "", err
	}
	answer, err := archive.CallTool(arguments)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, id := range listedID.FindAllString(answer, firstResults) {
		text, err := archive.Get(id)
		if err != nil {
			return "", err
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n"), nil
}

func (s *searchScore) both() tally {
	return tally{s.identifiers.found + s.editLines.found, s.identifiers.wanted + s.editLines.wanted}
}

func (s *searchScore) writeRow(w io.Writer, name string) {
	fmt.Fprintf(w, "| %s |", name)
	for _, t := range []tally{s.identifiers, s.editLines, s.both()} {
		fmt.Fprintf(w, " %s of %d |", percent(t.share()), t.wanted)
	}
	fmt.Fprintln(w)
}

// measureSearch plays the sessions of the full window, and searches for what each compaction lost.
func measureSearch(w io.Writer, corpus []transcript) error {
	claude, others := splitByHost(corpus)
	var score, heldOut searchScore
	if err := errors.Join(playSession(claude, score.add), playSession(others, heldOut.add)); err != nil {
		return err
	}
	fmt.Fprintln(w, "| Session | Identifiers | Edit lines | Both |")
	fmt.Fprintln(w, "|---|---:|---:|---:|")
	score.writeRow(w, fmt.Sprintf("%d transcripts of Claude Code", len(claude)))
	fmt.Fprintf(w, "| Its target | | | at least %s |\n", percent(leastFound))
	heldOut.writeRow(w, fmt.Sprintf("%d transcripts of other agents", len(others)))
	if both := score.both(); both.wanted > 0 && both.share() < leastFound {
		return errors.New("the search misses its target")
	}
	return nil
}
