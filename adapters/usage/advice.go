package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// Advice is one thing that the user can do to spend less.
type Advice struct {
	What    string `json:"what"`
	Command string `json:"command"` // that does it, or shows how
	Why     string `json:"why"`
	// Share is how much of the cost of input it would save, from 0 to 1. It is 0 if that cannot be told.
	Share float64 `json:"share"`
	// AtMost says that Share goes by the sizes of requests alone, which show no recalls.
	AtMost bool `json:"atMost"`
}

// amount says the share with no more certainty than it has.
func (a Advice) amount() string {
	switch {
	case a.Share < 0.01:
		return "under 1%"
	case a.AtMost:
		return "up to " + percentOf(a.Share)
	}
	return "about " + percentOf(a.Share)
}

// noticeable is the least share of a cost that is worth a change of set-up. The estimates are no finer.
const noticeable = 0.02

// advise fills in the headline and the advice.
func (r *Report) advise(forecasts []WhatIf, installed map[string]time.Time) {
	// Shares are of what the sessions would cost with today's hosts.
	whole := r.Dollars
	for _, w := range forecasts {
		whole += w.HostAlone.Dollars - w.Actual.Dollars
	}
	r.Advice = []Advice{}
	var gain Advice // the sum of that on compacting
	for _, w := range forecasts {
		_, isInstalled := installed[w.Host]
		if r.Saving != nil && installed == nil { // only the logs can tell
			isInstalled = slices.ContainsFunc(r.Saving.Hosts, func(b HostBalance) bool { return b.Host == w.Host })
		}
		if advice, saved := w.advice(isInstalled, r.Long.Threshold); saved >= noticeable*w.HostAlone.Dollars && saved > 0 {
			advice.Share = saved / whole
			gain.Share += advice.Share
			gain.AtMost = gain.AtMost || advice.AtMost
			r.Advice = append(r.Advice, advice)
		}
	}
	if r.Saving != nil {
		r.adviseOnSaving(whole, installed)
	}
	r.adviseOnStartup(whole)
	slices.SortStableFunc(r.Advice, func(a, b Advice) int { return cmp.Compare(b.Share, a.Share) })
	r.Headline = r.headline(gain, len(installed) > 0)
}

func (r *Report) headline(gain Advice, isInstalled bool) string {
	switch s := r.Saving; {
	case r.Requests == 0 && r.logsLeftOut > 0:
		return "No sessions match."
	case r.Requests == 0:
		return "No sessions found."
	case s != nil && s.Compactions+s.Fallbacks > 0:
		return "tokenstamp has " + verdict(s.Balance) + r.since() + "."
	case gain.Share > 0:
		return "Compacting would have saved " + gain.amount() + " of the cost of input."
	case s != nil && s.Sessions > 0:
		return "tokenstamp has compacted nothing" + r.since() + ". It leaves short sessions alone."
	case isInstalled:
		return "tokenstamp is installed, and these sessions are from before that."
	}
	return "Compacting would have saved little or nothing in these sessions."
}

// verdict says a saving, or a loss as a loss: "saved 18% of the cost of input".
func verdict(b Balance) string {
	if b.Share < 0 {
		return "added " + percentOf(-b.Share) + " to the cost of input"
	}
	return "saved " + percentOf(b.Share) + " of the cost of input"
}

// since says from when the saving counts: the install, or the start of the report if that is later.
func (r *Report) since() string {
	switch {
	case r.Saving.Since.IsZero():
		return ""
	case r.From.After(r.Saving.Since):
		return " since " + date(r.From)
	}
	return " since " + date(r.Saving.Since)
}

