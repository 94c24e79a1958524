package rollout_test

import (
	"path/filepath"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/internal/rollout"
	"github.com/tokenstamp/tokenstamp/internal/dev/rollouttest"
)

func TestUsedIsThatOfTheLastWork(t *testing.T) {
	thread := rollouttest.New(t, filepath.Join(t.TempDir(), "rollout.jsonl"), rollouttest.Object{})
	check := func(count, want int) *rollout.Log {
		t.Helper()
		usage := rollouttest.Object{"last_token_usage": rollouttest.Object{"total_tokens": count}}
		thread.Record("event_msg", rollouttest.Object{"type": "token_count", "info": usage})
		log, err := rollout.Read(thread.Path)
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
