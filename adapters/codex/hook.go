package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// No hook can replace Codex's compaction, so we add to it. PreCompact chooses what to give back and
// saves that. SessionStart, which follows only if the compaction succeeds, hands it to the model.

// A reply has only keys that Codex knows, since any other makes it discard the reply.
type reply struct {
	// Continue is always true: false would end the user's turn.
	Continue      bool    `json:"continue"`
	SystemMessage string  `json:"systemMessage,omitempty"` // for the user, never the model
	Output        *output `json:"hookSpecificOutput,omitempty"`
}

type output struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

var nothingToDo = reply{Continue: true}

func isCodexEvent(event gjson.Result) bool {
	return event.Get("hook_event_name").Type == gjson.String
}

// startsCompaction is false for a sub-agent's, to which nothing can be added.
func startsCompaction(event gjson.Result) bool {
	return event.Get("hook_event_name").Str == "PreCompact" && event.Get("agent_id").Str == ""
}

func notify(notice string) any { return reply{Continue: true, SystemMessage: notice} }

func handle(ctx context.Context, r *host.Run) (any, error) {
	event := r.Event.Map()
	t := thread{r, event["transcript_path"].Str}
	isSubagent := event["agent_id"].Str != ""
	switch name, source := event["hook_event_name"].Str, event["source"].Str; {
	case name == "PreCompact" && isSubagent:
		return nothingToDo, t.storeOnly()
	case name == "PreCompact":
		return t.prepare(ctx, event["trigger"].Str)
	case name == "SessionStart" && !isSubagent && t.path != "":
		// After a manual compaction Codex waits for the next prompt, which may come in a resumed or forked thread.
		if slices.Contains([]string{"compact", "resume", "fork"}, source) && !adapters.RolloutEndsInWork(t.path) {
			return t.restore(ctx, source)
		}
	}
	return nothingToDo, nil
}

// A thread is the conversation that a run is about.
type thread struct {
	*host.Run
	path string // of its rollout
}

// read returns the thread's log, and its live context.
func (t thread) read() (*adapters.Rollout, []adapters.RolloutItem, error) {
	if t.path == "" {
		return nil, nil, errors.New("this session has no transcript, as under --ephemeral")
	}
	log, err := adapters.ReadRollout(t.path)
	var live []adapters.RolloutItem
	if err == nil {
		live, err = log.Live()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the transcript cannot be read: %w", err)
	}
	return log, live, nil
}

// storeOnly answers a sub-agent's PreCompact. No SessionStart follows it, so nothing
// can be given back, but the sub-agent has the recall tool and can search its work.
func (t thread) storeOnly() error {
	_, live, err := t.read()
	if err != nil {
		return err
	}
	return t.newWork(live).Store()
}

// prepare answers PreCompact. A failure is recorded now. A success is not, since the compaction may yet be cancelled.
func (t thread) prepare(ctx context.Context, trigger string) (any, error) {
	t.ShowDashboard()
	log, _, err := t.read()
	if err != nil {
		return nil, err
	}
	items, wasCompacted := log.LastWork()
	if wasCompacted {
		// This is the second compaction in a row, and what was chosen for the first still holds.
		t.IsRecorded = false
		return nothingToDo, nil
	}
	w := t.newWork(items)
	next := state{Work: w.digest, Trigger: trigger, Round: log.Compactions() + 1}
	h, err := t.choose(ctx, w, t.limit(w, log, trigger, nil), w.likelyKept())
	if err != nil {
		if last := t.loadAny(); last.Round == next.Round && last.DeclinedUnder != "" {
			t.IsRecorded = false // the try before this one was cancelled, and has the record
		}
		next.DeclinedUnder = t.decidingSettings()
		_ = t.save(next) // it only spares SessionStart the same failure
		return nil, err
	}
	if err := h.Store(); err != nil {
		return nil, err
	}
	next.Choice, next.Report = h.Choice, &report{h.Result.Stats, h.Result.Decisions, h.Result.Notes}
	if err := t.save(next); err != nil {
		return nil, fmt.Errorf("saving what to restore: %w", err)
	}
	t.IsRecorded = false
	given, leftOut := h.Sizes()
	notice := fmt.Sprintf("tokenstamp will restore %s of %s after this compaction", show.Comma(given.Tokens), show.Plural(given.Tokens+leftOut.Tokens, "token"))
	return notify(t.Notice(notice, slices.Concat(h.Result.Notes, log.Notes)...)), nil
}

