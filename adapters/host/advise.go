package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A plugin asks before each request whether to compact, with an event that has no history:
//
//	{"advise": {"model": "claude-opus-5-5", "tokens": 182000, "idleMs": 4000, "atPrompt": true, "state": {…}}}
//
// If the answer has a reason under "due", the plugin sends its usual event, with that reason
// as "chosen", and with "state". Each answer to either has the state for the next question.
type question struct {
	Model    string        `json:"model"`
	Tokens   window.Billed `json:"tokens"` // of the last request and its response
	IdleMs   float64       `json:"idleMs"`
	AtPrompt bool          `json:"atPrompt"`
	Cold     window.Reason `json:"cold"`
	// EditsBefore is the host's threshold, if the plugin's own compactions edit in place and the host's cannot.
	EditsBefore window.Billed `json:"editsBefore"`
	// Surprise says that a compaction which the plugin started went wrong in a way that could cost the user. It ends the timing.
	Surprise string `json:"surprise"`
	// The rest is what the host knows better than our table of models does.
	LifetimeMs float64 `json:"lifetimeMs"`
	Prices     struct {
		Read  float64 `json:"read"`
		Write float64 `json:"write"`
	} `json:"prices"`
}

type advice struct {
	Due window.Reason `json:"due"`
	// Off says why the plugin is not to choose any moments.
	Off   string       `json:"off,omitempty"`
	State window.Meter `json:"state"`
}

func (r *Run) advise(event gjson.Result) advice {
	var q question
	if err := json.Unmarshal([]byte(event.Raw), &q); err != nil {
		return advice{Off: "the plugin's question cannot be read: " + oneLine(err)}
	}
	if q.Surprise != "" {
		_ = runs.StopTiming(r.Settings.DataDir, r.host.Name, redact.Line(q.Surprise)) // the plugin stops for this session anyway
		return advice{Off: q.Surprise}
	}
	off := r.host.TimingOff(r.Settings, r.Event.Get("version").Str)
	if off == "" && r.host.Hook.Timing != nil {
		q.EditsBefore, off = r.host.Hook.Timing(r)
	}
	if off != "" {
		return advice{Off: off}
	}

	model := window.ModelNamed(q.Model)
	prices := model.Prices
	prices.Read = cmp.Or(q.Prices.Read, prices.Read)
	prices.Write = cmp.Or(q.Prices.Write, prices.Write)
	if q.LifetimeMs > 0 {
		prices = prices.ForLifetime(milliseconds(q.LifetimeMs))
	}
	a := advice{State: readMeter(event.Get("state"))}
	a.Due = a.State.Due(window.Moment{
		Model: q.Model, Rate: model.Rate, Size: q.Tokens, Prices: prices,
		Idle: milliseconds(q.IdleMs), Cold: q.Cold, AtPrompt: q.AtPrompt, Limit: q.EditsBefore,
	})
	return a
}

// TimingOff returns why our own settings, an earlier surprise or the host's version leave the timing to it. It is empty if none does.
func (h Host) TimingOff(s *settings.Settings, version string) string {
	switch {
	case s.Timing == settings.TimingHost:
		return fmt.Sprintf("the timing is set to host; `tokenstamp install %s --timing auto` changes that", h.Name)
	case s.NoArchive:
		return "nothing is stored, so what is cut early could not be recalled"
	}
	if why := runs.TimingStopped(s.DataDir, h.Name); why != "" {
		return fmt.Sprintf("it stopped because %s; `tokenstamp install %s` tries again", why, h.Name)
	}
	return h.tooOldForTiming(version)
}

func milliseconds(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }

// readMeter starts anew if the state is missing or damaged, which at worst delays a compaction.
func readMeter(state gjson.Result) window.Meter {
	var m window.Meter
	if err := json.Unmarshal([]byte(state.Raw), &m); err != nil {
		return window.Meter{}
	}
	return m
}
