package window

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A Model is what a model's name tells about its context and its bill.
type Model struct {
	Window Billed
	// Rate is what text costs once it has stayed through a compaction: the model's
	// tokens for the text itself, and about 15% more for the framing of each message.
	Rate   Rate
	Prices Prices
	// KeepsThinking says that earlier thinking stays in the context, and takes room.
	KeepsThinking bool
	// BindsThinking says that thinking is refused once anything before it has changed.
	BindsThinking bool
	// HasOldTokenizer is true for Claude before 4.7, which counts fewer tokens for the same text.
	HasOldTokenizer bool
	// IsKnown is false if the figures are the default, and not this model's own.
	IsKnown bool
}

// Prices are multiples of the price of one plain token of input.
type Prices struct {
	Read      float64 `json:"read"`
	Write     float64 `json:"write"`
	HourWrite float64 `json:"hourWrite"` // a write that the cache keeps for an hour
	Output    float64 `json:"output"`
	// A request of more than LongAbove tokens costs LongFactor times as much. Most models have no such surcharge.
	LongAbove  Billed  `json:"longAbove,omitzero"`
	LongFactor float64 `json:"longFactor,omitzero"`
	// Lifetime is how long the cache keeps an ordinary write after its last use.
	Lifetime time.Duration `json:"-"`
	// Dollars is the list price of a million plain tokens.
	Dollars float64 `json:"-"`
}

// ForLifetime returns the prices of a cache that keeps a write for so long.
func (p Prices) ForLifetime(lifetime time.Duration) Prices {
	p.Lifetime = lifetime
	if lifetime >= time.Hour {
		p.Write = p.HourWrite
	}
	return p
}

// An Input is the input of one request, by how it is billed.
type Input struct{ Plain, Read, Written, HourWritten Billed }

// Size returns the tokens of all kinds.
func (in Input) Size() Billed { return in.Plain + in.Read + in.Written + in.HourWritten }

// Cost returns the price of a request's input, in plain tokens.
func (p Prices) Cost(in Input) float64 {
	cost := float64(in.Plain) + p.Read*float64(in.Read) + p.Write*float64(in.Written) + p.HourWrite*float64(in.HourWritten)
	if p.LongAbove > 0 && in.Size() > p.LongAbove {
		cost *= p.LongFactor
	}
	return cost
}

// A release is a row of the table of models. It holds for its family from its version on, until a later row.
type release struct {
	family  string
	version int // 4.5 is 405
	window  Billed
	read    float64
	dollars float64
}

// releases are in the order of their versions. The figures are the makers' list prices of December 2026.
var releases = []release{
	{family: "haiku", window: 200_000, read: 0.1, dollars: 1},
	{family: "haiku", version: 505, window: 1_000_000, read: 0.1, dollars: 0.1},
	{family: "sonnet", window: 200_000, read: 0.1, dollars: 3},
	{family: "sonnet", version: 406, window: 1_000_000, read: 0.1, dollars: 3},
	{family: "sonnet", version: 500, window: 1_000_000, read: 0.1, dollars: 2},
	{family: "sonnet", version: 505, window: 1_000_000, read: 0.05, dollars: 2},
	{family: "opus", window: 200_000, read: 0.1, dollars: 15},
	{family: "opus", version: 405, window: 200_000, read: 0.1, dollars: 5},
	{family: "opus", version: 406, window: 1_000_000, read: 0.1, dollars: 5},
	{family: "opus", version: 505, window: 1_000_000, read: 0.05, dollars: 4},
	{family: "fable", window: 1_000_000, read: 0.1, dollars: 10},
	{family: "fable", version: 501, window: 1_000_000, read: 0.025, dollars: 10},
	{family: "fable", version: 502, window: 1_000_000, read: 0.025, dollars: 8},
	{family: "gpt", window: 272_000, read: 0.1, dollars: 1.75},
	{family: "gpt", version: 504, window: 272_000, read: 0.1, dollars: 2.5},
	{family: "gpt", version: 505, window: 272_000, read: 0.1, dollars: 5},
	{family: "gpt", version: 600, window: 272_000, read: 0.1, dollars: 2},
	{family: "gpt", version: 601, window: 272_000, read: 0.05, dollars: 2},
	{family: "astra", window: 272_000, read: 0.1, dollars: 10},
	{family: "astra", version: 602, window: 272_000, read: 0.05, dollars: 8},
}

