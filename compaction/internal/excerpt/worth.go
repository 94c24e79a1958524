package excerpt

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A fact is a word, or a line together with the line above it, which tells one "return nil" from another.
// Only the first showing of a fact is worth anything.
type fact int32

// noFact is what a blank line says.
const noFact fact = 0

// A key stands for the text of a fact. It is a hash, which is much quicker to look up.
type key uint64

var seed = maphash.MakeSeed()

func wordKey(word string) key { return key(maphash.String(seed, word)) }

// lineKey takes the wordKey of a line and of the one above.
func lineKey(above, line key) key { return key(maphash.Comparable(seed, [2]key{above, line})) }

// An index numbers the facts of the sources and knows where they occur.
type index struct {
	facts map[key]fact
	uses  []use // by fact
	units int32 // so far
}

type use struct {
	units, lastUnit int32
	nameWorth       float32 // 0 unless it is a name
	// recency is how lately the rest of the transcript had it, from 1 for just now to 0 for never.
	recency float32
	isKept  bool // the rest of the transcript will go on having it
}

func newIndex(sources []source) *index {
	lines := 0
	for i := range sources {
		lines += len(sources[i].lines)
	}
	x := &index{facts: make(map[key]fact, lines), uses: make([]use, noFact+1, lines+lines/2+1)}
	for i := range sources {
		x.add(&sources[i])
		if call := sources[i].call; call != nil {
			x.add(call)
		}
	}
	return x
}

// add notes the facts of each line of s, which are its text and its words.
func (x *index) add(s *source) {
	nameWorth, above, units := s.nameWorth(), key(0), s.units
	for i := range s.lines {
		if len(units) > 0 && units[0].lo == i {
			x.units++
			units = units[1:]
		}
		l := &s.lines[i]
		if text := content(s.textOf(i)); text != "" {
			own := wordKey(text)
			l.text, above = x.note(lineKey(above, own), 0), own
		}
		for word, isName := range words(s.Text[l.body:l.end]) {
			if isName {
				s.names = append(s.names, x.note(wordKey(word), nameWorth))
			} else {
				s.words = append(s.words, x.note(wordKey(word), 0))
			}
		}
		l.namesEnd, l.wordsEnd = int32(len(s.names)), int32(len(s.words))
	}
}

// content returns a line as a file has it, whether a read, a search, a diff or an edit shows it.
func content(line string) string {
	return strings.TrimSpace(strings.TrimPrefix(bare(line), "+"))
}

func (x *index) note(k key, nameWorth float32) fact {
	f, ok := x.facts[k]
	if !ok {
		f = fact(len(x.uses))
		x.facts[k] = f
		x.uses = append(x.uses, use{lastUnit: -1})
	}
	if u := &x.uses[f]; u.lastUnit != x.units {
		u.lastUnit = x.units
		u.units++
		u.nameWorth += nameWorth
	}
	return f
}

// wordsOf returns the names in some lines, and their other words.
func (s *source) wordsOf(lines span) (names, others []fact) {
	var before line
	if lines.lo > 0 {
		before = s.lines[lines.lo-1]
	}
	last := &s.lines[lines.hi-1]
	return s.names[before.namesEnd:last.namesEnd], s.words[before.wordsEnd:last.wordsEnd]
}

func (s *source) namesOf(i int) []fact {
	names, _ := s.wordsOf(span{i, i + 1})
	return names
}

// read marks the facts that the said texts hold.
func (x *index) read(said []Said) {
	const fading = 16 // texts, after which a fact counts half
	for i, s := range said {
		recency := fading / (fading + float32(len(said)-1-i))
		mark := func(f fact) {
			u := &x.uses[f]
			u.recency, u.isKept = recency, u.isKept || !s.MayGo
		}
		for word := range words(s.Text) {
			mark(x.facts[wordKey(word)])
		}
		var above key
		for line := range strings.Lines(s.Text) {
			if text := content(line); text != "" {
				own := wordKey(text)
				mark(x.facts[lineKey(above, own)])
				above = own
			}
		}
	}
	x.uses[noFact] = use{isKept: true} // each miss above has landed on it
}

// worths returns Picker.facts: the worth of each name, and 1 for each line. It is 0 for what the transcript says anyway.
func (x *index) worths() []factState {
	worths := make([]factState, len(x.uses))
	for f, u := range x.uses {
		if !u.isKept {
			worths[f].worth = cmp.Or(u.nameWorth, 1)
		}
	}
	return worths
}

