package compaction_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

func onTrigger(trigger int) compaction.Options {
	options := compaction.DefaultOptions(local.Scorer{})
	options.Trigger, options.PreserveRecent, options.Archive = trigger, 2, memoryArchive{}
	return options
}

// exchangeOf returns a response of the model with one call, and its result.
func exchangeOf(turn, resultLines int, said ...*compaction.Part) []*compaction.Message {
	id := fmt.Sprint("call", turn)
	call := compaction.ToolCall(id, "Bash", json.RawMessage(fmt.Sprintf(`{"command":"make part%d"}`, turn)))
	return []*compaction.Message{
		message(compaction.RoleAssistant, append(said, call)...),
		message(compaction.RoleTool, compaction.ToolResult(id, log(id, resultLines))),
	}
}

// A loop calls the compaction before each request in both ways, and holds them to the same output.
type loop struct {
	t                failer
	fedBack, whole   []*compaction.Message
	options, another compaction.Options
	rewrites         int
}

func newLoop(t failer, options compaction.Options) *loop {
	first := message(compaction.RoleUser, compaction.Text("Mend the build."))
	l := &loop{t: t, fedBack: []*compaction.Message{first}, whole: []*compaction.Message{first}, options: options, another: options}
	if options.Archive != nil {
		l.another.Archive = memoryArchive{}
	}
	return l
}

// turn returns the results for the output fed back, and for the whole history.
func (l *loop) turn(messages []*compaction.Message) (fedBack, whole *compaction.Result) {
	l.t.Helper()
	input := slices.Concat(l.fedBack, messages)
	l.whole = append(l.whole, messages...)
	fedBack, whole = compact(l.t, input, l.options), compact(l.t, l.whole, l.another)
	if !reflect.DeepEqual(fedBack.Messages, whole.Messages) {
		l.t.Fatalf("the output fed back gives %q, but the whole history %q", outputs(fedBack.Messages), outputs(whole.Messages))
	}
	if l.fedBack = fedBack.Messages; !slices.Equal(input, l.fedBack) {
		l.rewrites++
		if fedBack.Stats.TokensBefore <= l.options.Trigger {
			l.t.Fatalf("%d tokens were compacted under the trigger", fedBack.Stats.TokensBefore)
		}
	}
	return fedBack, whole
}

func TestTriggerCompactsToTheBudgetAndThenStaysStill(t *testing.T) {
	l := newLoop(t, onTrigger(5000))
	for turn := range 60 {
		rewrites := l.rewrites
		result, _ := l.turn(exchangeOf(turn, 40))
		if after := result.Stats.TokensAfter; after > 5000 || l.rewrites > rewrites && (after > 3000 || after < 2500) {
			t.Fatalf("turn %d sends %d tokens", turn, after)
		}
	}
	// Each turn adds about 490 tokens, and a crossing takes 2,000.
	if l.rewrites < 9 || l.rewrites > 12 {
		t.Errorf("%d rewrites in 60 turns", l.rewrites)
	}
}

func TestTriggerGivesBothCallersTheSameRequests(t *testing.T) {
	rewrites := 0
	rapid.Check(t, func(t *rapid.T) {
		options := onTrigger(rapid.IntRange(300, 1500).Draw(t, "trigger"))
		options.Budget = options.Trigger * rapid.SampledFrom([]int{0, 20, 80}).Draw(t, "percent") / 100
		options.PreserveRecent = rapid.IntRange(0, 4).Draw(t, "recent")
		if rapid.Bool().Draw(t, "no archive") {
			options.Archive = nil
		}
		l := newLoop(t, options)
		var whole *compaction.Result
		for turn := range rapid.IntRange(1, 14).Draw(t, "turns") {
			said := compaction.Text(log("words", rapid.SampledFrom([]int{0, 1, 10}).Draw(t, "words")))
			_, whole = l.turn(exchangeOf(turn, rapid.SampledFrom([]int{30, 1, 80}).Draw(t, "lines"), said))
		}
		rewrites += l.rewrites
		checkReport(t, l.whole, whole, l.another)
	})
	if rewrites == 0 {
		t.Error("nothing crossed the trigger")
	}
}

// checkReport holds the report on several crossings to the input and the output themselves.
func checkReport(t failer, input []*compaction.Message, result *compaction.Result, options compaction.Options) {
	s, saved := result.Stats, 0
	for i, d := range result.Decisions {
		saved += d.SavedTokens
		original := input[2+2*i].Parts[0]
		now := result.Replacement(original)
		if (now == nil) != (d.Action == compaction.DropCall) || now == original && d.Action != compaction.Keep {
			t.Fatalf("%s is reported as %s", d.CallID, d.Action)
		}
		if options.Archive == nil || d.Action == compaction.Keep {
			continue
		}
		if text, err := options.Archive.Get(d.RecallID); err != nil || text != original.OutputText() {
			t.Fatalf("%s is stored as %.40q, %v", d.CallID, text, err)
		}
	}
	for _, mark := range marks(result.Messages) {
		saved -= compaction.Tokens(message(compaction.RoleTool, compaction.Text(mark)))
	}
	if s.TokensBefore != compaction.Tokens(input...) || s.TokensAfter != compaction.Tokens(result.Messages...) || saved != s.TokensBefore-s.TokensAfter {
		t.Fatalf("the decisions save %d, and the stats are %+v", saved, s)
	}
	if s.Pinned+s.Kept+s.ResultsTruncated+s.CallsDropped != s.Calls || s.MessagesAfter != len(result.Messages) {
		t.Fatalf("the stats are %+v", s)
	}
}

