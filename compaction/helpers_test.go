package compaction_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// failer is what the helpers need of a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A step is one call of a made-up session, with its result and the scores that they are to get.
type step struct {
	tool, input, output string
	score               compaction.Score
}

func run(output string, call, result float64) step {
	return step{"Bash", `{"command":"make"}`, output, compaction.Score{Call: call, Result: result}}
}

// session returns a request, a message for each call and each result, and options that pin none of them.
func session(steps ...step) ([]*compaction.Message, compaction.Options) {
	messages := []*compaction.Message{message(compaction.RoleUser, compaction.Text("Mend the build."))}
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}}
	for i, s := range steps {
		id := fmt.Sprint("call", i+1)
		messages = append(messages,
			message(compaction.RoleAssistant, compaction.ToolCall(id, s.tool, json.RawMessage(s.input))),
			message(compaction.RoleTool, compaction.ToolResult(id, s.output)))
		scores.ByID[fmt.Sprint("t", i+1)] = s.score
	}
	options := compaction.DefaultOptions(fixedScorer{name: "fixed", scores: scores})
	options.PreserveRecent, options.Archive = 0, memoryArchive{}
	return messages, options
}

func message(role compaction.Role, parts ...*compaction.Part) *compaction.Message {
	return &compaction.Message{Role: role, Parts: parts}
}

// log returns lines that differ from each other, and from those of another topic.
func log(topic string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%s: finished part %d of the work\n", topic, i+1)
	}
	return text.String()
}

func compact(t failer, messages []*compaction.Message, options compaction.Options) *compaction.Result {
	t.Helper()
	result, err := compaction.Compact(context.Background(), messages, options)
	if err != nil {
		t.Fatalf("Compact: %v", err)
	}
	return result
}

func actions(result *compaction.Result) string {
	var names []string
	for _, d := range result.Decisions {
		names = append(names, d.Reason)
	}
	return strings.Join(names, " ")
}

// outputs returns the text of each result, in order.
func outputs(messages []*compaction.Message) []string {
	var texts []string
	for _, part := range partsOf(messages) {
		if part.Type == compaction.TypeToolResult {
			texts = append(texts, part.OutputText())
		}
	}
	return texts
}

// marks returns the texts that stand where calls stood, in order.
func marks(messages []*compaction.Message) []string {
	var texts []string
	for _, part := range partsOf(messages) {
		if compaction.IsMark(part.Text) {
			texts = append(texts, part.Text)
		}
	}
	return texts
}

func partsOf(messages []*compaction.Message) []*compaction.Part {
	var parts []*compaction.Part
	for _, m := range messages {
		parts = append(parts, m.Parts...)
	}
	return parts
}

// Callers find marks by these patterns, so a mark stays a whole line of this form.
var (
	cutMark     = regexp.MustCompile(`(?m)^\[cut from \d+ lines?: tokenstamp recall (\d{15})\]$`)
	removalMark = regexp.MustCompile(`(?m)^\[(\d+) earlier tool calls? removed: tokenstamp recall (\d{15})\]$`)
	gapLine     = regexp.MustCompile(`^\[…(?: to line \d+)?\]$`)
)

type fixedScorer struct {
	name   string
	scores *compaction.Scores
	err    error
}

func (s fixedScorer) Name() string { return s.name }

func (s fixedScorer) Score(context.Context, *compaction.History) (*compaction.Scores, error) {
	return s.scores, s.err
}

type memoryArchive map[string]string

func (a memoryArchive) Put(originals []compaction.Original) error {
	for _, o := range originals {
		a[o.ID] = o.Text
	}
	return nil
}

func (a memoryArchive) Get(id string) (string, error) {
	text, ok := a[id]
	if !ok {
		return "", errors.New("unknown id")
	}
	return text, nil
}
