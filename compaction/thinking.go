package compaction

import "slices"

// A thought is a bound part: thinking that is valid only while all before it is unchanged.
type thought struct {
	part *Part
	size size
}

func (p *Part) isBound() bool { return p.Bound && p.Type == TypeOpaque }

func sizeOfThoughts(thoughts []thought) (total size) {
	for _, t := range thoughts {
		total = total.plus(t.size)
	}
	return total
}

// staleThinking returns the bound parts that the provider would refuse as the plan now stands:
// those after the first change, and those that it leaves at the end of their turn.
func (p *plan) staleThinking() []thought {
	if len(p.thinking) == 0 {
		return nil
	}
	editedTexts := map[*Part]bool{}
	for _, n := range p.notices {
		editedTexts[n.part] = n.isCut
	}
	for _, g := range p.gaps {
		for _, old := range g.oldMarks {
			editedTexts[old.part] = true
		}
	}
	valid, trailing := 0, 0 // bound parts so far, and how many of them come directly before this part
	for at, m := range p.history.Messages {
		for i, part := range m.Parts {
			switch c := p.byPart[part]; {
			case part.isBound():
				valid, trailing = valid+1, trailing+1
			case p.isRemoved(part) && !p.turnGoesOn(at, i):
				return p.thinking[valid-trailing:]
			case p.isRemoved(part), c != nil && !c.Pinned && part == c.Result && c.isChanged(), editedTexts[part]:
				return p.thinking[valid:]
			default:
				trailing = 0
			}
		}
	}
	return nil
}

// turnGoesOn reports whether a part other than thinking stays in the turn, from a part of a message on.
func (p *plan) turnGoesOn(at, from int) bool {
	stays := func(part *Part) bool { return !part.isBound() && !p.isRemoved(part) }
	messages := p.history.Messages[at:]
	for _, m := range messages {
		if m.Role != messages[0].Role {
			break
		}
		if slices.ContainsFunc(m.Parts[from:], stays) {
			return true
		}
		from = 0
	}
	return false
}
