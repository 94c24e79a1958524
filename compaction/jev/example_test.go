package jev_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/jev"
)

// Any function can carry the questions. For the real service, pass a Client.
func ExampleTransportFunc() {
	scorer := jev.New(jev.TransportFunc(func(context.Context, jev.Request) (map[string]float64, error) {
		return map[string]float64{"call_t1": 0.8, "result_t1": 0.1}, nil
	}))
	options := compaction.DefaultOptions(scorer)
	options.PreserveRecent = 0

	result, err := compaction.Compact(context.Background(), []*compaction.Message{
		{Role: compaction.RoleUser, Parts: []*compaction.Part{compaction.Text("Run the tests.")}},
		{Role: compaction.RoleAssistant, Parts: []*compaction.Part{compaction.ToolCall("a", "shell", []byte(`"make test"`))}},
		{Role: compaction.RoleTool, Parts: []*compaction.Part{compaction.ToolResult("a", strings.Repeat("ok\n", 500))}},
	}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Decisions[0].Action)
	// Output: truncate_result
}
