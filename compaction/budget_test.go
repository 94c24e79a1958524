package compaction_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

// localSession is session for the local scorer.
func localSession(steps ...step) ([]*compaction.Message, compaction.Options) {
	messages, options := session(steps...)
	options.Scorer = local.Scorer{}
	return messages, options
}

func write(file string, lines int) step {
	return step{tool: "Write", input: `{"file_path":"src/` + file + `","content":` + strconv.Quote(log(file, lines)) + `}`, output: "Written."}
}

func read(file string, lines int) step {
	return step{tool: "Read", input: `{"file_path":"src/` + file + `"}`, output: log(file, lines)}
}

func fail(command string) step {
	return step{tool: "Bash", input: `{"command":"` + command + `"}`, output: "Exit code 2\n" + log(command, 30) + "a.go:1:2: undefined: van\n" + log("more", 30)}
}

func TestOldInputsMakeRoomForANewRead(t *testing.T) {
	steps := []step{fail("make test")}
	for i := range 30 {
		steps = append(steps, write(fmt.Sprint("old", i, ".go"), 40))
	}
	messages, options := localSession(append(steps, read("new.go", 100))...)
	options.Ceiling = 3000
	result := compact(t, messages, options)
	texts := outputs(result.Messages)
	if newest := texts[len(texts)-1]; strings.Count(newest, "new.go") < 50 || result.Stats.TokensAfter > 3000 {
		t.Errorf("%d tokens stay, and of the newest read:\n%s", result.Stats.TokensAfter, newest)
	}
	if got := actions(result); !strings.Contains(got, "call_dropped call_dropped") || !strings.Contains(got, "call_dropped kept") {
		t.Errorf("want the older writes gone and the newer kept, got %s", got)
	}
}

func TestHugeHistoryFillsItsBudgetWithTheNewest(t *testing.T) {
	var steps []step
	for i := range 300 {
		steps = append(steps, read(fmt.Sprint(i, ".go"), 200))
	}
	messages, options := localSession(steps...)
	options.Budget = 5000
	result := compact(t, messages, options)
	if s := result.Stats; s.TokensBefore < 600_000 || s.TokensAfter > 5000 || s.TokensAfter < 4500 {
		t.Errorf("%d of %d tokens stay", s.TokensAfter, s.TokensBefore)
	}
	if oldest, newest := result.Decisions[0], result.Decisions[299]; oldest.Action != compaction.DropCall || newest.Action == compaction.DropCall {
		t.Errorf("the oldest is %s, and the newest %s", oldest.Reason, newest.Reason)
	}
}

func TestFailureNeverLooksNeutral(t *testing.T) {
	for budget, want := range map[int]string{
		1:  "Exit code 2\n[cut from",
		50: "Exit code 2\n[…]\na.go:1:2: undefined: van\n[…]\n[cut from",
	} {
		messages, options := localSession(fail("make"))
		options.Budget, messages[1].Parts[0].Required = budget, true
		if got := outputs(compact(t, messages, options).Messages)[0]; !strings.HasPrefix(got, want) {
			t.Errorf("with a budget of %d:\n%s", budget, got)
		}
	}

	failed := fail("make")
	failed.score.Call = 1
	messages, options := session(failed)
	if got := outputs(compact(t, messages, options).Messages)[0]; !strings.Contains(got, "undefined: van") || len(got) > 500 {
		t.Errorf("when the threshold decides:\n%s", got)
	}
}

func TestSmallResultIsNotCut(t *testing.T) {
	messages, options := localSession(read("small.go", 5), read("large.go", 200))
	for _, options.Budget = range []int{0, 300, 120} {
		if got := compact(t, messages, options).Decisions[0]; got.ResultTokens < 50 || got.ResultTokens > 60 || got.Action == compaction.TruncateResult {
			t.Errorf("with a budget of %d: %+v", options.Budget, got)
		}
	}
}

