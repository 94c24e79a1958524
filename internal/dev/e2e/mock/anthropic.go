//go:build e2e

// Package mock stands in for the model APIs that agent hosts call.
package mock

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// A Request is one call to the Messages API.
type Request struct {
	Number int    `json:"-"` // counted from 1
	Body   string `json:"-"` // as it was sent

	Model    string            `json:"model"`
	Stream   bool              `json:"stream"`
	Messages []json.RawMessage `json:"messages"`
	Tools    []json.RawMessage `json:"tools"`
}

// A Reply is the model's answer to a request.
type Reply struct {
	Blocks []Block
	Usage  Usage
	// Refusal, if set, is the message of a 400 error that is sent instead.
	Refusal string
}

// Usage is what a reply says that it cost.
type Usage struct {
	Input         int `json:"input_tokens"`
	CacheCreation int `json:"cache_creation_input_tokens"`
	CacheRead     int `json:"cache_read_input_tokens"`
	Output        int `json:"output_tokens"`
	// Writes splits CacheCreation by how long it lasts.
	Writes struct {
		Minutes int `json:"ephemeral_5m_input_tokens"`
		Hour    int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation,omitzero"`
}

// Total returns all the input tokens, whether cached or not.
func (u Usage) Total() int { return u.Input + u.CacheCreation + u.CacheRead }

type object = map[string]any

// A Block is one piece of a reply, in the form in which it is streamed.
type Block struct {
	start        object
	deltas       []object
	isBound      bool // thinking that the server is to sign
	unseenTokens int
}

// Text is words for the user.
func Text(text string) Block {
	return Block{start: object{"type": "text", "text": ""}, deltas: []object{{"type": "text_delta", "text": text}}}
}

// Thinking is signed reasoning.
func Thinking(text, signature string) Block {
	return Block{
		start:  object{"type": "thinking", "thinking": "", "signature": ""},
		deltas: []object{{"type": "thinking_delta", "thinking": text}, {"type": "signature_delta", "signature": signature}},
	}
}

// ToolUse is a call to a tool. Its id must be unique in the conversation.
func ToolUse(id, name string, input map[string]any) Block {
	return Block{
		start:  object{"type": "tool_use", "id": id, "name": name, "input": object{}},
		deltas: []object{{"type": "input_json_delta", "partial_json": encode(input)}},
	}
}

// WebSearch is a call that the provider runs itself, and its result: one page with a title.
func WebSearch(id, title string) []Block {
	page := object{"type": "web_search_result", "url": "https://example.com/", "title": title, "encrypted_content": "b3BhcXVl"}
	return []Block{
		{
			start:  object{"type": "server_tool_use", "id": id, "name": "web_search", "input": object{}},
			deltas: []object{{"type": "input_json_delta", "partial_json": encode(object{"query": "the error"})}},
		},
		{start: object{"type": "web_search_tool_result", "tool_use_id": id, "content": []object{page}}},
	}
}

// Anthropic is a Messages API on the loopback interface.
type Anthropic struct {
	URL string

	answer   func(Request) Reply
	mu       sync.Mutex // guards what follows, and is held while answer runs
	requests []Request
	window   int    // 0 until Bill
	cache    *Cache // nil until BillWithCache
	signed   bindings
	refusals []string
}

// NewAnthropic starts a server that lasts as long as the test. It calls answer
// for one request at a time.
func NewAnthropic(t *testing.T, answer func(Request) Reply) *Anthropic {
	a := &Anthropic{answer: answer, signed: bindings{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", a.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	a.URL = server.URL
	return a
}

// Env returns the variables that point Claude Code at the server.
func (a *Anthropic) Env() []string {
	return []string{"ANTHROPIC_BASE_URL=" + a.URL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}

// Requests returns the calls so far, oldest first.
func (a *Anthropic) Requests() []Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Bill makes each reply report the Billed tokens of its request, whatever
// its Usage says, and has the server refuse a request that is over a window.
func (a *Anthropic) Bill(window int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.window = window
}

// BillWithCache is Bill with a prefix cache, which follows the requests' marks and keeps the account.
// Replies then report their true output too. The price of a read is a factor of the plain one.
func (a *Anthropic) BillWithCache(window int, readPrice float64) *Cache {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.window, a.cache = window, newAnthropicCache(readPrice)
	return a.cache
}

// Refusals returns the errors that the server has sent by the provider's rules. Answer never sees those requests.
func (a *Anthropic) Refusals() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.refusals)
}

// reply applies the provider's rules around answer.
func (a *Anthropic) reply(request Request) Reply {
	end, err := a.signed.check(request.Body)
	billed := 0
	if a.window > 0 {
		billed = Billed(request.Body)
	}
	if err == nil && billed > a.window {
		err = fmt.Errorf("prompt is too long: %d tokens > %d maximum", billed, a.window)
	}
	if err != nil {
		a.refusals = append(a.refusals, fmt.Sprintf("request %d: %v", request.Number, err))
		return Reply{Refusal: err.Error()}
	}

	reply := a.answer(request)
	for _, block := range reply.Blocks {
		if block.isBound {
			end.previous = a.signed.sign(end, block.unseenTokens)
			block.deltas[1]["signature"] = end.previous
		}
	}
	switch {
	case a.cache != nil && reply.Refusal == "":
		reply.Usage = a.cache.Charge(request.Body)
		for _, block := range reply.Blocks {
			reply.Usage.Output += measure(gjson.Parse(encode(block.whole()))).tokens
		}
	case a.window > 0:
		reply.Usage = Usage{Input: billed, Output: reply.Usage.Output}
	}
	return reply
}

func (a *Anthropic) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := Request{Body: string(body)}
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		refuse(w, err.Error())
		return
	}

	a.mu.Lock()
	request.Number = len(a.requests) + 1
	a.requests = append(a.requests, request)
	reply := a.reply(request)
	a.mu.Unlock()

	switch {
	case reply.Refusal != "":
		refuse(w, reply.Refusal)
	case request.Stream:
		stream(w, request, reply)
	default:
		answerWhole(w, request, reply)
	}
}

