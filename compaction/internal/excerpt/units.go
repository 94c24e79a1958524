package excerpt

import (
	"iter"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// Sizes of units, in tokens.
const (
	// smallResult is whole or absent. A part of a short status or list reads like all of it.
	smallResult = 300
	// The most that stays in one unit. Anything longer is divided further.
	longestCode   = 1500
	longestRecord = 600
	longestList   = 200
	// The least that makes a unit. Anything shorter joins what follows.
	shortestParagraph = 20
	shortestRun       = 60
	shortestInnerCode = 150
)

// A source is a Source divided into units.
type source struct {
	Source
	lines      []line
	names      []fact // of all lines, in order
	words      []fact // that are no names, likewise
	isNumbered bool   // a tool has put a number before each line of a file
	units      []unit
	offers     []offer
	causes     []offer // of a failure, the most telling first

	call   *source // the lines of Call.Text, as one unit
	isCall bool
}

// A span is the lines from lo up to hi.
type span struct{ lo, hi int }

// A unit is lines that stay or go together, and the headings without which they would mislead.
type unit struct {
	span
	headings []span
	isCode   bool
}

// An offer is lines that can be picked together, in order: a unit under its headings, or an outline.
type offer []span

func (o offer) lines() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, s := range o {
			for i := s.lo; i < s.hi; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// A shape says whether a unit can start with a line.
type shape int8

const (
	plain  shape = iota
	blank        // or a gap, or grep's "--"
	closer       // starts with a closing bracket
	piece        // continues a long line
	record       // likewise, with a new JSON record
)

func newSource(from Source) source {
	s := source{Source: from}
	if from.Failure == nil {
		s.lines = split(from.Text)
	} else {
		s.lines = slices.Clone(from.Failure.lines)
	}
	s.readLines()
	outline := s.findSignatures()
	first, outputStart := 0, wrapperEnd(from.Text)
	for first < len(s.lines) && int(s.lines[first].start) < outputStart {
		first++
	}
	switch all := (span{first, len(s.lines)}); {
	case first == len(s.lines):
	case from.WholeCost <= smallResult:
		s.units = []unit{{span: all, isCode: s.IsFile}}
	default:
		s.divideSections(all)
	}
	s.makeOffers(outline)

	if c := from.Call; c != nil {
		call := source{Source: Source{Text: c.Text, Weight: c.Weight, IsFile: c.IsFile, IsReplaced: from.IsReplaced}, lines: split(c.Text)}
		call.isCall = true
		call.readLines()
		call.units = []unit{{span: span{0, len(call.lines)}, isCode: c.IsFile}}
		s.call = &call
	}
	return s
}

func (s *source) textOf(i int) string { return s.Text[s.lines[i].start:s.lines[i].end] }

// readLines finds the shape, the indentation and the cost of each line.
func (s *source) readLines() {
	// Rows of a table can begin with a rising number too, and that is data. Only a listing numbers its empty lines.
	s.isNumbered = s.IsFile && s.Failure == nil && s.WholeCost > smallResult && slices.ContainsFunc(s.lines, func(l line) bool {
		text := s.Text[l.start:l.end]
		return readLabel(text).length > 0 && bare(text) == ""
	})
	above := 0
	for i := range s.lines {
		l, text := &s.lines[i], s.textOf(i)
		switch {
		case i > 0 && s.Text[l.start-1] != '\n':
			l.shape, l.indent = piece, s.lines[i-1].indent
			if text[0] == '{' {
				l.shape = record
			}
		case s.IsFile:
			label := readLabel(text)
			if s.isNumbered && !label.hasPath && above > 0 && label.number == above+1 {
				l.body += int32(label.length)
			}
			above = label.number
			l.shape, l.indent = shapeOf(text[label.length:])
		default:
			l.shape, l.indent = shapeOf(text)
		}
		// A blank line joins the token of the line break above it.
		if body := s.Text[l.body:l.end]; strings.TrimSpace(body) != "" {
			l.cost = int16(tokens.Count(body))
		}
	}
}

func shapeOf(text string) (shape, int16) {
	content := strings.TrimLeft(text, " \t")
	indent := int16(len(text) - len(content))
	switch content = strings.TrimSpace(content); {
	case content == "" || content == "--" || isGap(content):
		return blank, indent
	case strings.IndexByte(")]}", content[0]) >= 0 || content == "end" || strings.HasPrefix(content, "</"):
		return closer, indent
	}
	return plain, indent
}

// divideSections divides a text that may have headings of files, and hunks under them.
func (s *source) divideSections(all span) {
	var headings []span
	from, isHunk := all.lo, false
	finish := func(end int) {
		switch section := (span{from, end}); {
		case from >= end:
		case isHunk && s.tokens(section) <= longestCode:
			s.units = append(s.units, unit{section, headings, true})
		case isHunk:
			s.divideHunk(section, headings)
		default:
			for _, paragraph := range s.cutAt(section, s.starts(section, 0, true), shortestParagraph) {
				s.divide(unit{paragraph, headings, s.IsFile}, 0)
			}
		}
	}
	for i := all.lo; i < all.hi; i++ {
		if length := s.headingAt(i); length > 0 {
			finish(i)
			headings = []span{{i, i + length}}
			from, isHunk = i+length, false
			i += length - 1
		} else if text := s.textOf(i); strings.HasPrefix(text, "@@ ") {
			finish(i)
			from, isHunk = i, true
		} else if isHunk && s.lines[i].shape == plain && !strings.ContainsAny(text[:1], ` +-\`) {
			finish(i)
			headings, from, isHunk = nil, i, false
		}
	}
	// A heading with nothing under it is a last word, such as "=== 39 passed ===".
	if len(headings) > 0 && s.tokens(span{from, all.hi}) == 0 {
		headings, from = nil, headings[0].lo
	}
	finish(all.hi)
}

// headingAt returns how many lines from i on name the file that the next lines are from, or 0.
func (s *source) headingAt(i int) int {
	if shape := s.lines[i].shape; shape != plain {
		return 0
	}
	text := strings.TrimRight(s.textOf(i), "\r\n")
	isDiff := strings.HasPrefix(text, "diff -") || strings.HasPrefix(text, "--- ") && i+1 < len(s.lines) && strings.HasPrefix(s.textOf(i+1), "+++ ")
	if isDiff {
		const longestHeader = 12
		end := i + 1
		for end < min(i+longestHeader, len(s.lines)) && !strings.HasPrefix(s.textOf(end), "@@ ") && !strings.HasPrefix(s.textOf(end), "diff -") {
			end++
		}
		return end - i
	}
	// head prints "==> a.go <==", and agents part the outputs of several commands with "=== name ===".
	rule := text[:min(len(text), 2)]
	isRule := (rule == "==" || rule == "--") && strings.HasSuffix(text, rule) && strings.Trim(text, "=- ") != ""
	if isRule || !s.IsFile && s.headsMatches(i, text) {
		return 1
	}
	return 0
}

// headsMatches tells a path that stands above its matches or its files from one in a plain list of paths.
func (s *source) headsMatches(i int, text string) bool {
	next := i + 1
	if next < len(s.lines) && isGap(s.textOf(next)) {
		next++
	}
	if next == len(s.lines) || !isPath(text) {
		return false
	}
	below := strings.TrimRight(s.textOf(next), "\r\n")
	label := readLabel(below)
	startsParagraph := i == 0 || s.lines[i-1].shape == blank
	return label.length > 0 && !label.hasPath || startsParagraph && (strings.HasSuffix(text, ":") || !isPath(below))
}

func isPath(text string) bool {
	return strings.ContainsAny(text, `./\`) && !strings.ContainsAny(text, "\t=(\"") && !strings.HasPrefix(text, " ") &&
		strings.Count(text, " ") <= strings.Count(text, "/") && readLabel(text).length == 0
}

// divideHunk divides a hunk that is too long for one unit, such as a new file, by the code in it.
func (s *source) divideHunk(hunk span, headings []span) {
	for i := hunk.lo + 1; i < hunk.hi; i++ {
		if l := &s.lines[i]; l.shape != piece && l.shape != record {
			l.shape, l.indent = shapeOf(s.textOf(i)[1:])
		}
	}
	s.divide(unit{span{hunk.lo + 1, hunk.hi}, append(slices.Clip(headings), span{hunk.lo, hunk.lo + 1}), true}, 0)
}

// divide adds a unit, or the parts of one that is too long. It goes by blank lines and indentation alone:
//
//	class Cart:              one block, so its first line becomes a heading, and the rest is divided
//	    def add(self):       a unit under that heading
//	        ...
//
//	    def total(self):     the next, since it follows a blank line and nothing is indented less
//	        ...
func (s *source) divide(u unit, depth int) {
	const deepest = 12
	margin, isNested := s.margin(u.span)
	starts := s.starts(u.span, margin, false)
	body := s.bodyOf(u.span, margin, starts)
	longest, shortest := longestList, shortestRun
	switch {
	case u.isCode && s.signatures(u.span) > 2: // a class with its methods
	case u.isCode && isNested:
		longest, shortest = longestCode, shortestInnerCode
	case len(starts) == 0 || body > 0 && s.tokens(u.span) < s.WholeCost/2:
		longest = longestRecord
	}
	if s.tokens(u.span) <= longest || u.hi-u.lo == 1 {
		s.units = append(s.units, u)
		return
	}

	switch paragraphs := s.starts(u.span, margin, true); {
	case depth >= deepest || body == 0 && len(starts) == 0:
		for _, run := range s.cutAt(u.span, s.pieces(u.span), shortest) {
			s.units = append(s.units, unit{run, u.headings, u.isCode})
		}
	case len(paragraphs) == 0 && body > 0:
		s.divide(unit{span{body, u.hi}, append(slices.Clip(u.headings), span{u.lo, body}), u.isCode}, depth+1)
	default:
		if len(paragraphs) > 0 {
			starts = paragraphs
		}
		parts := s.cutAt(u.span, starts, shortest)
		if last := starts[len(starts)-1]; len(parts) == 1 {
			parts = []span{{u.lo, last}, {last, u.hi}}
		}
		for _, part := range parts {
			s.divide(unit{part, u.headings, u.isCode}, depth+1)
		}
	}
}

// margin returns the least indentation of some lines, and whether any is indented.
func (s *source) margin(within span) (margin int16, isNested bool) {
	margin = maxLine
	for _, l := range s.lines[within.lo:within.hi] {
		if l.shape == plain {
			margin, isNested = min(margin, l.indent), isNested || l.indent > 0
		}
	}
	return margin, isNested
}

// starts returns the lines after the first that begin something new at a margin.
func (s *source) starts(within span, margin int16, afterBlank bool) []int {
	var starts []int
	for i := within.lo + 1; i < within.hi; i++ {
		if l := s.lines[i]; l.shape == plain && l.indent <= margin && (!afterBlank || s.lines[i-1].shape == blank) {
			starts = append(starts, i)
		}
	}
	return starts
}

// bodyOf returns where the indented body starts if some lines are one block under a short head, and otherwise 0.
func (s *source) bodyOf(within span, margin int16, starts []int) int {
	const longestHead = 30 // lines, with a comment
	if s.lines[within.lo].indent > margin {
		return 0
	}
	for i := within.lo + 1; i < min(within.hi, within.lo+longestHead); i++ {
		if l := s.lines[i]; l.shape == plain && l.indent > margin {
			if len(starts) > 0 && starts[len(starts)-1] > i {
				return 0
			}
			return i
		}
	}
	return 0
}

// pieces returns where lines without any structure can be cut: between records if they have some, else anywhere.
func (s *source) pieces(within span) []int {
	var records, all []int
	for i := within.lo + 1; i < within.hi; i++ {
		all = append(all, i)
		if s.lines[i].shape == record {
			records = append(records, i)
		}
	}
	if len(records) > 0 && s.tokens(within)/len(records) <= longestRecord {
		return records
	}
	return all
}

// cutAt cuts lines at those of the starts that leave no part under shortest tokens.
func (s *source) cutAt(all span, starts []int, shortest int) []span {
	var parts []span
	from, counted, size := all.lo, all.lo, 0
	for _, start := range starts {
		size += s.tokens(span{counted, start})
		counted = start
		if size >= shortest {
			parts = append(parts, span{from, start})
			from, size = start, 0
		}
	}
	rest := span{from, all.hi}
	if isScrap := s.tokens(span{from + 1, all.hi}) == 0 && s.tokens(rest) < shortest; isScrap && len(parts) > 0 && !s.isOutcome(rest) {
		parts[len(parts)-1].hi = all.hi
		return parts
	}
	return append(parts, rest)
}

func (s *source) signatures(within span) (count int) {
	for _, l := range s.lines[within.lo:within.hi] {
		if l.isSignature {
			count++
		}
	}
	return count
}

func (s *source) tokens(of span) (total int) {
	for _, l := range s.lines[of.lo:of.hi] {
		total += int(l.cost)
	}
	return total
}

// makeOffers lists what can be picked.
func (s *source) makeOffers(outline offer) {
	if s.Call != nil {
		s.offers = append(s.offers, nil) // the call alone
	}
	outcome := s.outcome()
	for _, u := range s.units {
		// Each unit keeps its line number, so that it still has one if a later compaction cuts the unit above.
		if l := &s.lines[u.lo]; l.body != l.start {
			l.body = l.start
			l.cost = int16(tokens.Count(s.textOf(u.lo)))
		}
		o := append(slices.Clip(u.headings), u.span)
		for _, part := range outcome {
			if !slices.Contains(o, part) {
				o = append(o, part)
			}
		}
		s.offers = append(s.offers, o)
	}
	if len(outline) > 1 && len(s.units) > 1 {
		s.offers = append(s.offers, outline)
	}
	if s.Failure == nil {
		return
	}
	for _, cause := range s.Failure.causes {
		var headings []span
		if at := slices.IndexFunc(s.units, func(u unit) bool { return u.lo <= cause && cause < u.hi }); at >= 0 {
			headings = slices.Clip(s.units[at].headings)
		}
		s.causes = append(s.causes, append(headings, span{cause, cause + 1}))
	}
	if len(s.units) == 1 {
		s.causes = slices.Insert(s.causes, 0, offer{s.units[0].span})
	}
}

// outcome returns the short paragraph that ends a command's output, if there is one. No other unit is picked without it.
func (s *source) outcome() offer {
	if len(s.units) < 2 {
		return nil
	}
	last := s.units[len(s.units)-1]
	if last.isCode || !s.isOutcome(last.span) {
		return nil
	}
	return append(slices.Clip(last.headings), last.span)
}

// isOutcome takes lines that are not the first.
func (s *source) isOutcome(lines span) bool {
	standsApart := s.lines[lines.lo-1].shape == blank || s.headingAt(lines.lo) > 0
	return s.IsCommand && lines.hi == len(s.lines) && standsApart && s.tokens(lines) <= longestList
}

// findSignatures returns the outline of a file: the lines that open a block at its margin or directly in a class, and Markdown's headings.
func (s *source) findSignatures() offer {
	const shortestSignature = 10
	if !s.IsFile {
		return nil
	}
	var outline offer
	memberIndent := int16(-1) // of the class that the line is in
	for i := range len(s.lines) - 1 {
		l, below := &s.lines[i], s.lines[i+1]
		if l.shape != plain {
			continue
		}
		text, opens := bare(s.textOf(i)), below.shape == plain && below.indent > l.indent
		switch {
		case s.headingAt(i) > 0:
			outline = append(outline, span{i, i + 1})
			continue
		case l.indent == 0:
			memberIndent = -1
			if opens && (strings.Contains(text, "class ") || !strings.Contains(text, "(")) {
				memberIndent = below.indent
			}
			isHeading := strings.HasPrefix(text, "#") && below.shape == blank && (i == 0 || s.lines[i-1].shape == blank)
			l.isSignature = isHeading || opens && len(text) >= shortestSignature && !strings.ContainsAny(text[:1], "-*0123456789")
		case l.indent == memberIndent:
			l.isSignature = opens && strings.Contains(text, "(")
		}
		if l.isSignature {
			outline = append(outline, span{i, i + 1})
		}
	}
	return outline
}

// cost returns about how many tokens an offer adds to the kept lines.
func (s *source) cost(o offer, kept []bool) (total int) {
	const gapCost, numberCost, rangeCost = 2, 2, 5
	previous := -1
	for i := range o.lines() {
		if l := &s.lines[i]; !kept[i] {
			total += int(l.cost)
			if previous != i-1 && !kept[i-1] {
				total += gapCost
				if l.body != l.start {
					total += numberCost
				}
				if l.isSignature && s.isNumbered {
					total += rangeCost
				}
			}
		}
		previous = i
	}
	return total
}
