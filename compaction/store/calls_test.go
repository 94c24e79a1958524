package store

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

type madeCall struct {
	tool, input, result string
	failed              bool
}

// compactCalls removes all of some calls into a store, as a compaction does.
func compactCalls(t *testing.T, s *Store, calls ...madeCall) *compaction.Result {
	t.Helper()
	message := func(role compaction.Role, part *compaction.Part) *compaction.Message {
		return &compaction.Message{Role: role, Parts: []*compaction.Part{part}}
	}
	history := []*compaction.Message{message(compaction.RoleUser, compaction.Text("Mend the tax."))}
	for i, c := range calls {
		result := compaction.ToolResult(fmt.Sprint(i), c.result)
		result.IsError = c.failed
		history = append(history,
			message(compaction.RoleAssistant, compaction.ToolCall(fmt.Sprint(i), c.tool, json.RawMessage(c.input))),
			message(compaction.RoleUser, result))
	}
	options := compaction.DefaultOptions(local.Scorer{})
	options.Archive, options.Budget, options.PreserveRecent = s, 1, 1
	result, err := compaction.Compact(t.Context(), append(history, message(compaction.RoleAssistant, compaction.Text("Done."))), options)
	must(t, err)
	return result
}

func TestAQueryFindsTheCallThatAnswersIt(t *testing.T) {
	project := t.TempDir()
	s := New(t.TempDir(), Limits{}).For(Origin{Project: project, Session: "s"})
	source := func(rate string) string {
		return "    62\tpackage tax\n    63\tfunc Round(cents int) int {\n    64\t\treturn cents * " + rate + "\n" + numberedFrom("    %d\t// april express\n", 65, 120)
	}
	result := compactCalls(t, s,
		madeCall{tool: "Bash", input: `{"command":"gh issue view 63"}`, result: "Rounding is wrong"},
		madeCall{tool: "Bash", input: `{"command":"git status"}`, result: numbered("modified: old%d.go\n", 40)},
		madeCall{tool: "Read", input: `{"file_path":"tax.go","offset":62}`, result: source("7")},
		madeCall{tool: "Edit", input: `{"file_path":"tax.go","old_string":"* 7","new_string":"* 8"}`, result: "Updated."},
		madeCall{tool: "Read", input: `{"file_path":"tax.go","offset":62}`, result: source("8")},
		madeCall{tool: "Bash", input: `{"command":"grep -n 'func Round' *.go"}`, result: "tax.go:63:func Round(cents int) int {"},
		madeCall{tool: "Bash", input: `{"command":"npm test"}`, result: "Exit code 1\nwant 108, got 110", failed: true},
		madeCall{tool: "Bash", input: `{"command":"npm test"}`, result: "12 passed"},
		madeCall{tool: "Bash", input: `{"command":"git status"}`, result: "modified: tax.go"},
		madeCall{tool: "Bash", input: `{"command":"git add ` + numbered("part%d.go ", 40) + `&& git commit -F - <<< 'Round half up'"}`, result: "[main 1a2b3c4]"},
		madeCall{tool: "Bash", input: `{"command":"gh pr create --fill"}`, result: "https://example.com/shop/pull/7"},
	)
	firstHit := func(query string) string {
		answer, err := s.CallTool(fmt.Appendf(nil, `{"query":%q}`, query))
		must(t, err)
		return regexp.MustCompile(`\A.*\n(  .*\n)*`).FindString(answer)
	}
	for query, want := range map[string]string{
		"63":             `step 1,`,
		"git status":     `step 9,.*> modified: tax.go`,
		"func Round":     `step 5, 2.*\n  63: func Round`,
		"cents 7":        `step 3, the file has changed since`,
		"failing tests":  `step 7, failed.*> want 108, got 110`,
		"commit message": `step 10,.*Round half up.*> \[main 1a2b3c4\]`,
		"PR URL":         `step 11,.*> https://example.com/shop/pull/7`,
		"pr":             `step 11,`,
	} {
		if got := firstHit(query); !regexp.MustCompile("(?s)" + want).MatchString(got) {
			t.Errorf("%s: got %q, want %s", query, got, want)
		}
	}

	file := filepath.Join(project, "tax.go")
	must(t, os.WriteFile(file, nil, 0o600))
	must(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Minute)))
	if got := firstHit("func Round"); !strings.Contains(got, "step 5, the file has changed since") {
		t.Errorf("after a change on disk: got %q", got)
	}

	if edit, err := s.Get(result.Decisions[3].CallRecallID); !strings.Contains(edit, "old_string: * 7\nnew_string: * 8") {
		t.Errorf("the removed edit is %q: %v", edit, err)
	}
	if files := result.Decisions[9].MoreFiles; !strings.Contains(fmt.Sprint(files), "part30.go") {
		t.Errorf("the long command has the files %q", files)
	}
}