func refuse(w http.ResponseWriter, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "invalid_request_error", "message": message}}))
}

func stream(w http.ResponseWriter, request Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event string, data object) {
		data["type"] = event
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, encode(data))
	}

	opening := reply.Usage
	opening.Output = 1
	send("message_start", object{"message": emptyMessage(request, opening)})
	for i, block := range reply.Blocks {
		send("content_block_start", object{"index": i, "content_block": block.start})
		for _, delta := range block.deltas {
			send("content_block_delta", object{"index": i, "delta": delta})
		}
		send("content_block_stop", object{"index": i})
	}
	send("message_delta", object{"delta": object{"stop_reason": reply.stopReason()}, "usage": object{"output_tokens": reply.Usage.Output}})
	send("message_stop", object{})
}

func answerWhole(w http.ResponseWriter, request Request, reply Reply) {
	content := []object{}
	for _, block := range reply.Blocks {
		content = append(content, block.whole())
	}
	message := emptyMessage(request, reply.Usage)
	message["content"], message["stop_reason"] = content, reply.stopReason()
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encode(message))
}

func emptyMessage(request Request, usage Usage) object {
	return object{
		"id": fmt.Sprintf("msg_%d", request.Number), "type": "message", "role": "assistant",
		"model": request.Model, "content": []object{}, "stop_reason": nil, "usage": usage,
	}
}

func (r Reply) stopReason() string {
	if slices.ContainsFunc(r.Blocks, func(block Block) bool { return block.start["type"] == "tool_use" }) {
		return "tool_use"
	}
	return "end_turn"
}

// whole returns a block as a client has it after all its deltas.
func (b Block) whole() object {
	whole := maps.Clone(b.start)
	for _, delta := range b.deltas {
		if input, ok := delta["partial_json"].(string); ok {
			whole["input"] = json.RawMessage(input)
		} else {
			maps.Copy(whole, delta)
		}
	}
	whole["type"] = b.start["type"]
	return whole
}

func encode(value object) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // only a test's own values are encoded
	}
	return string(data)
}
