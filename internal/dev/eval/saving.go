package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// The sessions are played as if on today's Claude Code, with its default model.
const (
	todaysModel                   = "claude-opus-5-5"
	todaysThreshold window.Billed = 367_000
)

// The targets, for the first row of the table.
const (
	mostSavingCost, mostWorstCost = 0.82, 1.05
	leastNames, leastWholeEdits   = 0.98, 0.93
)

// A saving compares a scenario with the host alone, over all sessions.
type saving struct {
	cost, worst          float64
	compactions, recalls int
	names, edits         window.Share
}

// measureSaving plays each session that has its bills, and compares the cost of its input with that of the host alone.
func measureSaving(w io.Writer, corpus []transcript) error {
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
	if hosts == 0 {
		return s, errors.New("no session has its bills")
	}
	s.cost = ours / hosts
	return s, nil
}