// nameWorth is what s adds to the worth of each of its names. A name outlasts
// the text around it, so its worth falls more slowly than the weight.
func (s *source) nameWorth() float32 {
	const worth, slower = 17, 0.4
	return worth * float32(math.Pow(s.Weight, slower))
}

// value sets the worth of each line, apart from its names: the weight of its source, times its tokens, times the interest of its unit.
func (s *source) value(x *index) {
	// An edit may quote a long line, but no more often than a short one.
	const longLine = 20
	const onTopic = 8
	for i, u := range s.units {
		interest := 1 + onTopic*s.topic(x, u)
		if u.isCode {
			interest *= s.codeInterest(x, u)
		} else {
			// Commands say most at their start and at their end.
			interest *= 0.1 + 0.5/float32(1+i) + 0.8/float32(len(s.units)-i)
		}
		for j := u.lo; j < u.hi; j++ {
			l := &s.lines[j]
			l.worth = float32(s.Weight) * interest * float32(min(l.cost, longLine))
		}
	}
	if s.call != nil {
		s.call.value(x)
	}
}

// topic says, from 0 to 1, how much the newest texts speak of a unit. A word counts more the fewer units have it.
func (s *source) topic(x *index, u unit) (topic float32) {
	const rare = 16 // units, at which a word counts half
	if s.isCall {
		return 0.15 // it is among the texts itself, so it gets what is usual
	}
	names, others := s.wordsOf(u.span)
	for _, facts := range [][]fact{names, others} {
		for _, f := range facts {
			topic = max(topic, x.uses[f].recency/(1+float32(x.uses[f].units)/rare))
		}
	}
	return topic
}

// codeInterest rates code by how likely an edit is to quote it. Agents come back to code that they
// have changed or looked at twice, and to the top of a file. Code that they have since replaced is no use.
func (s *source) codeInterest(x *index, u unit) float32 {
	// Lines that many units have, such as a check of an error, point nowhere.
	const telling, common = 20, 6
	var lines, replaced, revisited float32
	for i := u.lo; i < u.hi; i++ {
		text := content(s.textOf(i))
		if len(text) < telling {
			continue
		}
		lines++
		if s.IsReplaced != nil && s.IsReplaced(text) {
			replaced++
		} else if units := x.uses[s.lines[i].text].units; units > 1 && units <= common {
			revisited++
		}
	}
	interest := 1 + 3*revisited/(revisited+2)
	if !s.isCall && u.lo == 0 && readLabel(s.textOf(0)).number <= 1 {
		interest *= 2
	}
	if replaced > 0 {
		interest *= 0.7 * (1 - replaced/lines) * (1 - replaced/lines)
	}
	return max(interest, 0.001)
}

// favor adds worth to the lines that hold a word of the focus, whatever their age. The fewer they are, the more each gets.
func (p *Picker) favor(focus string) {
	const worth, shortestWord, mostWords = 1000, 4, 50
	wanted := strings.FieldsFunc(strings.ToLower(focus), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	wanted = slices.DeleteFunc(wanted, func(word string) bool { return len(word) < shortestWord })
	wanted = wanted[:min(len(wanted), mostWords)]
	if len(wanted) == 0 {
		return
	}
	holders := make([][]*line, len(wanted))
	for _, s := range p.sources {
		for i := range s.lines {
			text := strings.ToLower(s.textOf(i))
			for w, word := range wanted {
				if strings.Contains(text, word) {
					holders[w] = append(holders[w], &s.lines[i])
				}
			}
		}
	}
	for _, lines := range holders {
		for _, l := range lines {
			l.worth += worth / float32(math.Sqrt(float64(len(lines))))
		}
	}
}

// words yields the words of a text, and whether each is a name: a long word with a digit, an
// underscore or a capital inside, such as a symbol, a hash or an id. A model cannot guess those.
func words(text string) iter.Seq2[string, bool] {
	const shortestWord, shortestName = 4, 7
	return func(yield func(string, bool) bool) {
		for i := 0; i < len(text); i++ {
			if !isLetter(text[i]) && text[i] != '_' {
				continue
			}
			start, isName := i, text[i] == '_'
			for i++; i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || text[i] == '_'); i++ {
				isName = isName || !isLetter(text[i]) || text[i] <= 'Z' && text[i-1] >= 'a'
			}
			if i-start >= shortestWord && !yield(text[start:i], isName && i-start >= shortestName) {
				return
			}
		}
	}
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
