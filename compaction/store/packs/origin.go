package packs

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// An Origin says where the texts of a pack come from. The first release recorded none.
//
// It is the pack's first record. The first release takes that for one more text, and so
// never drops the pack as a mere copy when it stores the other texts again without an origin.
type Origin struct{ Project, Session string }

const (
	originLabel = "origin of this pack"
	originHead  = " " + originLabel + "\t" + string(compaction.RoleSystem) + "\t" // after the id
	projectWord = "project "
	sessionWord = " session "
)

func (o Origin) text() string {
	return projectWord + strconv.Quote(o.Project) + sessionWord + strconv.Quote(o.Session)
}

func parseOrigin(text string) (Origin, bool) {
	text = strings.TrimPrefix(strings.TrimSuffix(text, "\n"), projectWord)
	quoted, _ := strconv.QuotedPrefix(text)
	project, projectErr := strconv.Unquote(quoted)
	session, sessionErr := strconv.Unquote(strings.TrimPrefix(text[len(quoted):], sessionWord))
	return Origin{project, session}, projectErr == nil && sessionErr == nil
}

func (o Origin) record() Record {
	text := o.text()
	return Record{compaction.Original{ID: compaction.RecallID(text), Text: text, Label: originLabel, Role: compaction.RoleSystem}, time.Now()}
}

func (r Record) isOrigin() bool { return r.Label == originLabel && r.Role == compaction.RoleSystem }

// Origin reads where the pack's texts come from. A damaged record gives none, which keeps the pack out of every project.
func (p *Pack) Origin() Origin {
	const usualBytes = 512
	lines := bufio.NewReaderSize(io.NewSectionReader(p.file, 0, int64(p.size)), usualBytes)
	head, _ := lines.ReadString('\n')
	if len(head) < IDDigits || !strings.HasPrefix(head[IDDigits:], originHead) {
		return Origin{}
	}
	text, _ := lines.ReadString('\n')
	if origin, ok := parseOrigin(text); ok && compaction.RecallID(origin.text()) == head[:IDDigits] {
		return origin
	}
	return Origin{}
}
