package compaction

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// The parts of the summary in a note, as in "changed a.go, b.go; failed: `make`, `go vet`".
const (
	changedPrefix = "changed "
	failedPrefix  = "failed: "
	others        = "…"
)

// deeds is what some removed calls did.
type deeds struct {
	calls           int
	changed, failed []string // files and commands, the newest last
}

func (d *deeds) add(c *choice) {
	const fileChars, commandChars = 60, 60
	d.calls++
	switch {
	case c.failure != nil && c.activity.Kind == activity.Run && c.subject != "":
		d.failed = append(d.failed, item(c.subject, commandChars))
	case c.failure != nil:
		what := c.subject
		if len(c.activity.Files) > 0 && c.activity.Kind.Changes() {
			what = c.activity.Files[0]
		}
		d.failed = append(d.failed, item(c.Call.Name+" "+what, commandChars))
	case c.activity.Kind.Changes():
		for _, file := range c.activity.Files {
			d.changed = append(d.changed, item(file, fileChars))
		}
	}
}

// item returns text in a form that cannot end a note or pass for two of its items.
func item(text string, chars int) string {
	return redact.Clip(dropSeparators.Replace(redact.Line(text)), chars)
}

var dropSeparators = strings.NewReplacer("`", "'", ", ", ",", "; ", ";")

// addNote adds what an earlier note says. It does nothing for the zero mark.
func (d *deeds) addNote(note mark) {
	match := markPattern().FindStringSubmatch(note.line)
	if match == nil {
		return
	}
	calls, _ := strconv.Atoi(match[countGroup])
	d.calls += calls
	for clause := range strings.SplitSeq(note.summary, "; ") {
		if files, ok := strings.CutPrefix(clause, changedPrefix); ok {
			d.changed = append(d.changed, strings.Split(files, ", ")...)
		} else if commands, ok := strings.CutPrefix(clause, failedPrefix); ok {
			d.failed = append(d.failed, strings.Split(strings.ReplaceAll(commands, "`", ""), ", ")...)
		}
	}
}

// summary is empty if the calls only looked around.
func (d *deeds) summary() string {
	const mostFiles, mostCommands = 8, 3
	var clauses []string
	if len(d.changed) > 0 {
		clauses = append(clauses, changedPrefix+newest(d.changed, mostFiles, ""))
	}
	if len(d.failed) > 0 {
		clauses = append(clauses, failedPrefix+newest(d.failed, mostCommands, "`"))
	}
	return strings.Join(clauses, "; ")
}

// newest lists the last few different items, each between quotes, and says if there were others.
func newest(items []string, most int, quote string) string {
	var shown []string
	for _, item := range slices.Backward(items) {
		if slices.Contains(shown, quote+item+quote) {
			continue
		}
		if len(shown) == most || item == others {
			shown = append(shown, others)
			break
		}
		shown = append(shown, quote+item+quote)
	}
	slices.Reverse(shown)
	return strings.Join(shown, ", ")
}
