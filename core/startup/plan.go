package startup

import (
	"cmp"
	"slices"
	"sort"
)

// usefulLength has room for a sentence on what a skill does and one on when to use it.
// A plan goes below it only if shortening every description that far is not enough.
const usefulLength = 200

// shortestLength is that of a few words. A listing that needs less has too many skills for any plan.
const shortestLength = 20

// A Target says how short a description must become, for the host to send every one whole.
type Target struct {
	Length int    `json:"length"` // now, however much of it the host sends
	Target int    `json:"target"`
	Unit   string `json:"unit"` // "character" or "byte"
	// Fields are those of the frontmatter that count together.
	Fields []string `json:"fields"`
	// Measure returns the Length for other values of the fields description and when_to_use.
	Measure func(description, whenToUse string) int `json:"-"`
}

// A Description is one in a listing that the user can edit.
type Description struct {
	Item *Item
	// Length is the whole description's. Capped is what is left of it under the host's limit for one description.
	Length, Capped int
	// Cost returns what the entry takes of the listing's room, with a description of some length.
	Cost func(length int) int
}

// Plan sets Shorten in the fewest items that make a listing fit. Excess is what the
// listing needs beyond its room, with each description capped. Like says how lengths are measured.
//
// It takes the longest descriptions until cutting them to usefulLength would be enough, and
// then gives them one target, as high as it can. With lengths of 900, 700, 500 and 300 and an
// excess of 1,000, the first would save only 700 and the first two 1,200. So these two get 300.
// A description over the cap has to be edited in any case, and so is always among them.
func Plan(descriptions []Description, excess int, like Target) {
	slices.SortStableFunc(descriptions, func(a, b Description) int {
		return cmp.Or(cmp.Compare(min(b.Length-b.Capped, 1), min(a.Length-a.Capped, 1)), cmp.Compare(b.Length, a.Length))
	})
	count, saved := 0, 0
	for _, d := range descriptions {
		if saved >= excess && d.Capped == d.Length {
			break
		}
		count++
		saved += d.saving(usefulLength)
	}
	chosen, longest := descriptions[:count], 0
	for _, d := range chosen {
		longest = max(longest, d.Capped)
	}
	tooLong := sort.Search(longest+1, func(target int) bool {
		saved := 0
		for _, d := range chosen {
			saved += d.saving(target)
		}
		return saved < excess
	})
	if excess > 0 && tooLong <= shortestLength {
		return
	}
	for _, d := range chosen {
		if target := min(tooLong-1, d.Capped); target < d.Length {
			like.Length, like.Target = d.Length, target
			d.Item.Shorten = new(like)
		}
	}
}

func (d Description) saving(target int) int { return d.Cost(d.Capped) - d.Cost(min(target, d.Capped)) }
