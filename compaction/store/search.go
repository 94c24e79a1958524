package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	// An agent reads what a search finds and pays for it, so each text gets few lines.
	linesPerMatch = 5
	// secondLook is how many of the best texts are ranked again, by their lines. It
	// does not depend on the limit, so that the pages of a search follow on.
	secondLook = 50
)

// A Search asks for the stored texts that best match some words, as the owner of the data folder does.
type Search struct {
	Query   string
	Project string // a working folder, or "" for any project
	Session string // or "" for any
	Limit   int
}

// Results are what a search found.
type Results struct {
	Matches     []Match // the best first
	Total       int     // of the texts that match, which may be more
	HasAllWords bool    // some text has every word
	// Problems are the texts and packs that could not be read.
	Problems []error
	// SkippedUnfiled says that there are texts with no project, which a search of one project does not read.
	SkippedUnfiled bool
}

// A Match is a text that was found.
type Match struct {
	storedText
	Origin
	Lines     []Line // the best that match, in order
	MoreLines int    // that match as well
	// Result is the whole result of its call if that is short, and for a removed call the mark of a longer one. Lines has none of it.
	Result string

	rank *candidate
}

// A Line is a line of a text in which something matches.
type Line struct {
	Number int // as a Range takes it
	Text   string
	At     int // the offset in Text of the most telling match

	words  wordSet // without the fillers
	weight float64
}

// Search runs a search.
func (s *Store) Search(search Search) (*Results, error) {
	all, err := s.folder.listPacks()
	if err != nil {
		return nil, err
	}
	isOfProject := inProject(datadir.Project(search.Project), all)
	packs := within(all, func(o *Origin) bool {
		return (search.Project == "" || isOfProject(o)) && (search.Session == "" || o.Session == search.Session)
	})
	results, err := s.folder.search(packs, search.Query, "", search.Limit)
	if err != nil {
		return nil, err
	}
	results.SkippedUnfiled = search.Project != "" && slices.ContainsFunc(all, func(p listedPack) bool { return p.origin.Project == "" })
	return results, nil
}

// search reads some packs. The texts of ownSession, if that is set, come first.
func (f *folder) search(packs []listedPack, words, ownSession string, limit int) (*Results, error) {
	q, err := parseQuery(words)
	if err != nil {
		return nil, err
	}
	found, err := f.scanPacks(packs, q)
	if err != nil {
		return nil, err
	}
	if len(found.candidates) == 0 && q.allowParts() {
		if found, err = f.scanPacks(packs, q); err != nil {
			return nil, err
		}
	}
	rarities := found.rarities(q.words)
	ranked := found.rank(q, rarities, ownSession, limit)

	results := &Results{Total: len(ranked), Problems: found.problems}
	results.HasAllWords = slices.ContainsFunc(ranked, func(c *candidate) bool { return c.hasAll(q) })
	for _, c := range ranked {
		if len(results.Matches) >= max(limit, secondLook) {
			break
		}
		record, err := f.read(c.entry)
		if err == nil {
			results.Matches = append(results.Matches, q.newMatch(record, c, rarities))
			continue
		}
		results.Total--
		if !errors.Is(err, fs.ErrNotExist) {
			results.Problems = append(results.Problems, err)
		}
	}
	rankAgain(results.Matches[:min(len(results.Matches), secondLook)])
	results.Matches = results.Matches[:min(len(results.Matches), limit)]
	return results, nil
}

// newMatch picks a text's lines. It also raises the score of one that has the words on one line, or as they were typed.
func (q *query) newMatch(record storedText, c *candidate, rarities []float64) Match {
	m := Match{storedText: record, Origin: *c.origin, rank: c}
	m.Call.Outdated = m.Call.Outdated || m.changedOnDisk()
	text := record.Text
	if record.Role == compaction.RoleAttachment {
		text = ""
	}
	lines := q.matchingLines(text, rarities)
	bonus := q.closeness(slices.Concat(lines, q.matchingLines(record.Label, rarities)), rarities)
	if len(q.words) > 1 {
		for _, place := range []string{text, record.Label} {
			if q.hasPhrase(place) {
				c.hasPhrase = true
				bonus++
			}
		}
	}
	c.score *= 1 + bonus
	c.isQuoted = c.hasPhrase || len(q.words) == 1 && c.tallies[0].best == 1
	c.isSearchOutput = isSearchOutput(record, lines)

	if record.Call.IsInput && strings.Contains(text, compaction.ResultHeading) {
		at := strings.LastIndex(text, compaction.ResultHeading)
		m.Result = text[at+len(compaction.ResultHeading):]
		lines = q.matchingLines(text[:at], rarities)
		if m.what() == m.Label && !strings.Contains(m.Label, "…") {
			lines = nil // the label has all of the call
		}
	} else if record.Call.Step > 0 && !record.Call.IsInput && len(text) <= compaction.ShortResult {
		m.Result, lines = text, nil
	}
	m.Lines, m.MoreLines = bestLines(lines, linesPerMatch)
	return m
}

