package opencode

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// readWindow ends where OpenCode would compact again. Its scale compares what
// the provider billed for the last reply with our count of what led up to that.
func readWindow(event map[string]gjson.Result, sent []*compaction.Message) window.Window {
	prompt := &compaction.Message{Parts: []*compaction.Part{compaction.Text(event["tools"].Raw)}}
	for _, part := range rawjson.Elements(event["system"]) {
		prompt.Parts = append(prompt.Parts, compaction.Text(part.Get("text").Str))
	}
	fixed := compaction.Tokens(prompt)

	if id := event["lastReplyID"].Str; id != "" {
		if last := slices.IndexFunc(sent, func(m *compaction.Message) bool { return m.ID == id }); last >= 0 {
			sent = sent[:last]
		}
	}
	usage := event["tokens"]
	billed := usage.Get("input").Int() + usage.Get("cache.read").Int() + usage.Get("cache.write").Int()
	rate := window.ModelNamed(event["model"].Get("id").Str).RateFor(window.Billed(billed), fixed+compaction.Tokens(sent...))
	w := window.Window{Size: window.Billed(threshold(inputLimit(event["limit"]))), Rate: rate}
	return w.With(fixed)
}

// inputLimit returns the lower of a model's two limits, either of which may be missing.
func inputLimit(limit gjson.Result) int {
	input, context := int(limit.Get("input").Int()), int(limit.Get("context").Int())
	return min(cmp.Or(input, context), cmp.Or(context, input))
}

// threshold returns the size at which OpenCode compacts by default: with 15% of
// the window left, and with 16,000 tokens if the window is at least twice that.
func threshold(window int) int {
	const leastBuffer = 16_000
	buffer := window * 15 / 100
	if window >= 2*leastBuffer {
		buffer = max(buffer, leastBuffer)
	}
	return window - buffer
}

// tailTokens estimates OpenCode's copy of the newest turns, which ends its own summary.
// It takes whole turns as far as they fit, but never the first, and shortens their results.
func tailTokens(messages []*compaction.Message) int {
	const maxTail, maxResult = 15_000, 400
	tail, size := 0, 0
	for i, m := range slices.Backward(messages) {
		tokens := compaction.Tokens(m)
		if m.Role == compaction.RoleTool {
			tokens = min(tokens, maxResult)
		}
		if size += tokens; size > maxTail || i == 0 {
			break
		}
		if m.Role == compaction.RoleUser {
			tail = size
		}
	}
	return tail
}
