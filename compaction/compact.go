package compaction

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Compact returns a smaller transcript, having stored what it cuts. It does not change messages.
// It is Decide followed by Result.Store.
func Compact(ctx context.Context, messages []*Message, options Options) (*Result, error) {
	result, err := Decide(ctx, messages, options)
	if err != nil {
		return nil, err
	}
	if err := result.Store(); err != nil {
		return nil, err
	}
	return result, nil
}

// Decide works out a compaction and stores nothing, so the caller may still turn it down.
// Call Store on the result before its messages are used, or their marks lead nowhere.
func Decide(ctx context.Context, messages []*Message, options Options) (*Result, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if err := validate(messages); err != nil {
		return nil, err
	}
	if options.Trigger > 0 {
		return decideOnTrigger(ctx, messages, options)
	}
	return decide(ctx, messages, options)
}

func validate(messages []*Message) error {
	for i, m := range messages {
		if m == nil {
			return fmt.Errorf("message %d is nil", i)
		}
		for j, part := range m.Parts {
			if part == nil {
				return fmt.Errorf("part %d of message %d is nil", j, i)
			}
		}
	}
	return nil
}

// Options steer a compaction. Start from DefaultOptions.
type Options struct {
	Scorer Scorer
	// Fallback, if set, scores when Scorer fails. Result.Notes then says so.
	Fallback Scorer
	// Archive stores what is cut, before Compact or Result.Store returns. Without one it is gone.
	Archive Archive

	// Trigger is for a caller that compacts before every request. Nothing changes until the history passes
	// this many tokens. It is then compacted to Budget, by default 60% of Trigger, and stays as it is until
	// it passes Trigger again, so that the provider's prompt cache holds. Pass either the last output with
	// the new messages, or the whole history: that gets the same earlier cuts, if Scorer always scores alike.
	Trigger int
	// Budget caps the tokens of the whole output. With 0, ranked scores fill the default
	// budget, and for other scores KeepThreshold alone decides what stays.
	Budget int
	// Ceiling is for a host, whose window sets a limit but no aim. If Budget is 0, any scores fill
	// the default budget, widened for results at the threshold and never above Ceiling.
	Ceiling int
	// MinReduction is the least share of the tokens, from 0 to 1, that is worth voiding the provider's
	// prompt cache for. A compaction that saves less changes nothing, unless it is held to a Budget.
	MinReduction float64

	// Goal tells the scorer what matters. The default is the user's newest words.
	Goal string
	// KeepThreshold is the score, from 0 to 1, at which a result is kept whole.
	KeepThreshold float64
	// PreserveRecent is how many of the newest messages are pinned.
	PreserveRecent int
	// KeepTools names the tools whose calls and results are pinned, separated by commas.
	// It is no slice, so that Options stay comparable.
	KeepTools string
	// HeadChars is how much of a result stays when the threshold alone decides.
	HeadChars int
}

// DefaultOptions returns the defaults, with a scorer and no archive.
func DefaultOptions(scorer Scorer) Options {
	return Options{Scorer: scorer, KeepThreshold: 0.5, PreserveRecent: 6, HeadChars: 300}
}

func (o Options) validate() error {
	if o.Scorer == nil {
		return errors.New("no scorer is set")
	}
	if !isShare(o.KeepThreshold) {
		return fmt.Errorf("KeepThreshold must be from 0 to 1, not %v", o.KeepThreshold)
	}
	if !isShare(o.MinReduction) {
		return fmt.Errorf("MinReduction must be from 0 to 1, not %v", o.MinReduction)
	}
	if min(o.Trigger, o.Budget, o.Ceiling, o.PreserveRecent, o.HeadChars) < 0 {
		return errors.New("none of Trigger, Budget, Ceiling, PreserveRecent and HeadChars can be negative")
	}
	if o.Trigger > 0 && o.Budget >= o.Trigger {
		return fmt.Errorf("the budget of %d must be less than the trigger of %d", o.Budget, o.Trigger)
	}
	return nil
}

func (o Options) keepsTool(name string) bool {
	for kept := range strings.SplitSeq(o.KeepTools, ",") {
		if name != "" && strings.TrimSpace(kept) == name {
			return true
		}
	}
	return false
}

// isShare is false for NaN too.
func isShare(x float64) bool { return x >= 0 && x <= 1 }

// CheckReduction returns an error, worded for the user, if less than the minimum share of the tokens went.
func (s Stats) CheckReduction(minimum float64) error {
	switch {
	case s.Reduction() >= minimum:
		return nil
	case s.TokensAfter >= s.TokensBefore:
		return errors.New("nothing to cut, so the reduction is under the minimum")
	}
	return fmt.Errorf("a reduction of %.1f%% is under the minimum of %.4g%%", 100*s.Reduction(), 100*minimum)
}

// holdToMinimum gives up a result that saves less than Options.MinReduction.
// A budget is a cap, so a result that is held to one stands, with a note.
func (p *plan) holdToMinimum(result *Result) *Result {
	err := result.Stats.CheckReduction(p.options.MinReduction)
	if err == nil || p.options.MinReduction == 0 {
		return result
	}
	note := err.Error()
	if p.options.Budget == 0 && len(result.replaced) > 0 {
		note += ", so nothing is cut"
		p.undo()
		p.stats.Budget = 0
		result = p.result()
	}
	result.Notes = append(result.Notes, note)
	return result
}