func TestWhatACallDidOutweighsALaterMention(t *testing.T) {
	for query, calls := range map[string][]madeCall{ // the first answers it
		"memory note": {
			{tool: "Write", input: `{"file_path":"home/memory/ports.md","content":"Staging is on 5433."}`, result: "Created."},
			{tool: "Edit", input: `{"file_path":"a.go","old_string":"open(memory, 1)","new_string":"open(memory, 2)"}`, result: "Updated."},
		},
		"commit message": {
			{tool: "Bash", input: `{"command":"git commit -m 'Round half up'"}`, result: "[main 1a2b3c4] Round half up"},
			{tool: "Bash", input: `{"command":"git commit --amend --no-edit"}`, result: "[main 5d6e7f8] Round half up"},
		},
		"roundUp": {
			{tool: "Read", input: `{"file_path":"tax.ts"}`, result: numbered("let a%d = 1\n", 90) + "export function roundUp(cents) {"},
			{tool: "Read", input: `{"file_path":"cart.ts"}`, result: "return roundUp(a) + roundUp(b)"},
			{tool: "Bash", input: `{"command":"grep -rn roundUp ."}`, result: "tax.ts:91:export function roundUp(cents) {"},
		},
		"the parse function": {
			{tool: "Read", input: `{"file_path":"units.py"}`, result: numbered("a%d = 1\n", 90) + "def parse(text):"},
			{tool: "Read", input: `{"file_path":"cart.py"}`, result: "return parse(a) + parse(b)"},
		},
		"callers of roundUp": {
			{tool: "Grep", input: `{"pattern":"roundUp"}`, result: "cart.ts:3:return roundUp(a)"},
			{tool: "Read", input: `{"file_path":"tax.ts"}`, result: "export function roundUp(cents) {"},
		},
		"my change to tax.ts": {
			{tool: "Edit", input: `{"file_path":"tax.ts","old_string":"1","new_string":"2"}`, result: "Updated."},
			{tool: "Bash", input: `{"command":"wc -l tax.ts"}`, result: "91 tax.ts"},
		},
		"npm audit": {
			{tool: "Bash", input: `{"command":"npm audit"}`, result: "found 0 problems"},
			{tool: "Bash", input: `{"command":"git commit -F - <<'EOF'\nRun npm audit in CI\nEOF"}`, result: "[main 1a2b3c4]"},
		},
		"git status": {
			{tool: "Bash", input: `{"command":"git status"}`, result: "modified: tax.go"},
			{tool: "Bash", input: `{"command":"git stash; git status"}`, result: "The user doesn't want to proceed with this tool use.", failed: true},
		},
		"failed edit": {
			{tool: "Edit", input: `{"file_path":"a.go","old_string":"1","new_string":"2"}`, result: "No such string.", failed: true},
			{tool: "Bash", input: `{"command":"gh pr edit 7 --body 'The sync fails'"}`, result: "Done."},
		},
		"maxRows": {
			{tool: "Read", input: `{"file_path":"limits.go"}`, result: "1\tconst (\n2\t\tmaxRows  = 50\n3\t)"},
			{tool: "Read", input: `{"file_path":"cart.go"}`, result: "1\tif n > maxRows {\n2\t\tn = maxRows"},
		},
		"tax.Round": {
			{tool: "Read", input: `{"file_path":"tax/tax.go"}`, result: "func Round(cents int) int {"},
			{tool: "Read", input: `{"file_path":"cart.go"}`, result: "return tax.Round(a)"},
		},
		"roundUp call sites": {
			{tool: "Grep", input: `{"pattern":"roundUp"}`, result: "cart.ts:3:return roundUp(a)"},
			{tool: "Read", input: `{"file_path":"tax.ts"}`, result: "export function roundUp(cents) {"},
		},
		"the Pull Request": {
			{tool: "Bash", input: `{"command":"gh pr create --fill"}`, result: "https://example.com/shop/pull/7"},
			{tool: "Bash", input: `{"command":"git push"}`, result: "remote: Create a pull request for 'tax'"},
		},
		"timeout": {
			{tool: "Bash", input: `{"command":"git config timeout 5"}`, result: "done"},
			{tool: "Bash", input: `{"command":"npm ci","timeout":60000}`, result: "added 12 packages"},
		},
		"rounding review": {
			{tool: "TaskOutput", input: `{"task_id":"a1"}`, result: "# Review of the rounding\nIt is wrong for half a cent."},
			{tool: "TaskCreate", input: `{"subject":"Act on the review of the rounding"}`, result: "Task #1 created"},
			{tool: "Task", input: `{"description":"Second review of the rounding"}`, result: "Async agent launched"},
		},
		"the rounding task": {
			{tool: "TaskCreate", input: `{"subject":"Mend the rounding"}`, result: "Task #1 created"},
			{tool: "Bash", input: `{"command":"make"}`, result: "task rounding: up to date"},
		},
		"files in src/tax": {
			{tool: "Bash", input: `{"command":"ls shop/src/tax"}`, result: "rates.go"},
			{tool: "Read", input: `{"file_path":"shop/src/tax/rates.go"}`, result: "package tax"},
		},
		"rejected grep": {
			{tool: "Bash", input: `{"command":"grep -r limit .."}`, result: "The user said no.", failed: true},
			{tool: "Bash", input: `{"command":"grep rejectLarge a.go"}`, result: "func rejectLarge() {"},
		},
	} {
		s := New(t.TempDir(), Limits{}).For(Origin{Session: "s"})
		compactCalls(t, s, append(calls, madeCall{tool: "Bash", input: `{"command":"ls"}`, result: numbered("part%d.go\n", 40)})...)
		if steps, answer := stepsFound(t, s, query); !strings.HasPrefix(steps, "step 1") {
			t.Errorf("%s: got %s", query, answer)
		}
	}
}

