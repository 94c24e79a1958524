package adapters_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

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
