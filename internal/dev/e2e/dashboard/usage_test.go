//go:build e2e

package dashboard

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

// timeOf returns when a sample session made a request.
func timeOf(daysAgo, request int) time.Time {
	year, month, day := time.Now().Date()
	return time.Date(year, month, day-daysAgo, 12, request, 0, 0, time.Local)
}

// sampleLog makes up a session of Claude Code that ended some days ago. It loads one skill, and then works.
// After cutAt requests, if that is not 0, its history is cut.
func sampleLog(daysAgo int, project, skill string, cutAt int) string {
	type object = map[string]any
	var log strings.Builder
	request := 0
	add := func(kind string, record object) {
		record["type"], record["uuid"], record["cwd"] = kind, fmt.Sprint(daysAgo, "-", log.Len()), project
		record["sessionId"], record["timestamp"] = fmt.Sprint(daysAgo), timeOf(daysAgo, request)
		_ = json.NewEncoder(&log).Encode(record) // these values always encode
	}
	const listing = "- tax-rules: Rounds private amounts.\n- ship: Opens a pull request.\n- release-notes: Writes the notes for a release.\n- <b>markup</b>"
	add("attachment", object{"attachment": object{"type": "skill_listing", "content": listing}})
	add("user", object{"message": object{"role": "user", "content": strings.Repeat(" private", 400)}})
	calls := append([]sampleCall{{"Skill", `{"skill":"` + skill + `"}`, 900}}, sampleCalls["claude"]...)
	before, size := 0, 24_000
	for i := range 25 {
		request = i
		if i == cutAt && cutAt > 0 {
			before, size = 20_000, 40_000
		}
		call, id := calls[min(i, 1+i%(len(calls)-1))], fmt.Sprint(daysAgo, "-", i)
		usage := object{"input_tokens": 6, "cache_read_input_tokens": before, "cache_creation_input_tokens": size - before, "output_tokens": 200}
		use := object{"type": "tool_use", "id": id, "name": call.tool, "input": json.RawMessage(call.input)}
		add("assistant", object{"message": object{"id": id, "role": "assistant", "model": "claude-sonnet-4-5", "usage": usage, "content": []object{use}}})
		result := object{"type": "tool_result", "tool_use_id": id, "content": strings.Repeat(" private", call.tokens)}
		add("user", object{"message": object{"role": "user", "content": []object{result}}})
		before, size = size, size+200+call.tokens*6/5
	}
	return log.String()
}

func TestUsageWithNothingInstalled(t *testing.T) {
	u := harness.NewUser(t)
	for i := range 6 {
		log := sampleLog(2+i, []string{"/home/dev/billing", "/home/dev/storefront"}[i%2], []string{"tax-rules", "ship", "ship"}[i%3], 0)
		u.Write(filepath.Join(u.Home, ".claude", "projects", "p", fmt.Sprint(i, ".jsonl")), log)
	}
	newLog := filepath.Join(u.Home, ".claude", "projects", "p", "new.jsonl")
	oneRequest := strings.SplitAfterN(sampleLog(9, "/home/dev/storefront", "ship", 0), "\n", 5)[:4]
	u.Write(newLog+".waiting", strings.Replace(strings.Join(oneRequest, ""), ":24000", ":180000", 1))
	url, _ := serve(t, u)
	report := json.RawMessage(u.Run(harness.Binary(), "usage", "--no-cache", "--format", "json"))
	browse(t, u, "usage", url, map[string]any{"report": report, "newLog": newLog})
}

func TestUsageBeforeAndAfterTheInstall(t *testing.T) {
	const cutAt = 12
	u := harness.NewUser(t)
	var records []runs.Record
	for daysAgo := 9; daysAgo > 1; daysAgo-- {
		log := sampleLog(daysAgo, "/home/dev/billing", "ship", 0)
		if daysAgo <= 5 {
			log = sampleLog(daysAgo, "/home/dev/billing", "ship", cutAt)
			records = append(records, runs.Record{
				Version: 1, CreatedAt: timeOf(daysAgo, cutAt).Add(-time.Second), Host: "claude", SessionID: fmt.Sprint(daysAgo),
				Chosen: "cost", Threshold: 167_000, Stats: compaction.Stats{TokensBefore: 60_000, TokensAfter: 13_000},
			})
		}
		u.Write(filepath.Join(u.Home, ".claude", "projects", "p", fmt.Sprint(daysAgo, ".jsonl")), log)
	}
	writeHistory(t, u, records)
	url, _ := serve(t, u)
	browse(t, u, "installed", url, json.RawMessage(u.Run(harness.Binary(), "usage", "--no-cache", "--format", "json")))
}
