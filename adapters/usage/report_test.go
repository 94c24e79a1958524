package usage

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

func TestForksAndSubagentsCountOnce(t *testing.T) {
	parent := newLog("parent").lists("- tax: Rounds.").user("go").invokes("tax").says(1200)
	fork := parent.fork("a-fork").user("again").says(5000)
	// A fork may zero the figures of a copy.
	zeroed := parent.fork("a-fork-with-zeros").user("once more").says(7000)
	for i, line := range zeroed.lines {
		zeroed.lines[i] = strings.Replace(line, `"input_tokens":1100`, `"input_tokens":0`, 1)
	}
	agent := newLog("agent").user("look").says(300)
	for i, line := range agent.lines {
		agent.lines[i] = strings.Replace(line, `"sessionId":"agent"`, `"sessionId":"parent","isSidechain":true,"agentId":"a1"`, 1)
	}

	r := report(t, Query{}, parent, fork, zeroed, agent)
	if want := (Billed{Input: 1000 + 1100 + 1200 + 5000 + 7000 + 300, Output: 5}); r.Billed != want || r.Requests != 6 || r.Sessions != 3 {
		t.Errorf("got %+v in %d requests and %d sessions, want %+v in 6 and 3", r.Billed, r.Requests, r.Sessions, want)
	}
	checkSkills(t, r, "tax used 1 3")
}

func TestAParentThatEndedAtTheForkIsStillASession(t *testing.T) {
	parent := newLog("parent").user("go").says(1000)
	for _, name := range []string{"a-fork", "z-fork"} {
		if r := report(t, Query{}, parent, parent.fork(name).user("on").says(2000)); r.Sessions != 2 || r.Billed.Input != 3000 {
			t.Errorf("%s: got %+v in %d sessions", name, r.Billed, r.Sessions)
		}
	}
}

func TestACodexForkLeavesOutItsParentsRequests(t *testing.T) {
	parent := newRollout("parent").message("user", "<skill>\n<name>tax</name>\n</skill>").runs(1000, 0, "ls", "a")
	fork := newRollout("fork")
	fork.lines = append(fork.lines, parent.lines...)
	fork.add(object{"type": "event_msg", "payload": object{"type": "task_started"}}).message("user", "on").runs(1500, 1000, "ls", "b")

	own := Billed{Input: 500, CacheRead: 1000, Output: 10}
	if r := report(t, Query{}, fork); r.Billed != own || r.Skills[0].Uses != 0 {
		t.Errorf("alone: got %+v and %+v, want %+v", r.Billed, r.Skills, own)
	}
	r := report(t, Query{}, parent, fork)
	own.Input, own.Output = own.Input+1000, own.Output+10
	if r.Billed != own {
		t.Errorf("with its parent: got %+v, want %+v", r.Billed, own)
	}
	checkSkills(t, r, "tax used 1 0")
}

func TestEachTokenCountsEveryTimeThatItIsSent(t *testing.T) {
	// The start-up context has 5,000 tokens, and the input {} has one.
	l := newLog("s").user(words(10))
	l.calls(Billed{CacheWrite: 5010, Output: 1}, "Read", object{}, words(400))
	l.calls(Billed{CacheRead: 5010, CacheWrite: 401, Output: 1}, "Bash", object{}, words(200))
	l.says(5612 + 30) // with a reminder that the log does not show
	l.compacts("auto").says(5100)

	r := report(t, Query{}, l)
	if want := (Sent{Startup: 4 * 5000, Words: 3*10 + 100, ToolResults: 2*400 + 200, CallInputs: 2 + 1, Other: 30}); r.Sent != want {
		t.Errorf("got  %+v\nwant %+v", r.Sent, want)
	}
	if len(r.Tools) != 2 || r.Tools[0] != (ToolUse{"Read", 800, 2}) || r.Tools[1] != (ToolUse{"Bash", 200, 1}) {
		t.Errorf("got %+v", r.Tools)
	}
}

