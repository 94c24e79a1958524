package window

import (
	"cmp"
	"time"
)

// When is it worth compacting before the host would?
//
// A compaction voids the prompt cache, so what stays is written again at the write price. In return,
// what went is no longer read in each request. If the cache is cold, all of it would be written anyway,
// and the compaction gains at once. If it is warm, the gain depends on how long the session goes on,
// which nobody knows. So we wait until carrying the old work has cost as much as the rewrite would.
// That never costs more than twice what the best choice would have, and a session that ends soon is left alone.
//
// For example, take 200,000 tokens of which 70,000 would stay, a read price of 0.05 and a write price of 2.
// The rewrite costs 70,000 × 1.95, or 136,500 plain tokens. Each request spends 130,000 × 0.05, or 6,500,
// on reading what could go. A compaction is due at the first prompt after 21 such requests.

// A Reason says why a compaction is due. It is empty if none is.
type Reason string

// The reasons. With all but the last, the cache is cold, or the host is about to void it.
const (
	AfterPause  Reason = "pause"
	OnResume    Reason = "resume"
	ModelChange Reason = "model"
	NearlyFull  Reason = "full"
	Costly      Reason = "cost"
)

const (
	// A compaction has to remove both this many tokens and this share of the context.
	leastRemoved      = Billed(20_000)
	leastRemovedShare = 0.15
	// turnPatience is how many times as long we wait inside a turn. There the agent is in the middle
	// of its work and misses more of what is cut, while at a prompt the task often changes.
	turnPatience = 2
	// nearlyFull is the share of Moment.Limit at which we act, so that the next result does not carry the context past it.
	nearlyFull = 0.9
	// wordsShare is about how much of a history's growth is words, which stay.
	wordsShare = 0.05
)

// usualStartup is a high guess at what a host sends besides the messages, for a session that we join late.
const usualStartup Billed = 50_000

// A Moment is what a host knows just before a request.
type Moment struct {
	Model string
	Rate  Rate
	Size  Billed // of the context
	// Prices are the host's own, or else the model's. Write is that of the cache in use.
	Prices   Prices
	Idle     time.Duration // since the last request
	Cold     Reason        // set if the host knows that the cache is cold
	AtPrompt bool          // the user has just spoken
	// Limit is where the host compacts. It is set if we have to come first to leave real calls, results and images.
	Limit Billed
}

// A Meter follows one conversation from request to request. The zero value is for one that is new to us.
// A host's plugin keeps it as JSON.
type Meter struct {
	// Least is the size of the context after a compaction, without the words that have come since. At first it is a guess.
	Least Billed `json:"least"`
	// Since is the size of the context when Least was found.
	Since Billed `json:"since"`
	// Requests counts those that had something to cut, and Paid is what they would cost from a warm cache.
	Requests int     `json:"requests"`
	Paid     float64 `json:"paid"`
	// IsFresh says that there was a compaction just now, so the next size is the true Least.
	IsFresh bool `json:"fresh,omitzero"`

	Model  string `json:"model"`
	Size   Billed `json:"size"`
	Prices Prices `json:"prices"`
	// Cold is why the cache is cold for the coming request, if it is.
	Cold     Reason `json:"cold,omitzero"`
	AtPrompt bool   `json:"atPrompt,omitzero"`
}

// Due enters a moment, and says whether a compaction is likely to pay. It goes by
// sizes alone, so it is quick enough for every request. Confirm has the last word.
func (m *Meter) Due(now Moment) Reason {
	if m.IsFresh {
		m.Least, m.Since, m.IsFresh = now.Size, now.Size, false
	}
	// The context can also shrink behind our back, as by the host's summary or a rewind.
	if m.Least == 0 || now.Size < m.Since-m.Since/5 {
		guess := min(now.Size, usualStartup) + now.Rate.Of(leastWork)
		m.Least = min(cmp.Or(m.Least, guess), guess)
		m.Since = min(now.Size, usualStartup)
	}

	switch {
	case now.Cold != "":
		m.Cold = now.Cold
	case m.Model != "" && now.Model != "" && m.Model != now.Model:
		m.Cold = ModelChange
	case now.Idle > now.Prices.Lifetime:
		m.Cold = AfterPause
	case now.Limit > 0 && float64(now.Size) > nearlyFull*float64(now.Limit):
		m.Cold = NearlyFull
	default:
		m.Cold = ""
	}
	m.Model, m.Size, m.Prices, m.AtPrompt = now.Model, now.Size, now.Prices, now.AtPrompt

	left := m.Least + Billed(wordsShare*float64(now.Size-m.Since))
	if now.Size <= left {
		m.Requests, m.Paid = 0, 0
		return ""
	}
	m.Requests++
	m.Paid += m.Prices.Cost(Input{Read: now.Size})
	return m.reason(left)
}

// Confirm follows Due, once the compaction is worked out and would leave a context of some size.
// It reports whether to go through with it.
func (m *Meter) Confirm(left Billed) bool {
	if m.reason(left) == "" {
		m.Least, m.Since = left, m.Size
		return false
	}
	m.Compacted(left)
	return true
}

// Decline is for a compaction that was due and cannot be done well. None is due until there is clearly more to cut.
func (m *Meter) Decline() {
	m.Least, m.Since = m.Size, m.Size
	m.Requests, m.Paid = 0, 0
}

// Compacted enters a compaction, whoever started it.
func (m *Meter) Compacted(left Billed) {
	*m = Meter{Least: left, Since: left, IsFresh: true, Model: m.Model}
}

// reason is the rule, for a compaction that leaves a context of some size.
func (m *Meter) reason(left Billed) Reason {
	if removed := m.Size - left; removed < leastRemoved || float64(removed) < leastRemovedShare*float64(m.Size) {
		return ""
	}
	if m.Cold != "" {
		return m.Cold
	}
	read := m.Prices.Cost(Input{Read: left})
	carried := m.Paid - float64(m.Requests)*read
	rewrite := m.Prices.Cost(Input{Written: left}) - read
	if carried >= turnPatience*rewrite || m.AtPrompt && carried >= rewrite {
		return Costly
	}
	return ""
}