// advice returns how to make a host compact better than it does, and the dollars that this would have saved.
func (w WhatIf) advice(isInstalled bool, threshold int) (advice Advice, saved float64) {
	advice = Advice{Command: "tokenstamp install " + w.Host, AtMost: w.Replayed == 0}
	if w.addsToSummary && w.Setting != "" {
		now := w.HostAlone
		if isInstalled {
			now = w.AsInstalled
		}
		advice.What = fmt.Sprintf("Have %s compact at %s tokens", w.Title, show.Comma(threshold))
		advice.Command += fmt.Sprint(" --compact-at ", threshold)
		advice.Why = w.whoseSaving()
		// A limit that was set already shows in the bills, and the host alone is played without it.
		return advice, min(now.Dollars, w.Actual.Dollars) - w.Early.Dollars
	}
	if isInstalled {
		return Advice{
			What: "See why tokenstamp left long sessions alone in " + w.Title, Command: "tokenstamp doctor",
			Why: "It is installed there, and did not compact them.", AtMost: advice.AtMost,
		}, w.missed
	}
	advice.What = "Install tokenstamp in " + w.Title
	advice.Why = "Recalls take back part of that. To count them, and see what is kept: tokenstamp usage --what-if"
	if w.Replayed > 0 {
		advice.Why = fmt.Sprintf("Its sessions would have cost %s, with %s.",
			change(w.AsInstalled.Dollars, w.HostAlone.Dollars), show.Plural(w.AsInstalled.Compactions, "compaction"))
	}
	return advice, w.HostAlone.Dollars - w.AsInstalled.Dollars
}

// whoseSaving is for a host that always writes its own summary.
func (w WhatIf) whoseSaving() string {
	return fmt.Sprintf("That saving is all %s's own: with the limit alone it costs %s. tokenstamp's hand-over of the newest work makes that %s.",
		w.Title, change(w.EarlyAlone.Dollars, w.HostAlone.Dollars), change(w.Early.Dollars, w.HostAlone.Dollars))
}

func (r *Report) adviseOnSaving(whole float64, installed map[string]time.Time) {
	for _, b := range r.Saving.Hosts {
		// A compaction pays in the requests that follow it, so the first few can show a loss that later turns.
		const enoughToTell = 5
		// Where the host always summarizes, the hand-over is a known price, and uninstalling would also undo a lower limit.
		if _, ok := installed[b.Host]; ok && !b.addsToSummary && b.Share <= -noticeable && b.Compactions+b.Fallbacks >= enoughToTell {
			r.Advice = append(r.Advice, Advice{
				What: "Take tokenstamp out of " + b.Title, Command: "tokenstamp uninstall " + b.Host,
				Why:   "There it has " + verdict(b.Balance) + ". What you would give up is the work that it keeps.",
				Share: (b.Dollars - b.HostAloneDollars) / whole,
			})
		}
	}
	if s := r.Saving; s.Fallbacks > 0 {
		r.Advice = append(r.Advice, Advice{
			What: "See why the host had to summarize", Command: "tokenstamp dashboard",
			Why: fmt.Sprintf("%s of %s fell back.", show.Comma(s.Fallbacks), show.Plural(s.Compactions+s.Fallbacks, "compaction")),
		})
	}
}

func (r *Report) adviseOnStartup(whole float64) {
	if removable := r.removableSkills(); len(removable) > 0 && whole > 0 {
		const named = 3
		var names []string
		for _, skill := range r.joinPlugins(removable) {
			names = append(names, skill.Name)
		}
		if len(names) > named {
			names = append(names[:named], "and more")
		}
		r.Advice = append(r.Advice, Advice{
			What: "Remove " + show.Plural(len(removable), "unused skill"), Command: "tokenstamp usage --all",
			Why:   "They are listed in every request: " + strings.Join(names, ", ") + ". That command shows their files.",
			Share: float64(listedTokens(removable)) / float64(r.Billed.Sent()) * r.rereading / whole,
		})
	}
	if sent := r.Billed.Sent(); r.Sent.Startup > sent/4 {
		r.Advice = append(r.Advice, Advice{
			What: "Trim the start-up context", Command: "tokenstamp context",
			Why: "It is " + percent(r.Sent.Startup, sent) + " of what was sent. That command shows how much of it is yours.",
		})
	}
}

func (r *Report) removableSkills() []SkillUse {
	return slices.DeleteFunc(slices.Clone(r.Skills), func(s SkillUse) bool { return !s.Removable })
}