func TestGuidanceStaysWholeUnderTheDefaultBudget(t *testing.T) {
	long := log("rule", 200)
	for _, test := range []struct {
		tool, input, output, want string
	}{
		{"AskUserQuestion", "{}", long, "kept"},
		{"request_user_input", "{}", long, "kept"},
		{"human_input", "{}", long, "kept"},
		{"get_task_result", "{}", long, "kept"},
		{"humanize_dates", "{}", long, "result_truncated"},
		{"TaskOutput", "{}", "<task_type>local_agent</task_type>\n" + long, "kept"},
		{"subagent_notification", "{}", long, "kept"},
		{"load_skill", "{}", long, "kept"},
		{"skill_view", "{}", long, "kept"},
		{"open_playbook", "{}", "<skill_content>\n" + long, "kept"},
		{"Read", `{"file_path":".claude/rules/tests.md"}`, long, "kept"},
		{"mcp__tokenstamp__recall", `{"id":"1"}`, long, "kept"},
		{"Bash", `{"command":"tokenstamp recall 1"}`, long, "kept"},
		{"TaskOutput", "{}", "<task_type>local_bash</task_type>\n" + long, "result_truncated"},
		{"mcp__notes__recall", "{}", long, "result_truncated"},
	} {
		messages, options := localSession(step{tool: test.tool, input: test.input, output: test.output}, read("a.go", 100))
		if got := actions(compact(t, messages, options)); got != test.want+" result_truncated" {
			t.Errorf("%s %s: got %s", test.tool, test.input, got)
		}
	}
}

func TestCrowdedBudgetKeepsInstructionsButNotEveryOldReport(t *testing.T) {
	steps := []step{{tool: "Skill", input: "{}", output: log("skill", 50)}, {tool: "Task", input: "{}", output: log("old report", 50)}}
	for i := range 60 {
		steps = append(steps, write(fmt.Sprint(i, ".go"), 20))
	}
	messages, options := localSession(append(steps, step{tool: "Task", input: "{}", output: log("new report", 50)}, read("a.go", 200))...)
	options.Ceiling = 4000
	texts := strings.Join(outputs(compact(t, messages, options).Messages), "")
	for topic, want := range map[string]bool{"skill": true, "old report": false, "new report": true} {
		if strings.Contains(texts, log(topic, 50)) != want {
			t.Errorf("want the %s whole: %v", topic, want)
		}
	}
}

func TestReportsLeaveRoomForTheFileThatIsBeingWorkedOn(t *testing.T) {
	report := func(topic string) step { return step{tool: "Task", input: "{}", output: log(topic, 100)} }
	messages, options := localSession(report("first"), report("second"), report("third"), read("a.go", 100))
	options.Budget = 2600
	texts := outputs(compact(t, messages, options).Messages)
	if texts[2] != log("third", 100) || strings.Count(texts[3], "a.go") < 30 {
		t.Errorf("want the newest report whole and much of the file, got:\n%s\n%s", texts[2], texts[3])
	}

	options.Budget = 0
	if got := actions(compact(t, messages, options)); got != "kept kept kept result_truncated" {
		t.Errorf("under the default budget: %s", got)
	}
}

func TestExtraTokensGoWithTheirCall(t *testing.T) {
	messages, options := localSession(read("a.go", 2), read("b.go", 2), read("c.go", 50))
	messages[3].Parts[0].ExtraTokens = 5000
	options.Budget = 1000
	result := compact(t, messages, options)
	if got := actions(result); got != "kept call_dropped kept" || result.Decisions[1].SavedTokens < 5000 {
		t.Errorf("got %s, %+v", got, result.Stats)
	}
}

func TestRecalledTextIsCutOnceItIsOld(t *testing.T) {
	steps := []step{{tool: "recall", input: `{"id":"1"}`, output: log("recalled", 400)}}
	for i := range 20 {
		steps = append(steps, read(fmt.Sprint(i, ".go"), 20))
	}
	messages, options := localSession(steps...)
	if got := compact(t, messages, options).Decisions[0].Action; got != compaction.TruncateResult {
		t.Errorf("got %s", got)
	}
}
