package compaction_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

func testRun() []*compaction.Message {
	output := strings.Repeat("ok  \texample.com/shop/cart\n", 200) + "FAIL: TestRoundsHalfUp\n"
	return []*compaction.Message{
		{Role: compaction.RoleUser, Parts: []*compaction.Part{compaction.Text("Run the tests.")}},
		{Role: compaction.RoleAssistant, Parts: []*compaction.Part{
			compaction.ToolCall("c1", "Bash", json.RawMessage(`{"command":"go test ./..."}`)),
		}},
		{Role: compaction.RoleTool, Parts: []*compaction.Part{compaction.ToolResult("c1", output)}},
	}
}

func ExampleCompact() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	options := compaction.DefaultOptions(local.Scorer{})
	options.Archive = store.New(dir, store.DefaultLimits())
	options.PreserveRecent = 0
	result, err := compaction.Compact(context.Background(), testRun(), options)
	if err != nil {
		panic(err)
	}
	lines := strings.Split(result.Messages[2].Parts[0].OutputText(), "\n")
	fmt.Println(strings.Join(lines[len(lines)-2:], "\n"))

	original, err := options.Archive.Get(result.Decisions[0].RecallID)
	fmt.Println(len(original), "bytes recalled", err)
	// Output:
	// FAIL: TestRoundsHalfUp
	// [cut from 201 lines: tokenstamp recall 239537335119658]
	// 5423 bytes recalled <nil>
}

// keepFailures needs only the results that report a failure.
type keepFailures struct{}

func (keepFailures) Name() string { return "keep-failures" }

func (keepFailures) Score(_ context.Context, history *compaction.History) (*compaction.Scores, error) {
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}}
	for _, pair := range history.Pairs {
		score := compaction.Score{Call: 1}
		if strings.Contains(pair.Text, "FAIL") {
			score.Result = 1
		}
		scores.ByID[pair.ID] = score
	}
	return scores, nil
}

func ExampleScorer() {
	options := compaction.DefaultOptions(keepFailures{})
	options.PreserveRecent = 0
	result, err := compaction.Compact(context.Background(), testRun(), options)
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Stats.Scorer, result.Decisions[0].Action)
	// Output: keep-failures keep
}
