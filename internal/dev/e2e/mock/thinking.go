//go:build e2e

package mock

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"strings"

	"github.com/tidwall/gjson"
)

// Current Claude models bind a thinking block to what came before it: the system prompt, the
// tools and every earlier message. Thinking may be removed from the start or from the end of
// a history, but not from the middle.

// BoundThinking is reasoning that the server signs, and refuses once it is stale.
func BoundThinking(text string) Block {
	block := Thinking(text, "")
	block.isBound = true
	return block
}

// UnseenThinking is BoundThinking as current models give it: it shows no text, and is billed as so many tokens.
func UnseenThinking(billed int) Block {
	block := BoundThinking("")
	block.unseenTokens = billed
	return block
}

// A binding is what a thinking block was written after.
type binding struct {
	prefix   string // a digest of the conversation, without its thinking
	previous string // the signature of the thinking before it, if any
}

// bindings holds the thinking that a server has signed, by signature.
type bindings map[string]binding

// sign returns the signature for a block that is written at a point.
func (b bindings) sign(at binding, unseenTokens int) string {
	const base64Ratio = 0.75
	padded := fmt.Appendf(nil, "%-*d", int(base64Ratio*signatureBytes*float64(unseenTokens)), len(b))
	signature := base64.StdEncoding.EncodeToString(padded)
	b[signature] = at
	return signature
}

// check returns the point at which a request ends, or the error for its first stale block.
func (b bindings) check(body string) (binding, error) {
	digest := sha256.New()
	addBlocks(digest, gjson.Get(body, "system"))
	addBlocks(digest, gjson.Get(body, "tools"))
	at := binding{prefix: string(digest.Sum(nil))}
	for i, message := range gjson.Get(body, "messages").Array() {
		for j, block := range message.Get("content").Array() {
			signature := block.Get("signature").Str
			signed, isBound := b[signature]
			if !isBound {
				continue
			}
			if signed.prefix != at.prefix || at.previous != "" && signed.previous != at.previous {
				return at, fmt.Errorf("messages.%d.content.%d: Invalid `signature` in `thinking` block. The block is bound to a different conversation", i, j)
			}
			at.previous = signature
		}
		fmt.Fprintln(digest, message.Get("role").Str)
		addBlocks(digest, message.Get("content"))
		at.prefix = string(digest.Sum(nil))
	}
	return at, nil
}

// billingHeader opens a block that Claude Code changes from request to request, and that the provider takes out.
const billingHeader = "x-anthropic-billing-header"

// addBlocks adds content to a digest, without its thinking.
func addBlocks(digest hash.Hash, content gjson.Result) {
	for _, block := range content.Array() {
		if block.Get("type").Str != "thinking" && !strings.HasPrefix(block.Get("text").Str, billingHeader) {
			fmt.Fprintln(digest, measure(block).digest)
		}
	}
}

// canonical spells a block so that a string and a block of text are the same, and moving a cache mark is no edit.
func canonical(block gjson.Result) string {
	switch {
	case block.Type == gjson.String:
		return block.Str
	case block.Get("type").Str == "text":
		return block.Get("text").Str
	}
	members, _ := block.Value().(object)
	delete(members, "cache_control")
	return encode(members)
}