var (
	searchCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(grep|rg)\b`) })
	placeInFile   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\S+:)?\d+:`) })
)

// isSearchOutput reports whether some matching lines of a text were listed by grep or the like.
func isSearchOutput(record storedText, lines []Line) bool {
	hasPlace := func(line Line) bool { return placeInFile().MatchString(line.Text) }
	return record.Call.Kind == activity.Search || searchCommand().MatchString(record.Label) && slices.ContainsFunc(lines, hasPlace)
}

// changedOnDisk reports whether the file of a match is in its project, and was written after the match was stored.
func (m Match) changedOnDisk() bool {
	path := m.Call.File
	if path == "" || m.Project == "" {
		return false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(m.Project, path)
	}
	if !files.Within(m.Project, datadir.RealPath(path)) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(m.Time)
}

// hasPhrase reports whether a text has the whole query as it was typed, and not as the start of a longer word.
func (q *query) hasPhrase(text string) bool {
	data := []byte(text)
	for at := q.phrase.index(data, 0); at >= 0; at = q.phrase.index(data, at+1) {
		if end := at + len(q.phrase.text); isBoundary(data, at) && (end == len(data) || !isLetterOrDigit(data[end])) {
			return true
		}
	}
	return false
}

// closeness returns the share of the query's weight that the best line has, and 1 more if a line joins all of several words.
func (q *query) closeness(lines []Line, rarities []float64) float64 {
	var total, best, joined float64
	var wanted wordSet
	for i, w := range q.words {
		total += rarities[i]
		if !w.isFiller {
			wanted |= 1 << i
		}
	}
	for _, line := range lines {
		best = max(best, line.weight)
		if line.words == wanted && bits.OnesCount64(uint64(wanted)) > 1 {
			joined = 1
		}
	}
	return best/total + joined
}

func (q *query) matchingLines(text string, rarities []float64) []Line {
	var lines []Line
	data := []byte(text)
	// One pass over the text finds the few lines that are worth counting in.
	next, end := q.nextMatches(data), 0
	for _, numbered := range linesOf(text) {
		start := end
		if end += len(numbered.text); next(start) >= end {
			continue
		}
		line, heaviest := Line{Number: numbered.number, Text: numbered.text[numbered.labelBytes:]}, 0.0
		content := data[start+numbered.labelBytes : end]
		for i := range q.words {
			var t tally
			q.words[i].count(content, &t)
			weight := rarities[i] * float64(t.best)
			line.weight += weight
			if t.count > 0 && !q.words[i].isFiller {
				line.words |= 1 << i
			}
			if weight > heaviest {
				line.At, heaviest = int(t.at), weight
			}
		}
		if line.words == 0 {
			continue
		}
		if at := q.phrase.index(content, 0); at >= 0 {
			line.At = at
		}
		lines = append(lines, line)
	}
	return lines
}

// nextMatches returns a function that gives the first offset, from one on, where a word that is no filler
// may match, or else the end of data. The offsets that it is given must not fall.
func (q *query) nextMatches(data []byte) func(from int) int {
	var spellings []finder
	for _, w := range q.words {
		if !w.isFiller {
			spellings = append(spellings, w.spellings...)
		}
	}
	found := slices.Repeat([]int{-1}, len(spellings))
	return func(from int) int {
		for i := range spellings {
			if found[i] >= from {
				continue
			}
			if found[i] = spellings[i].index(data, from); found[i] < 0 {
				found[i] = len(data)
			}
		}
		return slices.Min(found)
	}
}

// bestLines picks the best line for each word, and then those that have more than half the weight
// of the best. It returns at most some of them, in the text's order, and how many more there are.
func bestLines(lines []Line, most int) (best []Line, more int) {
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(b.weight, a.weight) })
	var firsts, others []Line
	var seen wordSet
	for _, line := range lines {
		if line.words&^seen != 0 {
			firsts = append(firsts, line)
			seen |= line.words
		} else if line.weight > lines[0].weight/2 {
			others = append(others, line)
		}
	}
	picked := slices.Concat(firsts, others)
	best = picked[:min(len(picked), most)]
	slices.SortFunc(best, func(a, b Line) int { return cmp.Compare(a.Number, b.Number) })
	return best, len(picked) - len(best)
}

// searchIn lists the lines of one text that best match a query. It returns "" if none does.
func searchIn(text, words string) (string, error) {
	const mostLines = 30
	q, err := parseQuery(words)
	if err != nil {
		return "", err
	}
	// Here each line counts as a text, so a word that is on few of them weighs most.
	all := q.matchingLines(text, slices.Repeat([]float64{1}, len(q.words)))
	rarities := make([]float64, len(q.words))
	for i := range rarities {
		holders := 0
		for _, line := range all {
			holders += int(line.words >> i & 1)
		}
		if !q.words[i].isFiller {
			rarities[i] = rarity(holders, strings.Count(text, "\n")+1)
		}
	}
	var out strings.Builder
	lines, more := bestLines(q.matchingLines(text, rarities), mostLines)
	writeLines(&out, lines, more)
	return out.String(), nil
}

