// Package usage says what past sessions cost and which skills they used. It reads the hosts' own
// logs, changes none, and keeps only a digest of each: names and numbers, and no text.
package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters"
)

// Sizes of context at which to compact early, in the model's tokens.
const (
	EarlyThreshold = 120_000 // unless the user names another
	LeastThreshold = 70_000
)

// A Query says which requests a report covers.
type Query struct {
	Since, Until time.Time // either may be zero
	Project      string    // if set, only sessions that began in this folder or below it
	// Threshold is the size at which the report considers compacting early. 0 means EarlyThreshold.
	Threshold int
}

// A Report is what "tokenstamp usage" shows. Its tokens are the models' own.
type Report struct {
	From     time.Time `json:"from,omitzero"` // the time of the first request
	To       time.Time `json:"to,omitzero"`
	Sessions int       `json:"sessions"` // a sub-agent belongs to its parent's
	Requests int       `json:"requests"`
	Billed   Billed    `json:"billed"`
	Sent     Sent      `json:"sent"`

	Hosts    []HostUse  `json:"hosts"`
	Projects []string   `json:"projects"`
	Models   []ModelUse `json:"models"`
	Tools    []ToolUse  `json:"tools"`
	Skills   []SkillUse `json:"skills"`
	// SessionsWithoutListing is how many logs do not show which skills were offered.
	SessionsWithoutListing int `json:"sessionsWithoutListing"`

	Long     LongSessions `json:"long"`
	WhatIf   []WhatIf     `json:"whatIf,omitempty"`
	Problems []Problem    `json:"problems"`

	logsLeftOut int // that have requests, but none that the query covers
}

// Billed is tokens as a provider charges for them.
type Billed struct {
	Input      int `json:"input"` // without the cached
	CacheWrite int `json:"cacheWrite"`
	CacheRead  int `json:"cacheRead"`
	Output     int `json:"output"`
}

func billedOf(u *adapters.Usage) Billed { return Billed{u.Input, u.CacheWrite, u.CacheRead, u.Output} }

// Sent returns all but the output.
func (b Billed) Sent() int { return b.Input + b.CacheWrite + b.CacheRead }

// Total returns the tokens of all kinds.
func (b Billed) Total() int { return b.Sent() + b.Output }

func (b *Billed) add(c Billed) {
	*b = Billed{b.Input + c.Input, b.CacheWrite + c.CacheWrite, b.CacheRead + c.CacheRead, b.Output + c.Output}
}

// Sent divides Billed.Sent by what the tokens were. Each counts every time that it was sent.
type Sent struct {
	Startup      int `json:"startup"` // the system prompt, tools, instruction files and listed skills
	ToolResults  int `json:"toolResults"`
	CallInputs   int `json:"callInputs"`
	Words        int `json:"words"` // the user's and the model's, and the host's summaries
	LoadedSkills int `json:"loadedSkills"`
	// Other is what the logs do not show as text: thinking, images, the host's
	// reminders, and the requests of sub-agents that have no log of their own.
	Other int `json:"other"`
}

// A HostUse is one host's share.
type HostUse struct {
	Name     string `json:"name"`
	Title    string `json:"title"`
	Sessions int    `json:"sessions"`
	Billed   Billed `json:"billed"`
}

// A ModelUse is one model's share, and its ratio as measured in all the logs.
type ModelUse struct {
	Name     string   `json:"name"`
	Requests int      `json:"requests"`
	Billed   Billed   `json:"billed"`
	Ratio    *float64 `json:"ratio"` // nil if there are too few samples
	Samples  int      `json:"samples"`
}

// A ToolUse is one tool's share of Sent.
type ToolUse struct {
	Name    string `json:"name"`
	Results int    `json:"results"`
	Inputs  int    `json:"inputs"`
}

// LongSessions shows how much compacting early could bear on.
type LongSessions struct {
	Threshold int `json:"threshold"`
	Sessions  int `json:"sessions"` // that grew past it
	Beyond    int `json:"beyond"`   // the tokens by which requests exceeded it, added up
}

// ErrNoLogs comes with the report on paths of which none holds a session.
var ErrNoLogs = errors.New("no session's log could be read there")

// Read reports on the logs of a source. With whatIf it also replays the long sessions, which takes longer.
func Read(ctx context.Context, source Source, query Query, whatIf bool) (*Report, error) {
	l, err := source.load(ctx)
	if err != nil {
		return nil, err
	}
	query.Threshold = cmp.Or(query.Threshold, EarlyThreshold)
	report := l.report(query)
	if whatIf {
		report.WhatIf, err = l.whatIf(ctx, source, query)
	}
	report.Problems = append([]Problem{}, l.problems...)
	if len(source.Paths) > 0 && len(l.digests) == 0 && source.Host == "" {
		err = ErrNoLogs
	}
	return report, err
}

// ParseSince reads a time as a span before now, such as 30d, or as a local date.
func ParseSince(text string, now time.Time) (time.Time, error) {
	const day, mostUnits = 24 * time.Hour, 10_000
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day} {
		digits, ok := strings.CutSuffix(text, suffix)
		if n, err := strconv.Atoi(digits); ok && err == nil && n > 0 && n <= mostUnits {
			return now.Add(-time.Duration(n) * unit), nil
		}
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if date, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return date, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a span such as 12h, 30d or 4w, nor a date such as 2026-03-09", text)
}
