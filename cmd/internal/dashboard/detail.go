package dashboard

import (
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

// A detail is what the page shows of an opened run. Its type FullRecord describes the same fields.
type detail struct {
	runs.Record
	RecallFlags string `json:"recallFlags"`
}

func newDetail(record runs.Record, dataDir string) detail {
	for i, d := range record.Decisions {
		// Older records have only the start of the input, which most often has the subject in it.
		if d.Subject == "" {
			record.Decisions[i].Subject = activity.Subject([]byte(d.InputPreview))
		}
	}
	return detail{record, recallFlags(dataDir)}
}

// recallFlags returns what "tokenstamp recall ID" must end in to read a data folder. The user's
// shell may or may not have our variables, so the folder goes unnamed only if it is found either way.
func recallFlags(dataDir string) string {
	usual, _ := datadir.Default()
	configured, _ := settings.DataDir(nil)
	if dataDir == usual && configured == usual {
		return ""
	}
	if runtime.GOOS == "windows" {
		return " --data-dir '" + strings.ReplaceAll(dataDir, "'", "''") + "'" // for PowerShell
	}
	quoted, _ := syntax.Quote(dataDir, syntax.LangBash) // fails only on a NUL, which no path has
	return " --data-dir " + quoted
}
