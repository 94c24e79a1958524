//go:build e2e

package dashboard

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

// A sampleCall is a tool call, and the most tokens that its result has.
type sampleCall struct {
	tool, input string
	tokens      int
}

var sampleCalls = map[string][]sampleCall{
	"claude": {
		{"Read", `{"file_path":"src/billing/invoice.go"}`, 9000},
		{"Bash", `{"command":"go test ./src/billing/..."}`, 5000},
		{"Grep", `{"pattern":"roundTax","path":"src"}`, 2000},
		{"Read", `{"file_path":"src/billing/tax_test.go"}`, 6000},
		{"Bash", `{"command":"git diff main -- src/billing"}`, 4000},
		{"WebFetch", `{"url":"https://example.com/vat-rules"}`, 3000},
	},
	"opencode": {
		{"read", `{"filePath":"web/cart.ts"}`, 9000},
		{"bash", `{"command":"npm test -- cart"}`, 5000},
	},
	"codex": {
		{"exec_command", `{"cmd":"sed -n 1,240p api/orders.py"}`, 6000},
		{"exec_command", `{"cmd":"pytest -q tests/test_orders.py"}`, 4000},
	},
}

// sampleRuns makes up runs of all hosts over the last days, the oldest first. Every
// eleventh fell back, and the newest is one of Claude Code that did not.
func sampleRuns(count, days int) []runs.Record {
	random := rand.New(rand.NewPCG(1, 2))
	hosts := []string{"claude", "codex", "claude", "opencode", "claude"}
	projects := []string{"/home/dev/billing", "/home/dev/storefront", "/home/dev/orders-api"}
	gap := time.Duration(days) * 24 * time.Hour / time.Duration(count)
	records := make([]runs.Record, count)
	for age := range count {
		record := sampleRun(random, hosts[age%len(hosts)])
		record.Project = projects[age%len(projects)]
		record.CreatedAt = time.Now().Add(-time.Duration(age)*gap - time.Duration(random.Int64N(int64(gap))))
		if age%11 == 2 {
			record.Fallback = "too little headroom: 148,210 tokens would stay, and the window has room for 121,400"
		}
		records[count-1-age] = record
	}
	return records
}

func sampleRun(random *rand.Rand, host string) runs.Record {
	const charsPerToken, wordsTokens = 4, 12_000
	record := runs.Record{Version: 1, Host: host, SessionID: fmt.Sprintf("%016x", random.Uint64()), Trigger: "auto"}
	before, saved := wordsTokens, 0
	count := 15 + random.IntN(50)
	for i := range count {
		d := sampleDecision(random, sampleCalls[host][i%len(sampleCalls[host])], i >= count-3)
		d.ResultChars, d.SavedChars = d.ResultTokens*charsPerToken, d.SavedTokens*charsPerToken
		record.Decisions = append(record.Decisions, d)
		before, saved = before+d.ResultTokens, saved+d.SavedTokens
	}
	after := before - saved
	record.Stats = compaction.Stats{
		TokensBefore: before, TokensAfter: after, CharsBefore: before * charsPerToken, CharsAfter: after * charsPerToken,
		Budget: after + random.IntN(100), Scorer: "local",
	}
	if host == "codex" {
		record.Restored = runs.Size{Tokens: after, Chars: after * charsPerToken}
		record.LeftOut = runs.Size{Tokens: saved, Chars: saved * charsPerToken}
	}
	return record
}

func sampleDecision(random *rand.Rand, call sampleCall, isPinned bool) compaction.Decision {
	d := compaction.Decision{
		Name: call.tool, InputPreview: call.input, ResultTokens: 300 + random.IntN(call.tokens),
		KeepResult: 0.6 * random.Float64(), Action: compaction.Keep, Reason: "kept",
	}
	switch {
	case isPinned:
		d.Reason, d.KeepResult = "pinned", 1
	case d.KeepResult < 0.5:
		d.Action, d.Reason = compaction.TruncateResult, "result_truncated"
		d.SavedTokens = int(float64(d.ResultTokens) * (0.97 - d.KeepResult/2))
		d.RecallID = fmt.Sprintf("%015d", random.Int64N(1e15))
	}
	return d
}

// writeHistory writes what runs.Append would, without a flush for each record.
func writeHistory(t *testing.T, u *harness.User, records []runs.Record) {
	t.Helper()
	days := map[string]*bytes.Buffer{}
	for _, record := range records {
		day := record.CreatedAt.UTC().Format(time.DateOnly)
		if days[day] == nil {
			days[day] = &bytes.Buffer{}
		}
		if err := runs.WriteJSON(days[day], record); err != nil {
			t.Fatal(err)
		}
		days[day].WriteByte('\n')
	}
	for day, lines := range days {
		u.Write(filepath.Join(dataDir(u), "history", day+".jsonl"), lines.String())
	}
}

// totals are the figures that the page must show for some runs.
type totals struct {
	Runs, Fallbacks, Saved, SavedChars, Restored, LeftOut int
	SavedByTool                                           map[string]int
}

// totalsByHost has those of all hosts under "".
func totalsByHost(records []runs.Record) map[string]*totals {
	byHost := map[string]*totals{}
	for _, record := range records {
		for _, host := range []string{"", record.Host} {
			if byHost[host] == nil {
				byHost[host] = &totals{SavedByTool: map[string]int{}}
			}
			byHost[host].add(record)
		}
	}
	return byHost
}

func (s *totals) add(record runs.Record) {
	s.Runs++
	switch {
	case record.Fallback != "":
		s.Fallbacks++
	case record.Host == "codex":
		s.Restored += record.Restored.Tokens
		s.LeftOut += record.LeftOut.Tokens
	default:
		for _, d := range record.Decisions {
			s.Saved += d.SavedTokens
			s.SavedChars += d.SavedChars
			s.SavedByTool[d.Name] += d.SavedTokens
		}
	}
}
