//go:build e2e

package mock

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// A ChatRequest is one call to the Chat Completions API.
type ChatRequest struct {
	Body string `json:"-"` // as it was sent

	Messages []json.RawMessage `json:"messages"`
	Tools    []json.RawMessage `json:"tools"`
}

// A ChatReply is the model's answer to a ChatRequest.
type ChatReply struct {
	Text         string
	Tool         string // the tool to call, if any
	Input        map[string]any
	PromptTokens int
	// CachedTokens and WrittenTokens are the parts of PromptTokens that were read from the cache and written to it.
	CachedTokens, WrittenTokens int
	// Refusal, if set, is the message of a 400 error that is sent instead.
	Refusal string
}

// NewChat starts a Chat Completions API that lasts as long as the test, and
// returns its base URL. It calls answer for one request at a time.
func NewChat(t *testing.T, answer func(ChatRequest) ChatReply) string {
	return serveOpenAI(t, "chat/completions", func(w http.ResponseWriter, _ http.Header, body []byte, number int) {
		request := ChatRequest{Body: string(body)}
		if err := json.Unmarshal(body, &request); err != nil {
			refuse(w, err.Error())
		} else if reply := answer(request); reply.Refusal != "" {
			refuse(w, reply.Refusal)
		} else {
			streamChat(w, number, reply)
		}
	})
}

func streamChat(w http.ResponseWriter, number int, reply ChatReply) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(choice, usage object) {
		choice["index"] = 0
		fmt.Fprintf(w, "data: %s\n\n", encode(object{
			"id": fmt.Sprintf("chat_%d", number), "object": "chat.completion.chunk", "model": "m",
			"choices": []object{choice}, "usage": usage,
		}))
	}

	delta, finish := object{"role": "assistant", "content": reply.Text}, "stop"
	if reply.Tool != "" {
		finish = "tool_calls"
		delta["tool_calls"] = []object{{
			"index": 0, "id": fmt.Sprintf("call_%d", number), "type": "function",
			"function": object{"name": reply.Tool, "arguments": encode(reply.Input)},
		}}
	}
	send(object{"delta": delta}, nil)
	send(object{"delta": object{}, "finish_reason": finish}, object{
		"prompt_tokens": reply.PromptTokens, "completion_tokens": 10, "total_tokens": reply.PromptTokens + 10,
		"prompt_tokens_details": object{"cached_tokens": reply.CachedTokens, "cache_write_tokens": reply.WrittenTokens},
	})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// A ResponsesRequest is one call to the Responses API.
type ResponsesRequest struct {
	Body string
	// IsCompaction says that Codex asks for a summary, not for the next step.
	IsCompaction bool
}

// A ResponsesReply is the model's answer to a ResponsesRequest.
type ResponsesReply struct {
	Items       []map[string]any
	InputTokens int
	// CachedTokens and WrittenTokens are the parts of InputTokens that were read from the cache and written to it.
	CachedTokens, WrittenTokens int
}

// NewResponses starts a Responses API that lasts as long as the test, and
// returns its base URL. It calls answer for one request at a time.
func NewResponses(t *testing.T, answer func(ResponsesRequest) ResponsesReply) string {
	return serveOpenAI(t, "responses", func(w http.ResponseWriter, header http.Header, body []byte, number int) {
		isCompaction := strings.Contains(header.Get("X-Codex-Turn-Metadata"), `"request_kind":"compaction"`)
		streamResponse(w, fmt.Sprint("resp_", number), answer(ResponsesRequest{string(body), isCompaction}))
	})
}

func streamResponse(w http.ResponseWriter, id string, reply ResponsesReply) {
	w.Header().Set("Content-Type", "text/event-stream")
	sendEvent(w, "response.created", object{"response": object{"id": id}})
	for _, item := range reply.Items {
		sendEvent(w, "response.output_item.done", object{"item": item})
	}
	usage := object{
		"input_tokens": reply.InputTokens, "output_tokens": 10, "total_tokens": reply.InputTokens + 10,
		"input_tokens_details": object{"cached_tokens": reply.CachedTokens, "cache_write_tokens": reply.WrittenTokens},
	}
	sendEvent(w, "response.completed", object{"response": object{"id": id, "usage": usage}})
}

func sendEvent(w io.Writer, event string, data object) {
	data["type"] = event
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, encode(data))
}

// serveOpenAI starts a server of one route that lasts as long as the test, and returns its base URL.
// It calls answer for one request at a time, with the request's number, counted from 1.
func serveOpenAI(t *testing.T, route string, answer func(w http.ResponseWriter, header http.Header, body []byte, number int)) string {
	var mu sync.Mutex // guards calls, and is held while answer runs
	calls := 0
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/"+route, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !json.Valid(body) {
			refuse(w, "the request is not JSON")
			return
		}
		mu.Lock()
		defer mu.Unlock()
		calls++
		answer(w, r.Header, body, calls)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}
