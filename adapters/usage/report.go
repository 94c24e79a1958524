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
	// ReplayAll has a what-if compact every long session for real, however many there are.
	ReplayAll bool
}

// A Report is what "tokenstamp usage" shows. Its tokens are the models' own.
type Report struct {
	// Headline is the answer in one sentence, and Advice what to do next, the largest saving first.
	Headline string   `json:"headline"`
	Advice   []Advice `json:"advice"`
	Saving   *Saving  `json:"saving"` // nil if no session had tokenstamp

	From     time.Time `json:"from,omitzero"` // the time of the first request
	To       time.Time `json:"to,omitzero"`
	Sessions int       `json:"sessions"` // a sub-agent belongs to its parent's
	Requests int       `json:"requests"`
	Billed   Billed    `json:"billed"`
	// OutputAtLeast says that some responses were logged before they ended, and no total makes that good.
	OutputAtLeast bool `json:"outputAtLeast"`
	Cost
	HasUnknownModel bool  `json:"hasUnknownModel"` // so that the dollars are a guess
	Days            []Day `json:"days"`
	Sent            Sent  `json:"sent"`
	Other           Other `json:"other"`

	Hosts       []HostUse  `json:"hosts"`
	Projects    []string   `json:"projects"`
	AllProjects []string   `json:"allProjects"` // of every log, whatever the query covers
	Models      []ModelUse `json:"models"`
	Tools       []ToolUse  `json:"tools"`
	Skills      []SkillUse `json:"skills"`
	// SessionsWithoutListing is how many logs do not show which skills were offered.
	SessionsWithoutListing int `json:"sessionsWithoutListing"`

	Long     LongSessions `json:"long"`
	WhatIf   []WhatIf     `json:"whatIf,omitempty"`
	Folders  []string     `json:"folders"` // the hosts' own that were searched
	Problems []Problem    `json:"problems"`

	logsLeftOut int     // that have requests, but none that the query covers
	rereading   float64 // what all that was sent would have cost from the cache, in dollars
}

// Billed is tokens as a provider charges for them.
type Billed = adapters.Billed

// A Cost is the price of some input, with each model's prices for its cache.
type Cost struct {
	Tokens  float64 `json:"cost"`    // in tokens at the plain price
	Dollars float64 `json:"dollars"` // at list prices. Shares go by this, since it weighs one model against another.
}

func (c *Cost) add(other Cost) {
	c.Tokens += other.Tokens
	c.Dollars += other.Dollars
}

// A Day is the input of a local date.
type Day struct {
	Day      string `json:"day"`
	Requests int    `json:"requests"`
	Cost
}

// Sent divides Billed.Sent by what the tokens were. Each counts every time that it was sent.
type Sent struct {
	Startup      int `json:"startup"` // the system prompt, tools, instruction files and listed skills
	ToolResults  int `json:"toolResults"`
	CallInputs   int `json:"callInputs"`
	Words        int `json:"words"` // the user's and the model's, and the host's summaries
	LoadedSkills int `json:"loadedSkills"`
	Other        int `json:"other"`
}

// Other divides Sent.Other, which the logs do not show as the text of a message.
type Other struct {
	Thinking  int `json:"thinking"`
	Reminders int `json:"reminders"` // that the host adds as a session goes on
	Images    int `json:"images"`    // and other attached files
	// Rest is the framing of messages, and requests with no log of their own, such as those for a summary.
	Rest int `json:"rest"`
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

// Read reports on the logs of a source. Its advice rests on the sizes of requests,
// and with whatIf on compacting the long sessions for real, which takes longer.
func Read(ctx context.Context, source Source, query Query, whatIf bool) (*Report, error) {
	l, err := source.load(ctx)
	if err != nil {
		return nil, err
	}
	query.Threshold = cmp.Or(query.Threshold, EarlyThreshold)
	report := l.report(query)
	if report.Saving, err = l.saving(ctx, query); err != nil {
		return nil, err
	}
	forecasts, err := l.whatIf(ctx, query, whatIf)
	if err != nil {
		return nil, err
	}
	if whatIf {
		report.WhatIf = forecasts
	}
	report.advise(forecasts, l.installed)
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
