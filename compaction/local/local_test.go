package local_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

// scoreOfFirst scores a history of shell commands. One that ends in "!" failed, and one that starts with "#" is the user's words.
func scoreOfFirst(t *testing.T, commands string) compaction.Score {
	t.Helper()
	history := &compaction.History{}
	for command := range strings.SplitSeq(commands, ", ") {
		if words, ok := strings.CutPrefix(command, "#"); ok {
			history.Messages = append(history.Messages, &compaction.Message{Parts: []*compaction.Part{compaction.Text(words)}})
			continue
		}
		id := fmt.Sprint("t", len(history.Pairs)+1)
		result := compaction.ToolResult(id, "")
		command, result.IsError = strings.CutSuffix(command, "!")
		spacing := strings.Repeat("\r\n", len(history.Pairs)) // the same call, however its JSON is laid out
		call := compaction.ToolCall(id, "Bash", json.RawMessage(fmt.Sprintf(`{%s"command":%q}`, spacing, command)))
		history.Pairs = append(history.Pairs, &compaction.Pair{ID: id, Call: call, Result: result, Activity: activity.Of(call.Name, call.Input)})
	}
	for i, pair := range history.Pairs {
		pair.Age = len(history.Pairs) - 1 - i
	}
	scores, err := local.Scorer{}.Score(t.Context(), history)
	if err != nil {
		t.Fatal(err)
	}
	return scores.ByID["t1"]
}

func TestRanking(t *testing.T) {
	for why, test := range map[string]struct{ more, less string }{
		"age":                     {"cat a.go, ls", "cat a.go, ls, ls"},
		"a read over a command":   {"cat a.go", "make"},
		"a rewritten file":        {"cat a.go, cat > b.go", "cat a.go, cat > a.go"},
		"a file of the same name": {"cat x/a.go, cat > y/a.go", "cat x/a.go, cat > /src/x/a.go"},
		"a rewrite that failed":   {"cat a.go, cat > a.go!", "cat a.go, cat > a.go"},
		"a file read again":       {"cat a.go, sed -n 1p a.go", "cat a.go, nl src/a.go"},
		"a repeated command":      {"make, make test", "make, make"},
		"an open failure":         {"make!, ls", "make, ls"},
		"a failure tried again":   {"make!, ls", "make!, make"},
		"a file that is named":    {"cat a.go, #Look at src/a.go.", "cat a.go, #Look at data.go."},
		"what had to be recalled": {"tokenstamp recall 1", "cat a.go"},
	} {
		if more, less := scoreOfFirst(t, test.more).Result, scoreOfFirst(t, test.less).Result; more <= less {
			t.Errorf("%s: %q scores %v, and %q scores %v", why, test.more, more, test.less, less)
		}
	}
}

func TestAbandonedChangesAreNotNeeded(t *testing.T) {
	usual := scoreOfFirst(t, "cat > a.go, ls, ls").Call
	for commands, isAbandoned := range map[string]bool{
		"cat > a.go, git stash, ls":                      true,
		"cat > a.go, git stash push -m try b.go, ls":     false,
		"cat > a.go, git stash, git stash pop":           false,
		"cat > a.go, git stash; make; git stash pop, ls": false,
		"cat > a.go, git stash list, ls":                 false,
		"cat > a.go, git checkout -- ./a.go, ls":         true,
		"cat > a.go, git checkout main, ls":              false,
		"cat > a.go, git restore --staged a.go, ls":      false,
		"cat > a.go, git reset --hard, git commit":       true,
		"cat > a.go, git reset --hard!, ls":              false,
		"cat > a.go, git commit, git reset --hard":       false,
		"cat > scr/a.go!, cat > src/a.go, ls":            true,
		"cat > a.go!, cat > b.go, ls":                    false,
	} {
		if need := scoreOfFirst(t, commands).Call; need < usual/10 != isAbandoned {
			t.Errorf("%q: the first call scores %v, and usually %v", commands, need, usual)
		}
	}
}
