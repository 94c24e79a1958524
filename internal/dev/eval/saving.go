package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The sessions are played as if on today's Claude Code, with its default model.
const (
	todaysModel                   = "claude-opus-5-5"
	todaysThreshold window.Billed = 367_000
	codexThreshold  window.Billed = 244_800
)

// The targets, for the first row of each table.
const (
	mostSavingCost, mostWorstCost = 0.82, 1.05
	leastNames, leastWholeEdits   = 0.98, 0.93
	mostCodexCost                 = 1.05
)

// A saving compares a scenario with the host alone, over all sessions.
type saving struct {
	cost, worst          float64
	compactions, recalls int
	names, edits         window.Share
}

// measureSaving plays each session that has its bills, and compares the cost of its input with that of the host alone.
func measureSaving(w io.Writer, corpus []transcript) error {
	bills := func(format string) []transcript {
		return slices.DeleteFunc(slices.Clone(corpus), func(t transcript) bool { return t.format != format || len(t.requests) == 0 })
	}
	return errors.Join(measureClaude(w, bills("claude-jsonl")), measureCodex(w, bills("codex-jsonl")))
}

func measureClaude(w io.Writer, corpus []transcript) error {
	if len(corpus) == 0 {
		return nil
	}
	rows := []struct {
		name      string
		compactor window.Compactor
		readPrice float64
	}{
		{"As installed", window.AtOwnMoments, 0.05},
		{"As installed", window.AtOwnMoments, 0.1},
		{"As installed", window.AtOwnMoments, 0.025},
		{"`--timing host`", window.AtHostsMoments, 0.05},
	}
	fmt.Fprintln(w, "| Timing | Read price | Compactions | Recalls | Cost | Worst session | Names | Whole edits |\n|---|---:|---:|---:|---:|---:|---:|---:|")
	var missed error
	for i, row := range rows {
		scenario := window.Scenario{Compactor: row.compactor, Threshold: todaysThreshold, Model: todaysModel,
			ReadPrice: row.readPrice, Options: compaction.DefaultOptions(nil)}
		s, err := compareWithHost(corpus, scenario)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "| %s | %v | %d | %d | %.3f | %.3f | %s | %s |\n", row.name, row.readPrice,
			s.compactions, s.recalls, s.cost, s.worst, percent(s.names.Value()), percent(s.edits.Value()))
		if i == 0 && (s.cost > mostSavingCost || s.worst > mostWorstCost || s.names.Value() < leastNames || s.edits.Value() < leastWholeEdits) {
			missed = fmt.Errorf("the saving misses its targets: a cost of %v, and %v at worst, with %s of the names and %s of the edits",
				mostSavingCost, mostWorstCost, percent(leastNames), percent(leastWholeEdits))
		}
	}
	return missed
}

// measureCodex prices the hand-over, with Codex's own limit and with a lower one, at each model's own prices.
func measureCodex(w io.Writer, corpus []transcript) error {
	if len(corpus) == 0 {
		return nil
	}
	fmt.Fprintln(w, "\n| Codex compacts at | Compactions | Cost with the hand-over, against none |\n|---:|---:|---:|")
	var missed error
	for _, threshold := range []window.Billed{codexThreshold, 120_000} {
		s, err := compareWithHost(corpus, window.Scenario{Compactor: window.HostAndHandover, Threshold: threshold})
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "| %s | %d | %.3f |\n", show.Comma(int(threshold)), s.compactions, s.cost)
		if threshold == codexThreshold && s.cost > mostCodexCost {
			missed = fmt.Errorf("the hand-over misses its target: a cost of %v in Codex", mostCodexCost)
		}
	}
	return missed
}

func compareWithHost(corpus []transcript, scenario window.Scenario) (saving, error) {
	var s saving
	var ours, hosts float64
	alone := scenario
	alone.Compactor = window.HostAlone
	for _, t := range corpus {
		base, baseErr := window.Simulate(context.Background(), t.requests, alone)
		got, err := window.Simulate(context.Background(), t.requests, scenario)
		if err := errors.Join(baseErr, err); err != nil {
			return s, err
		}
		if base.Cost == 0 {
			continue
		}
		ours += got.Cost
		hosts += base.Cost
		s.worst = max(s.worst, got.Cost/base.Cost)
		s.compactions += got.Compactions
		s.recalls += got.Recalls
		s.names.Add(got.Names)
		s.edits.Add(got.Edits)
	}
	s.cost = ours / hosts
	return s, nil
}
