package store

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/parallel"
)

// A candidate is a stored text with some word of a query in it. A removed call and its result count as one.
type candidate struct {
	entry     entry // of the text to list
	origin    *Origin
	time      string // of storing, as the pack has it
	call      compaction.CallFacts
	isRefused bool    // the user turned the call down
	isEcho    bool    // it only repeats other texts, or names work that they did, as a task does
	bytes     int     // of the text
	tallies   []tally // for each word

	command      string // that it ran, without what filters the output
	subjectBytes int
	together     wordSet // the most words that one line has, if that is several
	hasPhrase    bool    // all of the query, as it was typed

	score float64
}

// A scan is what reading some packs found.
type scan struct {
	candidates []*candidate
	texts      int // that were read
	bytes      int
	problems   []error
}

// scanPacks reads packs on all cores. There is no index of words
// to keep up: reading is fast enough, and finds parts of words too.
func (f *folder) scanPacks(packs []listedPack, index entryList, q *query) *scan {
	byPack := index.byPack()
	scans := make([]scan, len(packs))
	parallel.Each(len(packs), func(i int) {
		listed := packs[i]
		pack, err := f.open(listed.number)
		if err == nil {
			defer pack.close()
			// The pack itself has the last word on whose it is.
			if pack.originText() == listed.origin.text {
				entries := byPack[listed.number]
				if !entries.cover(pack.size) {
					entries = slices.Concat(entries, pack.unlisted(entries))
				}
				err = pack.each(entries, scans[i].visitor(q, &listed.origin.Origin))
			}
		}
		// A pack may expire during a search.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			scans[i].problems = []error{err}
		}
	})

	var all scan
	for _, s := range scans {
		all.candidates = append(all.candidates, s.candidates...)
		all.problems = append(all.problems, s.problems...)
		all.texts += s.texts
		all.bytes += s.bytes
	}
	return &all
}

// visitor returns a function that adds each record of one pack to the scan.
func (s *scan) visitor(q *query, origin *Origin) func(entry, rawText) {
	tallies := make([]tally, len(q.words))
	return func(e entry, record rawText) {
		// Such a collection of messages or calls is there so that one id gives them all. Each is also stored on its own.
		if len(record.Label) > 0 && string(record.Role) == string(compaction.RoleSystem) || bytes.HasSuffix(record.Role, []byte(listFacts)) {
			return
		}
		if string(record.Role) == string(compaction.RoleAttachment) {
			record.Text = nil // base64 has every short word in it, so only the name counts
		}
		s.texts++
		s.bytes += len(record.Text)
		clear(tallies)
		if !q.count(record, tallies, false) {
			return
		}
		q.count(record, tallies, true)
		c := q.newCandidate(record, slices.Clone(tallies))
		c.entry, c.origin = e, origin

		// A removed call is stored right after its result.
		if last := len(s.candidates) - 1; last >= 0 && c.call.IsInput && s.candidates[last].call.Step == c.call.Step {
			s.candidates[last].addCall(c)
		} else {
			s.candidates = append(s.candidates, c)
		}
	}
}

// count tallies the fillers of a query, or its other words, and reports whether any matches.
func (q *query) count(record rawText, tallies []tally, fillers bool) (found bool) {
	for i := range q.words {
		if w, t := &q.words[i], &tallies[i]; w.isFiller == fillers {
			w.count(record.Label, t)
			w.count(record.Text, t)
			found = found || t.count > 0 || w.describes&failure != 0 && bytes.Contains(record.Role, []byte(",failed"))
		}
	}
	return found
}