// restore answers a SessionStart that may be the first since a compaction.
func (t thread) restore(ctx context.Context, source string) (any, error) {
	log, live, err := t.read()
	if err != nil {
		if source == "compact" {
			t.IsRecorded = true
			t.ShowDashboard()
			return nil, err
		}
		return nothingToDo, nil // nothing says that there was a compaction
	}
	items, wasCompacted := log.LastWork()
	if !wasCompacted || len(items) == 0 || slices.ContainsFunc(live, isRestoredContext) {
		return nothingToDo, nil
	}
	w := t.newWork(items)
	saved := t.load(w)
	switch {
	case saved.isClaimed(log.Compactions()):
		return nothingToDo, nil
	case saved.DeclinedUnder == t.decidingSettings():
		_ = w.Store() // PreCompact has told the user that this compaction is Codex's alone
		return nothingToDo, nil
	}

	t.Record.Trigger, t.IsRecorded = cmp.Or(saved.Trigger, t.Record.Trigger), true
	t.ShowDashboard()
	h, err := t.handOver(ctx, w, saved, t.limit(w, log, saved.Trigger, live), window.Among(messagesOf(live)))
	if err != nil {
		return nil, err
	}
	if isFirst, err := t.claim(w, log.Compactions()); err != nil {
		return nil, err
	} else if !isFirst {
		t.IsRecorded = false
		return nothingToDo, nil
	}
	t.ReportHandover(h)
	t.Record.Notes = slices.Concat(t.Record.Notes, log.Notes)
	notice := "tokenstamp restored " + show.Plural(compaction.Tokens(h.Messages...), "token") + " of the earlier work"
	return reply{Continue: true, SystemMessage: t.Notice(notice, log.Notes...), Output: &output{"SessionStart", h.Text}}, nil
}

// handOver stores the work and returns what to give back. That is what PreCompact chose,
// unless it no longer fits because Codex has kept more, or fewer of the user's words, than expected.
func (t thread) handOver(ctx context.Context, w *work, saved state, limit int, isKept window.Filter) (*window.Handover, error) {
	if saved.Choice != nil {
		if h := w.Render(saved.Choice, isKept); h.Tokens <= min(saved.Choice.Cap, limit) {
			if saved.Report == nil {
				t.IsRecorded = false // the first release saved no report, since it recorded the run at once
			} else {
				t.Report(&compaction.Result{Stats: saved.Report.Stats, Decisions: saved.Report.Decisions, Notes: saved.Report.Notes})
			}
			return h, h.Store()
		}
	}
	h, err := t.choose(ctx, w, limit, isKept)
	if err != nil {
		return nil, errors.Join(err, w.Store())
	}
	return h, h.Store()
}

// limit returns how many tokens may be given back into the context that the work has filled.
// Kept is what Codex has kept, once that is known.
func (t thread) limit(w *work, log *adapters.Rollout, trigger string, kept []adapters.RolloutItem) int {
	model := window.ModelNamed(t.Event.Get("model").Str)
	used := window.Billed(log.Used)
	filled := window.Window{Size: window.Billed(log.Window), Rate: 1}
	if used > 0 {
		filled.Rate = model.RateFor(used, compaction.Tokens(messagesOf(w.items)...))
	}
	if trigger == "auto" && used > 0 {
		// The user may have told Codex to compact long before the window is full.
		filled.Size = min(cmp.Or(filled.Size, model.Window), used)
	}
	return cmp.Or(t.Settings.Budget, filled.AddedRoom(compaction.Tokens(messagesOf(kept)...)))
}

// choose plans what to give back. The default minimum reduction does not apply, since
// Codex has forgotten the work either way, and work that fits is best given back whole.
func (t thread) choose(ctx context.Context, w *work, limit int, isKept window.Filter) (*window.Handover, error) {
	h, err := w.Plan(ctx, t.Options(), limit, isKept)
	if err != nil || !t.Settings.MinReductionIsSet {
		return h, err
	}
	t.Report(h.Result)
	given, leftOut := h.Sizes()
	return h, compaction.Stats{TokensBefore: given.Tokens + leftOut.Tokens, TokensAfter: given.Tokens}.CheckReduction(t.Settings.MinReduction)
}
