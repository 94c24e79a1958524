package hooks

import (
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/report"
)

// replacedNotice tells the user in one line what became of the history.
func replacedNotice(result *compaction.Result) string {
	stats := result.Stats
	line := fmt.Sprintf("tokenstamp took the history from %s to %s, and shortened %s",
		report.Comma(stats.TokensBefore), report.Plural(stats.TokensAfter, "token"), report.Plural(stats.ResultsTruncated, "tool result"))
	if stats.CallsDropped > 0 {
		line += " and removed " + report.Plural(stats.CallsDropped, "call")
	}
	return report.OneLine(redact.Text(strings.Join(append([]string{line}, result.Notes...), "; ")))
}