func stepsFound(t *testing.T, s *Store, query string) (steps, answer string) {
	t.Helper()
	answer, err := s.CallTool(fmt.Appendf(nil, `{"query":%q}`, query))
	must(t, err)
	return strings.Join(regexp.MustCompile(`step \d+`).FindAllString(answer, -1), ", "), answer
}

func TestTheLastRunOfACommandComesFirst(t *testing.T) {
	s := New(t.TempDir(), Limits{}).For(Origin{Session: "s"})
	compactCalls(t, s,
		madeCall{tool: "Bash", input: `{"command":"git log main.. | head","description":"Show new commits"}`, result: "1a2b Round up"},
		madeCall{tool: "Bash", input: `{"command":"git log main.. 2>&1","description":"Commits that are new"}`, result: "3c4d Round half up"},
		madeCall{tool: "Bash", input: `{"command":"ls"}`, result: numbered("part%d.go\n", 40)},
	)
	for query, want := range map[string]string{"new commits": "step 2, step 1", "git log 1a2b": "step 1"} {
		if got, answer := stepsFound(t, s, query); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", query, answer)
		}
	}
}

func TestAFileNameListsFirstThePiecesThatAddMost(t *testing.T) {
	read := func(first, last int) madeCall {
		var lines strings.Builder
		for n := first; n <= last; n++ {
			fmt.Fprintf(&lines, "%d\t\tvar rate%[1]d = rates[%[1]d]\n", n)
		}
		return madeCall{tool: "Read", input: fmt.Sprintf(`{"file_path":"tax.go","offset":%d}`, first), result: lines.String()}
	}
	s := New(t.TempDir(), Limits{}).For(Origin{Session: "s"})
	compactCalls(t, s,
		read(200, 240), read(1, 100), read(2, 100), read(10, 70),
		madeCall{tool: "Edit", input: `{"file_path":"tax.go","old_string":"func Round() {\n\tvar a\n}","new_string":"func Round() {\n\tvar b\n}"}`, result: "Updated."},
		madeCall{tool: "Bash", input: `{"command":"ls"}`, result: numbered("part%d.go\n", 40)},
	)
	steps, answer := stepsFound(t, s, "tax.go")
	if steps != "step 3, step 1, step 5, step 2, step 4" || !regexp.MustCompile(`step 5.*\n  \d+: func Round\(\) \{\n  > Updated`).MatchString(answer) {
		t.Errorf("got %s", answer)
	}
}

func TestLookingInsideOneText(t *testing.T) {
	read := "<file>\n" + numberedFrom("   %d→line\n", 330, 336) + "   337→func Resolve() {\n   338→}\n</file>\n"
	long := "a\n" + strings.Repeat("x ", 5000) + `needle \u51b7\u85cf ` + strings.Repeat("y ", 5000) + "\n"
	for _, c := range []struct{ text, arguments, want string }{
		{read, `"lines":"337"`, `\A   337→func Resolve\(\) \{\n\z`},
		{read, `"lines":"1:2"`, `\A<file>\n   330→line\n\z`},
		{read, `"lines":"400"`, `there is no line 400: the text has lines 330 to 338`},
		{read, `"grep":"func"`, `\A   337→func`},
		{read, `"query":"the resolve function"`, `\A  337: func Resolve\(\) \{\n\[`},
		{read, `"query":"absent"`, `No line of that text matches`},
		{long, `"grep":"needle"`, `\A2:…[x ]{50,70}needle 冷藏 [y ]{100,150}…\n\z`},
		{long, `"grep":"冷藏"`, `needle 冷藏`},
	} {
		dir := t.TempDir()
		putFrom(t, dir, Origin{}, c.text)
		if got := call(dir, Origin{}, fmt.Sprintf(`{"id":%q,%s}`, compaction.RecallID(c.text), c.arguments)); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %.300q", c.arguments, got)
		}
	}
}
