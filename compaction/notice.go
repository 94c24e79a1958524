package compaction

import (
	"slices"
	"strings"
)

// A notice is a host's message that a sub-agent has finished, with its report. It stands in the user's
// role, but the user did not say it. It is whole, or cut to the lines that say which agent and how it ended.
type notice struct {
	part            *Part
	age             int
	subject         string
	short           string
	mark            mark
	size, shortSize size
	isCut           bool
}

// newNotice returns nil for one that is not worth cutting.
func newNotice(part *Part, age int, archive Archive) *notice {
	const subjectChars = 120
	n := &notice{part: part, age: age, mark: newCutMark(part.Text, archive), size: part.size()}
	lines := strings.Split(strings.TrimSpace(part.Text), "\n")
	kept := []string{lines[0]}
	for _, tag := range []string{"<task-id>", "<status>", "<summary>"} {
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, tag) }); i >= 0 {
			kept = append(kept, lines[i])
			n.subject = quotable(strings.TrimSuffix(lines[i][len(tag):], "</"+tag[1:]), subjectChars)
		}
	}
	n.short = strings.Join(append(kept, n.mark.line, lines[len(lines)-1]), "\n")
	n.shortSize = sizeOfText(n.short)
	if n.size.tokens-n.shortSize.tokens < smallTokens {
		return nil
	}
	return n
}

func (n *notice) saved() size {
	if !n.isCut {
		return size{}
	}
	return n.size.minus(n.shortSize)
}

// restoreNotices makes the wanted notices whole again, the newest first, as far as they fit.
func (p *plan) restoreNotices(room int, isWanted func(*notice) bool) {
	most := p.tokens() + room
	for _, n := range p.notices {
		if n.isCut && isWanted(n) && n.saved().tokens <= room {
			n.isCut = false
			n.isCut = p.tokens() > most // thinking may have come back with it
			room = most - p.tokens()
		}
	}
}
