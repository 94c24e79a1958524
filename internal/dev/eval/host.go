package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/claude"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// Claude Code with a current model and a window of 200,000, in its own tokens.
const (
	hostThreshold = 167_000 // at which it compacts
	hostFixed     = 36_000  // its system prompt and tools
	hostRatio     = 1.6     // its tokens for each of ours
	summaryTokens = 3_000   // of ours
)

// summaryOpening is how Claude Code begins its own summary.
const summaryOpening = "This session is being continued from a previous conversation."

// hostSession is the session id in the hook's events.
const hostSession = "evaluation"

// A simulatedHost stands in for Claude Code. It keeps a history and has the real hook compact it.
type simulatedHost struct {
	dataDir string // also the project's folder
	rows    []row
	tokens  int // of the rows
}

func (h *simulatedHost) add(rows ...row) {
	for _, r := range rows {
		h.rows, h.tokens = append(h.rows, r), h.tokens+r.tokens
	}
}

func (h *simulatedHost) messageTokens() int { return int(hostRatio * float64(h.tokens)) }

// fill returns how full the window is, with 1 for the point at which the host compacts.
func (h *simulatedHost) fill() float64 { return float64(hostFixed+h.messageTokens()) / hostThreshold }

// compact goes on from the hook's history, or else from a summary and what the hook adds to that.
func (h *simulatedHost) compact() error {
	reply, err := h.ask()
	if err != nil {
		return err
	}
	before := h.rows
	h.rows, h.tokens = nil, 0
	if rows := reply.Get("rows").Array(); len(rows) > 0 {
		for _, item := range rows {
			var edited eventRow
			if item.Type == gjson.Number {
				h.add(before[item.Int()])
			} else if err := json.Unmarshal([]byte(item.Raw), &edited); err != nil {
				return err
			} else {
				h.add(edited.row())
			}
		}
		if guidance := reply.Get("guidance").Str; guidance != "" {
			h.add(newRow(compaction.RoleUser, compaction.Text(guidance)))
		}
		return nil
	}
	h.add(newRow(compaction.RoleUser, compaction.Text(summaryOpening+strings.Repeat(" work", summaryTokens-tokens.Count(summaryOpening)))))
	added := reply.Get("append").Str
	if added == "" {
		return nil
	}
	h.add(newRow(compaction.RoleUser, compaction.Text(added)))
	return nil
}

// ask sends the hook the event that the plugin would.
func (h *simulatedHost) ask() (gjson.Result, error) {
	type object = map[string]any
	var rows []eventRow
	for _, r := range h.rows {
		rows = append(rows, r.inEvent())
	}
	event, err := rawjson.Marshal(object{
		"trigger": "auto", "sessionId": hostSession, "cwd": h.dataDir, "messages": rows,
		"usage": object{"context": object{"breakdown": object{
			"autoCompactThreshold": hostThreshold,
			"categories": []object{
				{"id": "system-prompt", "kind": "used", "tokens": hostFixed},
				{"id": "messages", "kind": "used", "tokens": h.messageTokens()},
			},
		}}},
	})
	if err != nil {
		return gjson.Result{}, err
	}

	var reply bytes.Buffer
	if *hookBinary == "" {
		claude.Host().Answer(context.Background(), host.Call{Event: event, Settings: h.settings, Stdout: &reply, Stderr: io.Discard})
	} else {
		cmd := exec.Command(*hookBinary, "compact", "--host", "claude", "--scorer", "local", "--data-dir", h.dataDir)
		cmd.Stdin, cmd.Stdout = bytes.NewReader(event), &reply
		if err := cmd.Run(); err != nil {
			return gjson.Result{}, fmt.Errorf("%s: %w", *hookBinary, err)
		}
	}
	return gjson.ParseBytes(reply.Bytes()), nil
}

func (h *simulatedHost) settings() (*settings.Settings, error) {
	s, err := settings.Load(nil)
	if err != nil {
		return nil, err
	}
	s.Scorer, s.DataDir, s.Dashboard = settings.ScorerLocal, h.dataDir, false
	return s, nil
}