func TestWordsNearTheTriggerDoNotRewriteEveryTurn(t *testing.T) {
	l := newLoop(t, onTrigger(5000))
	l.turn(exchangeOf(0, 1, compaction.Text(log("words", 440))))
	for turn := 1; turn <= 40; turn++ {
		result, _ := l.turn(exchangeOf(turn, 15))
		if result.Stats.TokensAfter > 7500 {
			t.Fatalf("turn %d sends %d tokens", turn, result.Stats.TokensAfter)
		}
		if notes := strings.Join(result.Notes, "\n"); result.Stats.TokensBefore > 5000 && !strings.Contains(notes, "the trigger of 5,000 leaves little room") {
			t.Fatalf("turn %d has the notes %q", turn, notes)
		}
	}
	if l.rewrites == 0 || l.rewrites > 8 {
		t.Errorf("%d rewrites in 40 turns", l.rewrites)
	}
}

func TestAHugeResultIsCutAsSoonAsItIsOld(t *testing.T) {
	l := newLoop(t, onTrigger(5000))
	if result, _ := l.turn(exchangeOf(0, 1000)); result.Stats.TokensAfter < 10_000 {
		t.Fatal("the newest result was cut")
	}
	if result, _ := l.turn(exchangeOf(1, 1)); result.Stats.TokensAfter > 3000 {
		t.Errorf("%d tokens stay", result.Stats.TokensAfter)
	}
}

// countingArchive counts the calls of Put.
type countingArchive struct {
	memoryArchive
	puts *int
}

func (a countingArchive) Put(originals []compaction.Original) error {
	*a.puts++
	return a.memoryArchive.Put(originals)
}

func TestOnlyACrossingStores(t *testing.T) {
	l := newLoop(t, onTrigger(5000))
	var fedBack, whole int
	archive := memoryArchive{}
	l.options.Archive, l.another.Archive = countingArchive{memoryArchive{}, &fedBack}, countingArchive{archive, &whole}
	for turn := range 28 {
		l.turn(exchangeOf(turn, 40))
	}
	if l.rewrites == 0 || fedBack != l.rewrites || whole != l.rewrites {
		t.Errorf("%d rewrites stored %d and %d times", l.rewrites, fedBack, whole)
	}

	// The whole history still has what the archive has since lost.
	stored := maps.Clone(archive)
	clear(archive)
	if l.turn(exchangeOf(28, 1)); !maps.Equal(archive, stored) {
		t.Errorf("%d of %d texts are stored again", len(archive), len(stored))
	}
}

func TestTriggerAndBoundThinking(t *testing.T) {
	options := onTrigger(5000)
	whole := []*compaction.Message{message(compaction.RoleUser, compaction.Text("Mend the build."))}
	add := func(history []*compaction.Message, turn int) []*compaction.Message {
		thought := compaction.Opaque(json.RawMessage(`{"type":"thinking","thinking":"Think it over."}`))
		thought.Bound = true
		return slices.Concat(history, exchangeOf(turn, 40, thought))
	}
	endsInThought := func(messages []*compaction.Message) bool { return messages[len(messages)-2].Parts[0].Bound }
	for turn := 0; compaction.Tokens(whole...) <= options.Trigger; turn++ {
		whole = add(whole, turn)
	}
	crossed := compact(t, whole, options).Messages
	if endsInThought(crossed) {
		t.Fatal("thinking follows the edit")
	}
	if !endsInThought(compact(t, add(crossed, 99), options).Messages) {
		t.Error("an output that is fed back lost its new thinking")
	}
	result := compact(t, add(whole, 99), options)
	if endsInThought(result.Messages) || !reflect.DeepEqual(result.Messages[:len(crossed)], crossed) || result.Stats.TokensAfter != compaction.Tokens(result.Messages...) {
		t.Errorf("the whole history should get the same start, and no thinking after it: %q", result.Notes)
	}
}

func TestTriggerWaitsForAnUnansweredCall(t *testing.T) {
	messages, _ := session(run(log("a", 100), 0, 0), run("ok", 0, 0), run("ok", 0, 0))
	options := onTrigger(compaction.Tokens(messages[:5]...))
	if got := compact(t, messages[:6], options).Stats; got.TokensAfter != got.TokensBefore {
		t.Errorf("compacted before the result: %+v", got)
	}
	if got := compact(t, messages, options).Stats; got.ResultsTruncated != 1 {
		t.Errorf("not compacted after it: %+v", got)
	}
}

func TestBudgetMustBeUnderTheTrigger(t *testing.T) {
	options := onTrigger(5000)
	options.Budget = 5000
	if _, err := compaction.Compact(t.Context(), nil, options); err == nil {
		t.Error("no error")
	}
}