// A candidate is a stored text with some word of a query in it.
type candidate struct {
	entry     entry
	origin    *Origin
	time      string  // of storing, as the pack has it
	bytes     int     // of the text
	tallies   []tally // for each word
	callBytes int     // of its label, or of the whole command
	isEcho    bool    // it is an answer of recall or a list of removed calls, and so repeats other texts
	call      compaction.CallFacts

	isWeak         bool // it has only the less telling words
	isOwn          bool // it is of the session that searches
	isQuoted       bool // it has the phrase, or the only word
	isSearchOutput bool
	hasPhrase      bool // all of the query, as it was typed
	score          float64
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
func (f *folder) scanPacks(packs []listedPack, q *query) (*scan, error) {
	index, err := f.indexOf(packs)
	if err != nil {
		return nil, err
	}
	byPack := index.Entries.byPack()

	scans := make([]scan, runtime.GOMAXPROCS(0))
	var next atomic.Int64
	var workers sync.WaitGroup
	for i := range scans {
		workers.Go(func() {
			s, scanner := &scans[i], new(packScanner)
			for n := next.Add(1); n <= int64(len(packs)); n = next.Add(1) {
				listed := packs[n-1]
				pack, err := f.open(listed.number)
				if err == nil {
					// The pack itself has the last word on whose it is.
					if pack.originText() == listed.text {
						err = scanner.scan(pack, index.complete(pack, byPack[listed.number]), s.visitor(q, listed.origin))
					}
					pack.close()
				}
				// A pack may expire during a search.
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					s.problems = append(s.problems, err)
				}
			}
		})
	}
	workers.Wait()

	var all scan
	for _, s := range scans {
		all.candidates, all.problems = append(all.candidates, s.candidates...), append(all.problems, s.problems...)
		all.texts, all.bytes = all.texts+s.texts, all.bytes+s.bytes
	}
	return &all, nil
}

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
		_, facts, _ := bytes.Cut(record.Role, []byte(" "))
		c := &candidate{
			entry: e, origin: origin, time: string(record.Time), bytes: len(record.Text),
			tallies: slices.Clone(tallies), isEcho: isEcho(record.Label), call: parseFacts(string(facts)),
		}
		call, _ := callAndRest(record)
		c.callBytes = len(call)
		q.addFacts(c, record.Label)
		s.candidates = append(s.candidates, c)
	}
}

// count tallies the fillers of a query, or its other words, and reports whether any matches.
func (q *query) count(record rawText, tallies []tally, fillers bool) (found bool) {
	call, rest := callAndRest(record)
	for i := range q.words {
		if w, t := &q.words[i], &tallies[i]; w.isFiller == fillers {
			w.count(call, t)
			t.inCall = t.best
			if !t.isAlone && !w.isFile || w.meansFailure {
				t.inCall *= lesserWorth
			}
			w.count(rest, t)
			found = found || t.count > 0 || w.meansFailure && bytes.Contains(record.Role, []byte(",failed"))
		}
	}
	return found
}

// callAndRest splits a record. A label has only the start of a command, and a stored call has all of it.
func callAndRest(record rawText) (call, rest []byte) {
	if bytes.Contains(record.Role, []byte(" run,input")) {
		call, rest, _ = bytes.Cut(record.Text, []byte(compaction.ResultHeading))
		return call, rest
	}
	return record.Label, record.Text
}

// addFacts lets a word such as "failing" match a call that failed, whatever that printed. And an edit
// is about its file, so the code that its label quotes counts as any other text.
func (q *query) addFacts(c *candidate, label []byte) {
	for i := range q.words {
		w, t := &q.words[i], &c.tallies[i]
		if w.meansFailure && c.call.Failed {
			*t = tally{count: enough, best: 1, inCall: 1, isFound: true, isWhole: true}
		} else if t.inCall > 0 && !w.isFile && c.call.Kind.Changes() && c.call.File != "" {
			tool, _, _ := bytes.Cut(label, []byte(" "))
			var subject tally
			w.count(fmt.Appendf(nil, "%s %s", tool, c.call.File), &subject)
			t.inCall = min(t.inCall, subject.best)
		}
	}
}

func isEcho(label []byte) bool {
	tool, _, _ := bytes.Cut(label, []byte(" "))
	return activity.IsRecall(string(tool)) || bytes.Contains(label, []byte(compaction.RecallCommand)) || bytes.HasPrefix(label, []byte("removed tool calls"))
}