func (q *query) newCandidate(record rawText, tallies []tally) *candidate {
	_, facts, _ := bytes.Cut(record.Role, []byte(" "))
	c := &candidate{time: string(record.Time), call: parseFacts(string(facts)), bytes: len(record.Text), tallies: tallies}
	c.isEcho = isEcho(record.Label, c.call) || c.call.Kind == activity.Tasks && q.describes&tasks == 0
	c.command = commandOf(record.Label, c.call)
	if c.call.Failed {
		result := record.Text
		if _, afterCall, hasCall := bytes.Cut(result, []byte(compaction.ResultHeading)); hasCall {
			result = afterCall
		}
		c.isRefused = activity.Activity{}.Given(string(result), true).IsRefused
	}
	subject := subjectOf(record, c.call)
	c.subjectBytes = len(subject)
	for i := range q.words {
		w, t := &q.words[i], &tallies[i]
		if w.describes&failure != 0 && c.call.Failed { // whatever it printed
			*t = tally{count: enough, best: 1, inSubject: 1, isFound: true, isWhole: true}
		} else if t.count > 0 {
			var inSubject tally
			w.count(subject, &inSubject)
			t.inSubject = inSubject.best
			// In a command, a word inside a path says little, and so does one such as "error".
			if !inSubject.isAlone && !w.isFile && c.call.File == "" && c.call.Kind != activity.Search || w.describes&failure != 0 {
				t.inSubject *= lesserWorth
			}
		}
	}
	q.findTogether(c, subject)
	q.findTogether(c, record.Text)
	return c
}

// findTogether notes the most words that one line of data has, and whether one has the phrase. To bound
// its cost, it looks only at the first lines with the word that the candidate has least often.
func (q *query) findTogether(c *candidate, data []byte) {
	const reach = 160 // bytes on either side, since a line may be a whole page
	rarest, found := 0, 0
	for i, t := range c.tallies {
		if t.count > 0 && !q.words[i].isFiller {
			if found++; found == 1 || t.count < c.tallies[rarest].count {
				rarest = i
			}
		}
	}
	if len(q.words) < 2 || found == 0 {
		return
	}
	for i := range q.words[rarest].spellings {
		spelling := &q.words[rarest].spellings[i]
		for at, left := spelling.index(data, 0), 2*enough; at >= 0 && left > 0 && !c.hasPhrase; left-- {
			start, end := max(at-reach, 0), min(at+len(spelling.text)+reach, len(data))
			start += bytes.LastIndexByte(data[start:at], '\n') + 1
			end = nextLine(data[:end], at)
			line := data[start:end]
			if words := q.wholeWordsIn(line); words.size() > max(c.together.size(), 1) {
				c.together = words
			}
			c.hasPhrase = c.hasPhrase || q.hasPhrase(line)
			at = spelling.index(data, end)
		}
	}
}

func (q *query) wholeWordsIn(line []byte) (words wordSet) {
	for i := range q.words {
		var t tally
		if q.words[i].count(line, &t); t.best == 1 && !q.words[i].isFiller {
			words |= 1 << i
		}
	}
	return words
}

// hasPhrase reports whether a line has the whole query as it was typed, and not as the start of a longer word.
func (q *query) hasPhrase(line []byte) bool {
	for at := q.phrase.index(line, 0); at >= 0; at = q.phrase.index(line, at+1) {
		if end := at + len(q.phrase.text); isBoundary(line, at) && (end == len(line) || !isLetterOrDigit(line[end])) {
			return true
		}
	}
	return false
}

// addCall joins a removed call to the candidate of its result. The result is what gets listed, unless the call
// has a word that the result lacks, or is what matters, as an edit is.
func (c *candidate) addCall(call *candidate) {
	if c.bytes <= compaction.ShortResult {
		*c = *call // which has all of such a result
		return
	}
	for i, t := range call.tallies {
		if t.best > c.tallies[i].best || c.call.Kind.Changes() {
			c.entry = call.entry
		}
		c.tallies[i].add(t)
	}
	c.bytes += call.bytes
	c.subjectBytes = call.subjectBytes
	c.hasPhrase = c.hasPhrase || call.hasPhrase
	if call.together.size() > c.together.size() {
		c.together = call.together
	}
}