// The rates of the tokenizers, framing included.
const (
	newClaudeRate Rate = 1.85 // from 4.7 on
	oldClaudeRate Rate = 1.4
	gptRate       Rate = 1.15
)

// unknownModel errs on the side of doing no harm: its text is dear, and its cache is taken for warm for an hour.
var unknownModel = Model{
	Window: 200_000,
	Rate:   newClaudeRate,
	Prices: Prices{Read: 0.1, Write: 1.25, HourWrite: 2, Output: 5, Lifetime: time.Hour, Dollars: 3},
}

var (
	claudeWords = []string{"claude", "opus", "sonnet", "haiku", "fable", "mythos"}
	// otherMakers begin the names of models that are not Claude, though some are served through its API.
	otherMakers = []string{"deepseek", "gemini", "gemma", "glm", "gpt", "grok", "kimi", "llama", "minimax", "mistral", "nova", "qwen"}
)

// ModelNamed reads a name as any provider spells it, such as us.anthropic.claude-opus-4-5-20251101-v1:0
// or anthropic/claude-3.7-sonnet. A name that it does not know may be an alias for a new Claude model.
func ModelNamed(name string) Model {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if start := slices.IndexFunc(words, func(word string) bool { return slices.Contains(claudeWords, word) }); start >= 0 {
		return claudeModel(words[start:])
	}
	if start := slices.Index(words, "gpt"); start >= 0 && !slices.Contains(words, "oss") {
		return gptModel(words[start:])
	}
	m := unknownModel
	m.KeepsThinking = !slices.ContainsFunc(words, isOtherMaker)
	m.BindsThinking = m.KeepsThinking && len(words) > 0
	return m
}

func claudeModel(words []string) Model {
	version := versionIn(words)
	if version == 0 {
		version = newest // as in "opus"
	}
	m := fromTable(words, version)
	m.Prices.Lifetime = 5 * time.Minute
	if version < 407 {
		m.Rate, m.HasOldTokenizer = oldClaudeRate, true
	}
	if slices.Contains(words, "haiku") && version >= 505 {
		m.Prices.LongAbove, m.Prices.LongFactor = 100_000, 5
	}
	m.KeepsThinking = version >= 406 || version == 405 && slices.Contains(words, "opus")
	m.BindsThinking = version >= 501
	return m
}

func gptModel(words []string) Model {
	version := versionIn(words)
	m := fromTable(words, version)
	m.Rate = gptRate
	m.Prices.Lifetime = 30 * time.Minute
	if version < 506 {
		m.Prices.Write = 1
	}
	m.Prices.HourWrite = m.Prices.Write
	if version >= 504 {
		m.Prices.LongAbove, m.Prices.LongFactor = 272_000, 2
	}
	return m
}

// newest is a version past all that there are.
const newest = 9999

// fromTable takes the last row that fits.
func fromTable(words []string, version int) Model {
	m := unknownModel
	for _, r := range releases {
		if slices.Contains(words, r.family) && version >= r.version {
			m.Window, m.Prices.Read, m.Prices.Dollars, m.IsKnown = r.window, r.read, r.dollars, true
		}
	}
	return m
}

func isOtherMaker(word string) bool {
	return slices.ContainsFunc(otherMakers, func(maker string) bool { return strings.HasPrefix(word, maker) })
}

// versionIn returns the first short number and the one after it, 4.5 as 405. A date is too long to be either.
func versionIn(words []string) int {
	number := func(i int) (int, bool) {
		if i >= len(words) || len(words[i]) > 2 {
			return 0, false
		}
		n, err := strconv.Atoi(words[i])
		return n, err == nil
	}
	for i := range words {
		if major, ok := number(i); ok {
			minor, _ := number(i + 1)
			return 100*major + minor
		}
	}
	return 0
}

// RateFor returns the rate of what stays, given the host's count of a history and ours.
//
// The bill for a whole history overstates it: about 40% of that is thinking and reminders that
// we never see, and those leave with the compaction. So the bill can only lower the model's rate.
// It never goes under 1, since a host that has no bill to go by guesses low.
func (m Model) RateFor(hosts Billed, ours int) Rate {
	if hosts <= 0 {
		return m.Rate
	}
	return min(max(Rate(hosts)/Rate(max(ours, 1)), 1), m.Rate)
}