func TestOtherIsSplit(t *testing.T) {
	l := newLog("s").user(words(10))
	thinking := object{"id": "thought", "role": "assistant", "model": opus, "usage": object{"input_tokens": 5010, "output_tokens": 705},
		"content": []object{{"type": "thinking", "thinking": "", "signature": "c2ln"}, {"type": "text", "text": words(5)}}}
	l.claude("assistant", object{"message": thinking})
	l.claude("attachment", object{"attachment": object{"type": "task_reminder"}, "rendered": words(40)})
	l.user([]object{{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": "AAAA"}}})
	const reminder = 40 + 2 // with its quotes
	l.says(5010 + 705 + reminder + 1500 + 9)

	if got, want := report(t, Query{}, l).Other, (Other{Thinking: 700, Reminders: reminder, Images: 1500, Rest: 9}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestALargeLogIsEstimatedClosely(t *testing.T) {
	const calls = 60
	want := 0
	l := reads("s", calls, func(i int) (string, int) {
		text, count := source(i)
		want += (calls - 1 - i) * count * 3 / 2
		return text, count
	})
	r := report(t, Query{}, l)
	if math.Abs(float64(r.Sent.ToolResults)/float64(want)-1) > 0.02 || math.Abs(*r.Models[0].Ratio-1.5) > 0.1 {
		t.Errorf("got %d at a ratio of %v, want %d at 1.5", r.Sent.ToolResults, *r.Models[0].Ratio, want)
	}
}

func TestProjectsAreRepositories(t *testing.T) {
	shop := datadir.RealPath(t.TempDir())
	must(t, os.Mkdir(filepath.Join(shop, ".git"), 0o755))
	top, below, blog := newLog("top"), newLog("below"), newLog("blog")
	top.project, below.project, blog.project = shop, filepath.Join(shop, "src"), datadir.RealPath(t.TempDir())
	r := report(t, Query{Project: shop}, top.lists("- tax").user("go").says(9), below.user("go").says(9), blog.user("go").invokes("tax"))
	if !slices.Equal(r.Projects, []string{shop}) || len(r.AllProjects) != 2 {
		t.Errorf("got %q of %q", r.Projects, r.AllProjects)
	}
	checkSkills(t, r, "tax unused 0 1") // and not "never"
}

func TestInstructionFilesAreStartupContext(t *testing.T) {
	instructions := "# AGENTS.md instructions\n" + words(700)
	l := newRollout("s").message("developer", words(300)).message("user", instructions).message("user", words(10))
	l.message("assistant", words(5)).bills(2010, 0).message("user", instructions).message("assistant", "").bills(2015, 0)
	if got, want := report(t, Query{}, l).Sent, (Sent{Startup: 4000, Words: 25}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestThePartsAddUpToTheBill(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		l := newLog("s").user("go")
		for range rapid.IntRange(1, 8).Draw(rt, "requests") {
			b := Billed{Input: rapid.IntRange(0, 9000).Draw(rt, "sent"), Output: 1}
			l.calls(b, "Read", object{}, words(rapid.IntRange(0, 3000).Draw(rt, "result")))
			if rapid.IntRange(0, 4).Draw(rt, "compacts") == 0 {
				l.compacts("auto")
			}
		}
		r := report(t, Query{}, l)
		if s := r.Sent; min(s.Startup, s.ToolResults, s.CallInputs, s.Words, s.Other) < 0 {
			rt.Errorf("%+v has more than the %d that were billed", s, r.Billed.Sent())
		}
	})
}

// reads returns a log of n reads, by a model that is billed 1.5 tokens for each of ours.
func reads(id string, n int, output func(i int) (text string, tokens int)) *testLog {
	l := newLog(id).user("go")
	before, size := 0, 20_000
	for i := range n {
		text, tokens := output(i)
		l.calls(Billed{CacheRead: before, CacheWrite: size - before, Output: 30}, "Read", object{"file_path": l.nextID()}, text)
		before, size = size, size+30+tokens*3/2
	}
	return l
}

func TestRatioNeedsEnoughSamples(t *testing.T) {
	output := func(int) (string, int) { return words(2000), 2000 }
	if model := report(t, Query{}, reads("s", 3, output)).Models[0]; model.Ratio != nil || model.Samples != 2 {
		t.Errorf("got %+v", model)
	}
	if model := report(t, Query{}, reads("s", 4, output)).Models[0]; model.Ratio == nil || *model.Ratio != 1.5 {
		t.Errorf("got %+v", model)
	}
}

func TestPeriodAndProject(t *testing.T) {
	shop := newLog("shop").lists("- tax\n- ship").user("go").invokes("tax")
	shop.now = start.AddDate(0, 0, 10)
	shop.user("later").says(4000)
	other := newLog("other")
	other.project = filepath.FromSlash("/srv/shopping")
	other.user("go").says(9)

	r := report(t, Query{Since: start.AddDate(0, 0, 1)}, shop, other)
	if r.Billed.Input != 4000 || r.Sessions != 1 {
		t.Errorf("got %+v in %d sessions", r.Billed, r.Sessions)
	}
	checkSkills(t, r, "ship never 0 1", "tax unused 0 1")
	if r := report(t, Query{Project: "/srv/shop", Until: start.AddDate(0, 0, 1)}, shop, other); r.Billed.Input != 2100 {
		t.Errorf("got %+v", r.Billed)
	}
}

func TestAProjectThatALogNamesThroughALink(t *testing.T) {
	project, link := datadir.RealPath(t.TempDir()), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(project, link); err != nil {
		t.Skip("cannot make links here:", err)
	}
	linked, elsewhere := newLog("linked"), newLog("elsewhere")
	linked.project = link
	linked.user("go").says(4000)
	elsewhere.user("go").says(9)
	if r := report(t, Query{Project: project}, linked, elsewhere); r.Billed.Input != 4000 {
		t.Errorf("got %+v", r.Billed)
	}
}

func TestParseSince(t *testing.T) {
	for text, want := range map[string]time.Time{
		"30d": start.AddDate(0, 0, -30), "2w": start.AddDate(0, 0, -14), "12h": start.Add(-12 * time.Hour),
		"2026-03-01": time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC),
		"":           {}, "30": {}, "-1d": {}, "0d": {}, "99999999999d": {}, "2026-02-30": {},
	} {
		if got, err := ParseSince(text, start); !got.Equal(want) || (err != nil) != want.IsZero() {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
}
