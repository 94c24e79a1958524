package adapters

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tokenstamp/tokenstamp/internal/dev/rollouttest"
)

type (
	thread = rollouttest.Thread
	object = rollouttest.Object
)

func newThread(t *testing.T) *thread {
	th := rollouttest.New(t, filepath.Join(t.TempDir(), "sessions/2026/01/02/rollout-first.jsonl"), object{})
	th.User("u1")
	th.Assistant("a1")
	return th
}

func read(t *testing.T, path string) *Rollout {
	t.Helper()
	log, err := ReadRollout(path)
	must(t, err)
	return log
}

func live(t *testing.T, path string) string {
	t.Helper()
	items, err := read(t, path).Live()
	must(t, err)
	return spell(items)
}

func spell(items []RolloutItem) string {
	var words []string
	for _, item := range items {
		words = append(words, strings.Replace(cmp.Or(item.Text(), item.Get("type").Str), rollouttest.Summary, "summary", 1))
	}
	return strings.Join(words, " ")
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o644))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplay(t *testing.T) {
	rollBack := func(th *thread) { th.Record("event_msg", object{"type": "thread_rolled_back", "num_turns": 1}) }
	for _, c := range []struct {
		name           string
		then           func(*thread)
		live, lastWork string
		wasCompacted   bool
	}{
		{"events are no history", func(th *thread) { th.Record("event_msg", object{"type": "item_completed"}) }, "u1 a1", "u1 a1", false},
		{"compacted", (*thread).Compact, "u1 summary", "u1 a1", true},
		{"compacted twice", func(th *thread) { th.Compact(); th.Compact() }, "u1 summary", "u1 a1", true},
		{"a prompt after it", func(th *thread) { th.Compact(); th.User("u2") }, "u1 summary u2", "u1 a1", true},
		{"work after it", func(th *thread) { th.Compact(); th.Assistant("a2") }, "u1 summary a2", "u1 summary a2", false},
		{"an older release's compaction", func(th *thread) {
			th.Assistant("brief")
			th.Record("compacted", object{"message": "In brief"})
		}, "u1 In brief", "u1 a1", true},
		{"rolled back", func(th *thread) { th.User("u2"); th.Run("ls", "x"); rollBack(th) }, "u1 a1", "u1 a1", false},
		{"a compaction rolled back", func(th *thread) { th.User("u2"); th.Compact(); rollBack(th) }, "u1 a1", "u1 a1", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			th := newThread(t)
			c.then(th)
			if got := live(t, th.Path); got != c.live {
				t.Errorf("live: %q, want %q", got, c.live)
			}
			items, wasCompacted := read(t, th.Path).LastWork()
			if spell(items) != c.lastWork || wasCompacted != c.wasCompacted {
				t.Errorf("last work: %q, %v, want %q, %v", spell(items), wasCompacted, c.lastWork, c.wasCompacted)
			}
			if got, want := RolloutEndsInWork(th.Path), !c.wasCompacted && !strings.Contains(c.name, "rolled back"); got != want {
				t.Errorf("RolloutEndsInWork is %v", got)
			}
		})
	}
}

func TestIsTyped(t *testing.T) {
	for _, c := range []struct {
		label, text string
		want        bool
	}{
		{"user.text", "<environment_context> is what I mean", true},
		{"agents_md.instructions", "Use tabs.", false},
		{"", "Use tabs.", true},
		{"", "<environment_context>", false},
		{"unknown", "# AGENTS.md instructions for /src", false},
	} {
		th := newThread(t)
		th.Add(rollouttest.Message("user", c.label, c.text))
		items, _ := read(t, th.Path).LastWork()
		if got := items[len(items)-1].IsTyped(); got != c.want {
			t.Errorf("%q labelled %q: %v", c.text, c.label, got)
		}
	}
}

// fork returns a thread and one that continues it on a later day, without its last turn.
func fork(t *testing.T) (first, second *thread) {
	first = newThread(t)
	second = rollouttest.New(t, filepath.Join(first.Path, "../../03/rollout-second.jsonl"), first.Base("first"))
	first.User("reverted")
	second.User("u2")
	return first, second
}

func TestEarlierTurns(t *testing.T) {
	for name, change := range map[string]func(t *testing.T, path string){
		"as written": func(*testing.T, string) {},
		"with a BOM and CRLF": func(t *testing.T, path string) {
			rewrite(t, path, func(data []byte) []byte {
				return append([]byte("\uFEFF"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
			})
		},
		"packed": func(t *testing.T, path string) {
			rewrite(t, path, func(data []byte) []byte { return zstd.EncodeTo(nil, data) })
			must(t, os.Rename(path, path+".zst"))
		},
		"archived": func(t *testing.T, path string) {
			dir := filepath.Join(path, "../../../../../archived_sessions")
			must(t, os.Mkdir(dir, 0o755))
			must(t, os.Rename(path, filepath.Join(dir, filepath.Base(path))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			first, second := fork(t)
			third := rollouttest.New(t, filepath.Join(second.Path, "../rollout-third.jsonl"), second.Base("second"))
			third.User("u3")
			change(t, first.Path)
			if got := live(t, third.Path); got != "u1 a1 u2 u3" {
				t.Errorf("live: %q", got)
			}
		})
	}
}

func TestMissingTurnsMatterUntilACompaction(t *testing.T) {
	first, second := fork(t)
	must(t, os.Remove(first.Path))
	if _, err := read(t, second.Path).Live(); err == nil || !strings.Contains(err.Error(), `thread "first"`) {
		t.Errorf("got %v, want the missing thread's name", err)
	}
	second.Compact()
	if got := live(t, second.Path); got != "u2 summary" {
		t.Errorf("live: %q", got)
	}
}

func TestCircle(t *testing.T) {
	th := rollouttest.New(t, filepath.Join(t.TempDir(), "rollout-self.jsonl"), object{"history_base": object{"thread_id": "self"}})
	if _, err := read(t, th.Path).Live(); err == nil || !strings.Contains(err.Error(), "circle") {
		t.Errorf("got %v", err)
	}
}

func TestLineBeingWritten(t *testing.T) {
	th := newThread(t)
	rewrite(t, th.Path, func(data []byte) []byte { return append(data, `{"type":"response_item","payl`...) })
	if got := live(t, th.Path); got != "u1 a1" {
		t.Errorf("live: %q", got)
	}
}

func TestUsedIsThatOfTheLastWork(t *testing.T) {
	thread := rollouttest.New(t, filepath.Join(t.TempDir(), "rollout.jsonl"), rollouttest.Object{})
	check := func(count, want int) *Rollout {
		t.Helper()
		usage := rollouttest.Object{"last_token_usage": rollouttest.Object{"total_tokens": count}}
		thread.Record("event_msg", rollouttest.Object{"type": "token_count", "info": usage})
		log, err := ReadRollout(thread.Path)
		if err != nil {
			t.Fatal(err)
		}
		if log.Used != want {
			t.Errorf("after a count of %d, Used is %d, want %d", count, log.Used, want)
		}
		return log
	}
	thread.User("Go.")
	thread.Run("make", "ok")
	check(190_000, 190_000)
	thread.Compact()
	check(1000, 190_000)
	thread.User("Go on.")
	live, err := check(1100, 190_000).Live()
	if err != nil || len(live) != 3 || live[0].IsSummary() || !live[1].IsSummary() {
		t.Errorf("the second of %v should be the summary: %v", live, err)
	}
	thread.Assistant("Done.")
	check(2000, 2000)
}
