package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const (
	loopTrigger = 60_000
	loopBudget  = 35_000
	longSession = 150_000 // tokens

	leastCachedShare = 0.94
	mostCost         = 0.7

	// sampleEvery is how often the caller without state is compared with the other. Each such call replays the session.
	sampleEvery = 25
)

// A bill adds up the requests of a loop.
type bill struct {
	requests, rewrites, overTrigger int
	sent, cached                    int

	last  []*compaction.Message
	sizes map[*compaction.Message]int
}

// send adds a request. What it shares with the start of the one before is cached.
func (b *bill) send(messages []*compaction.Message) {
	size, shared := 0, 0
	for i, m := range messages {
		if _, ok := b.sizes[m]; !ok {
			b.sizes[m] = compaction.Tokens(m)
		}
		size += b.sizes[m]
		if shared == i && i < len(b.last) && m == b.last[i] {
			shared, b.cached = i+1, b.cached+b.sizes[m]
		}
	}
	if shared < len(b.last) {
		b.rewrites++
	}
	if size > loopTrigger {
		b.overTrigger++
	}
	b.requests, b.sent, b.last = b.requests+1, b.sent+size, slices.Clone(messages)
}

func (b *bill) cachedShare() float64 { return float64(b.cached) / float64(b.sent) }

func (b *bill) cost(readPrice float64) float64 {
	prices := window.ModelNamed(todaysModel).Prices
	prices.Read = readPrice
	return prices.Cost(window.Input{Read: window.Billed(b.cached), Written: window.Billed(b.sent - b.cached)})
}

// measureLoop plays each long session as an agent's own loop that compacts before every request.
func measureLoop(w io.Writer, corpus []transcript) error {
	whole, triggered := &bill{sizes: map[*compaction.Message]int{}}, &bill{sizes: map[*compaction.Message]int{}}
	sessions := 0
	for _, t := range corpus {
		if compaction.Tokens(t.messages...) <= longSession {
			continue
		}
		sessions++
		whole.last, triggered.last = nil, nil
		if err := playLoop(t.messages, whole, triggered); err != nil {
			return err
		}
	}
	if sessions == 0 {
		fmt.Fprintf(w, "No session has over %s.\n", show.Plural(longSession, "token"))
		return nil
	}

	fmt.Fprintf(w, "%s in %s; trigger %s, budget %s\n\n", show.Plural(whole.requests, "request"),
		show.Plural(sessions, "session"), show.Comma(loopTrigger), show.Comma(loopBudget))
	fmt.Fprintln(w, "| Loop | Rewrites | Requests over the trigger | Mean request | Cached | Cost at a read price of 0.05 | 0.1 | 0.025 |\n|---|---:|---:|---:|---:|---:|---:|---:|")
	for i, b := range []*bill{whole, triggered} {
		fmt.Fprintf(w, "| %s | %d | %s | %s | %.1f%% | %.2f | %.2f | %.2f |\n", []string{"Not compacting", "`--trigger`"}[i],
			b.rewrites, show.Comma(b.overTrigger), show.Comma(b.sent/b.requests), 100*b.cachedShare(),
			b.cost(0.05)/whole.cost(0.05), b.cost(0.1)/whole.cost(0.1), b.cost(0.025)/whole.cost(0.025))
	}
	if triggered.cachedShare() < leastCachedShare || triggered.cost(0.05) > mostCost*whole.cost(0.05) {
		return fmt.Errorf("the loop misses its targets: at least %.0f%% cached, at a cost of at most %v", 100*leastCachedShare, mostCost)
	}
	return nil
}

// playLoop feeds each output back. It fails if a caller that passes the whole history would have sent something else.
func playLoop(messages []*compaction.Message, whole, triggered *bill) error {
	options := compaction.DefaultOptions(local.Scorer{})
	options.Trigger, options.Budget, options.Archive = loopTrigger, loopBudget, loopArchive{}
	var history []*compaction.Message
	for i, m := range messages {
		history = append(history, m)
		isAnswered := m.Role != compaction.RoleAssistant || m.Parts[0].Type == compaction.TypeToolResult
		if !isAnswered || i+1 == len(messages) || messages[i+1].Role != compaction.RoleAssistant {
			continue
		}
		result, err := compaction.Compact(context.Background(), history, options)
		if err != nil {
			return err
		}
		history = result.Messages
		whole.send(messages[:i+1])
		triggered.send(history)
		if whole.requests%sampleEvery != 0 {
			continue
		}
		fresh := options
		fresh.Archive = loopArchive{}
		if result, err = compaction.Compact(context.Background(), messages[:i+1], fresh); err != nil {
			return err
		}
		if !reflect.DeepEqual(result.Messages, history) {
			return fmt.Errorf("after message %d, the whole history gives another request than the output fed back", i+1)
		}
	}
	return nil
}

// A loopArchive keeps what is cut in memory.
type loopArchive map[string]string

func (a loopArchive) Put(originals []compaction.Original) error {
	for _, original := range originals {
		a[original.ID] = original.Text
	}
	return nil
}

func (a loopArchive) Get(id string) (string, error) {
	if text, ok := a[id]; ok {
		return text, nil
	}
	return "", errors.New("not stored")
}
