package adapters_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/jev"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// shrink is the function of docs/library.md.
func shrink(ctx context.Context, body []byte, archive *store.Store) ([]byte, error) {
	transcript, err := adapters.Decode(body, "auto")
	if err != nil {
		return nil, err
	}
	options := compaction.DefaultOptions(local.Scorer{})
	options.Trigger = 60_000
	options.Archive = archive
	result, err := compaction.Compact(ctx, transcript.Messages, options)
	if err != nil {
		return nil, err
	}
	return transcript.Native(result)
}

// statement returns a request whose history has passed the trigger, with one line that is a customer's own.
func statement(line string) []byte {
	return []byte(`[{"role": "user", "content": "Hello."},
		{"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "statement", "input": {}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "` + line + strings.Repeat(`\na payment went out`, 20_000) + `"}]}` +
		strings.Repeat(`, {"role": "assistant", "content": "More?"}, {"role": "user", "content": "Yes."}`, 3) + `]`)
}

// A server gives each conversation its own archive, so a search finds no other customer's results.
func Example_twoCustomers() {
	dataDir, err := os.MkdirTemp("", "data")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dataDir)
	shared := store.New(dataDir, store.DefaultLimits())
	ann, bob := shared.For(store.Origin{Session: "ann"}), shared.For(store.Origin{Session: "bob"})

	for archive, line := range map[*store.Store]string{ann: "account 4417 is overdrawn", bob: "account 9902 is overdrawn"} {
		if _, err := shrink(context.Background(), statement(line), archive); err != nil {
			panic(err)
		}
	}
	fmt.Println(store.ToolName, store.ToolDescription != "", json.Valid([]byte(store.ToolSchema)))
	found, err := bob.CallTool(json.RawMessage(`{"query": "overdrawn"}`))
	fmt.Println(strings.Contains(found, "account 9902"), strings.Contains(found, "account 4417"), err)
	// Output:
	// recall true true
	// true false <nil>
}

// A Client carries the questions to the real service.
var _ jev.Transport = &jev.Client{Key: "your key"}

// Decide stores nothing, so a caller can look at a compaction first.
func Example_decideFirst() {
	transcript, err := adapters.Decode(statement("Statement for May"), "anthropic")
	if err != nil {
		panic(err)
	}
	transcript.BindThinking(true)

	// In place of the real service, this transport fails, and so the fallback scores.
	transport := jev.TransportFunc(func(context.Context, jev.Request) (map[string]float64, error) {
		return nil, errors.New("offline")
	})
	var archive compaction.Archive // none, so what is cut is gone
	options := compaction.DefaultOptions(jev.New(transport))
	options.Fallback, options.Archive, options.Budget, options.KeepTools = local.Scorer{}, archive, 1000, "get_policy"
	result, err := compaction.Decide(context.Background(), transcript.Messages, options)
	if err != nil {
		panic(err)
	}

	output := transcript.Messages[2].Parts[0]
	fmt.Println("cut:", result.Replacement(output) != output, "followed by a mark:", result.MarkAfter(output) != nil)
	fmt.Println("notes:", len(transcript.Notes), len(result.Notes), transcript.CheckThinking(result))
	fmt.Println("stored:", result.Store())
	// Output:
	// cut: true followed by a mark: false
	// notes: 0 1 <nil>
	// stored: <nil>
}

// newestFirst only puts the results in an order.
type newestFirst struct{}

func (newestFirst) Name() string { return "newest-first" }

func (newestFirst) Score(_ context.Context, history *compaction.History) (*compaction.Scores, error) {
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}, Ranked: true}
	for i, pair := range history.Pairs {
		scores.ByID[pair.ID] = compaction.Score{Call: 1, Result: float64(i) / float64(len(history.Pairs))}
	}
	return scores, nil
}

// Ranked scores fill the default budget.
func Example_rankedScores() {
	transcript, err := adapters.Decode(statement("Statement for May"), "auto")
	if err != nil {
		panic(err)
	}
	var scorer compaction.Scorer = newestFirst{}
	result, err := compaction.Compact(context.Background(), transcript.Messages, compaction.DefaultOptions(scorer))
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Stats.Scorer, result.Decisions[0].Action)
	// Output: newest-first truncate_result
}

// A request body goes in, and a smaller one comes out, ready to send.
func ExampleTranscript_Native() {
	body := `{"model": "gpt-5", "messages": [
		{"role": "user", "content": "Does it build?"},
		{"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": {"name": "make", "arguments": "{}"}}]},
		{"role": "tool", "tool_call_id": "a", "content": "` + strings.Repeat(`compiling\n`, 1000) + `"},
		{"role": "assistant", "content": "It does."}
	]}`
	transcript, err := adapters.Decode([]byte(body), "auto")
	if err != nil {
		log.Fatal(err)
	}
	options := compaction.DefaultOptions(local.Scorer{})
	options.PreserveRecent = 1
	result, err := compaction.Compact(context.Background(), transcript.Messages, options)
	if err != nil {
		log.Fatal(err)
	}
	smaller, err := transcript.Native(result)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(transcript.Format, len(smaller) < len(body)/2)
	// Output: openai-chat true
}

// shellLog reads a terminal session: each command follows a prompt, and its output follows the command.
type shellLog struct{}

func (shellLog) Name() string { return "shell-log" }

func (shellLog) CanDecode(data []byte) bool { return bytes.HasPrefix(data, []byte("$ ")) }

func (shellLog) Decode(data []byte) (*adapters.Transcript, error) {
	transcript := &adapters.Transcript{}
	for i, entry := range strings.Split("\n"+string(data), "\n$ ")[1:] {
		command, output, _ := strings.Cut(entry, "\n")
		input, err := json.Marshal(map[string]string{"command": command})
		if err != nil {
			return nil, err
		}
		id := fmt.Sprint(i)
		transcript.Messages = append(transcript.Messages,
			&compaction.Message{Role: compaction.RoleAssistant, Parts: []*compaction.Part{compaction.ToolCall(id, "shell", input)}},
			&compaction.Message{Role: compaction.RoleTool, Parts: []*compaction.Part{compaction.ToolResult(id, output)}},
		)
	}
	return transcript, nil
}

// An adapter for another host takes part in detection, ahead of the built-in formats.
func ExampleAdapter() {
	transcript, err := adapters.Decode([]byte("$ ls\nMakefile\n$ make\nok"), "auto", shellLog{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(transcript.Format, len(transcript.Messages), transcript.Messages[1].Parts[0].OutputText())
	// Output: shell-log 4 Makefile
}
