//go:build e2e

package mock

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// conversation returns a request with a mark on its system prompt and on the last of its messages.
func conversation(model, mark string, texts ...string) string {
	var messages []string
	for i, text := range texts {
		block := fmt.Sprintf(`{"type":"text","text":%q}`, text)
		if i == len(texts)-1 {
			block = fmt.Sprintf(`{"type":"text","text":%q,"cache_control":%s}`, text, mark)
		}
		messages = append(messages, `{"role":"user","content":[`+block+`]}`)
	}
	return fmt.Sprintf(`{"model":%q,"system":[{"type":"text","text":%q,"cache_control":%s}],"messages":[%s]}`,
		model, Prose(0, 1000), mark, strings.Join(messages, ","))
}

func TestCache(t *testing.T) {
	const short, hour = `{}`, `{"ttl":"1h"}`
	one, two, three := Prose(1, 500), Prose(2, 500), Prose(3, 500)
	size := func(texts ...string) int { return Billed(conversation("m", short, texts...)) }
	tests := map[string]struct {
		isOpenAI bool
		mark     string
		pause    time.Duration
		model    string
		next     []string
		read     int
	}{
		"a longer request":       {false, short, 4 * time.Minute, "m", []string{one, two, three}, size(one, two)},
		"a pause":                {false, short, 6 * time.Minute, "m", []string{one, two, three}, 0},
		"a pause within an hour": {false, hour, 59 * time.Minute, "m", []string{one, two, three}, size(one, two)},
		"another model":          {false, short, 0, "n", []string{one, two, three}, 0},
		"an edit":                {false, short, 0, "m", []string{one, three}, size()},
		"an edit at OpenAI":      {true, short, 0, "m", []string{one, three}, size(one)},
		"too many new blocks":    {false, short, 0, "m", append([]string{one, two}, strings.Fields(three)[:25]...), size()},
	}
	for name, tt := range tests {
		cache := newAnthropicCache(0.1)
		if tt.isOpenAI {
			cache = NewOpenAICache(0.1, 1.25, 30*time.Minute)
		}
		cache.Charge(conversation("m", tt.mark, one, two))
		cache.Pause(tt.pause)
		usage := cache.Charge(conversation(tt.model, tt.mark, tt.next...))
		if usage.CacheRead != tt.read || usage.Total() != size(tt.next...) || usage.Input != 0 {
			t.Errorf("%s: %+v, want %d of %d read and the rest written", name, usage, tt.read, size(tt.next...))
		}
	}
}

func TestAccount(t *testing.T) {
	cache := newAnthropicCache(0.5)
	body := conversation("m", `{"ttl":"1h"}`, "Start.")
	cache.Charge(body)
	cache.Charge(body)
	n := Billed(body)
	if want := (Account{Requests: 2, Read: n, Written: n, Cost: 2.5 * float64(n)}); cache.Account() != want {
		t.Errorf("the account is %+v, want %+v", cache.Account(), want)
	}
}

func TestUnseenThinkingIsBilled(t *testing.T) {
	signature := bindings{}.sign(binding{}, 900)
	body := fmt.Sprintf(`{"messages":[{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":%q}]}]}`, signature)
	if billed := Billed(body); billed != 900 {
		t.Errorf("%d tokens are billed, want 900", billed)
	}
}
