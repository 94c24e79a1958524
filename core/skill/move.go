package skill

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/util"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// ReferencesFolder is where the Agent Skills specification keeps what an agent reads on demand.
const ReferencesFolder = "references"

// A Move takes a section out of a file, into a new one that an agent reads only when it needs to.
// Every link leads where it led before. Moving "Deploy" to references/deploy.md:
//
//	SKILL.md, before             SKILL.md, after                               references/deploy.md
//	See [undo](#roll-back).      See [undo](references/deploy.md#roll-back).
//	## Deploy                    ## Deploy                                     ## Deploy
//	Run [it](scripts/go.sh).     See [references/deploy.md](references/…).     Run [it](../scripts/go.sh).
//	### Roll back                                                              ### Roll back
//	## Test                      ## Test
type Move struct {
	Edits []Edit // of the file's body, in order
	Text  string // of the new file

	paths   MovePaths
	source  string
	heading Span // which both files get, with its line ending
	content Span // which only the new file gets
	links   markdown.Links
	// before gives the offset of the anchor that each fragment named. The others give its fragment in each file.
	before       map[string]int
	inOld, inNew map[int]string
}

// MovePaths say where a move takes place. Each path is absolute, with slashes.
type MovePaths struct {
	Old, New string // the two files
	Root     string // where an address that begins with a slash starts
	// FindOld reports whether a path leads to the old file, be it through a symbolic link. It returns the path's real folder.
	FindOld func(file string) (folder string, isOld bool)
}

// Move works out how to move one of the outline's sections. It fails rather than break a link.
func (s *Skill) Move(section Section, paths MovePaths) (*Move, error) {
	// Blank lines stand for the frontmatter, so that offsets are in the whole file.
	links, ok := markdown.ReadLinks(strings.Repeat("\n", s.front.body) + s.text(s.Body()))
	if !ok {
		return nil, errors.New("a paragraph is too long for its links to be read")
	}
	m := &Move{source: s.Source, paths: paths, links: links, heading: s.headingBlock(section)}
	m.content = m.contentUpTo(s.sectionEnd(section))
	if m.content.Start >= m.content.End {
		return nil, errors.New("the section is empty")
	}
	if m.splitsFootnote() {
		return nil, errors.New("a footnote would be parted from its mark")
	}
	if found := placeholder().FindString(s.text(m.content)); found != "" && !s.IsPlain {
		return nil, fmt.Errorf("%s is filled in only in %s", strings.TrimSpace(found), files.SkillFile)
	}
	m.nameAnchors()

	eol := cmp.Or(lineFrom(s.Source, m.heading.Start).eol, "\n")
	m.Text = m.newText(s.IsPlain, eol)
	m.Edits = m.oldEdits(eol)
	if !m.keepsReferences(s.front.body) {
		return nil, errors.New("a link would lose its definition")
	}
	return m, nil
}

// headingBlock returns a heading's line, or its lines with the one that underlines them.
func (s *Skill) headingBlock(section Section) Span {
	isHashed := strings.HasPrefix(strings.ReplaceAll(strings.TrimLeft(s.text(section.Heading), " "), "\t", " "), strings.Repeat("#", section.Level)+" ")
	for l := range lines(s.Source, Span{section.Heading.Start, len(s.Source)}) {
		rule := strings.TrimSpace(l.text)
		isUnderline := l.Start > section.Heading.Start && (strings.Trim(rule, "=") == "" || strings.Trim(rule, "-") == "")
		if isHashed || isUnderline {
			return Span{section.Heading.Start, l.next()}
		}
	}
	return Span{section.Heading.Start, len(s.Source)}
}

func (s *Skill) sectionEnd(section Section) int {
	for _, next := range s.Outline().Sections {
		if next.Heading.Start > section.Heading.Start && next.Level <= section.Level {
			return next.Heading.Start
		}
	}
	return len(s.Source)
}

// contentUpTo leaves behind the blank lines at the section's end, and what leads in to the next one:
// a rule, an anchor, or a comment without a partner, which may open a generated block.
func (m *Move) contentUpTo(end int) Span {
	start := m.heading.End
	isComment := func(at int) bool { return strings.HasPrefix(m.source[at:], "<!--") }
	for {
		filled := len(strings.TrimRight(m.source[:end], " \t\r\n"))
		if filled <= start {
			return Span{start, start}
		}
		last := lineAround(m.source, filled)
		at := last.Start + len(last.indent())
		i, isDivider := slices.BinarySearch(m.links.Dividers, at)
		if isDivider && isComment(at) {
			earlier := slices.DeleteFunc(slices.Clone(m.links.Dividers[:i]), func(at int) bool { return at < start || !isComment(at) })
			isDivider = len(earlier)%2 == 0
		}
		if !isDivider {
			return Span{start, last.next()}
		}
		end = last.Start
	}
}

func (span Span) holds(offset int) bool { return span.Start <= offset && offset < span.End }

// whole returns what the new file gets.
func (m *Move) whole() Span { return Span{m.heading.Start, m.content.End} }

// stays reports whether the old file keeps the text at an offset.
func (m *Move) stays(offset int) bool { return !m.content.holds(offset) }

// placeholder matches what a host replaces as it loads a skill, and leaves as it is in a file that the agent reads.
var placeholder = lazy.Regexp("(?m)\\$ARGUMENTS\\b|\\$\\{CLAUDE_\\w+\\}|(?:^|\\s)!`[^`\n]+`|^```!")

var footnoteMark = lazy.Regexp(`\[\^[^\]\s]+\]:?`)

// splitsFootnote reports whether a footnote of GitHub's has its mark and its text on different sides.
func (m *Move) splitsFootnote() bool {
	marks := footnoteMark().FindAllStringIndex(m.source, -1)
	textMoves := map[string]bool{}
	for _, at := range marks {
		if mark, isText := strings.CutSuffix(m.source[at[0]:at[1]], ":"); isText {
			textMoves[mark] = m.content.holds(at[0])
		}
	}
	return slices.ContainsFunc(marks, func(at []int) bool {
		moves, hasText := textMoves[m.source[at[0]:at[1]]]
		return hasText && moves != m.content.holds(at[0])
	})
}

func (m *Move) nameAnchors() {
	var staying, going []markdown.Anchor
	all := markdown.Fragments(m.links.Anchors)
	m.before = map[string]int{}
	for _, a := range m.links.Anchors {
		if _, isTaken := m.before[all[a.At]]; !isTaken {
			m.before[all[a.At]] = a.At
		}
		if m.stays(a.At) {
			staying = append(staying, a)
		}
		if m.whole().holds(a.At) {
			going = append(going, a)
		}
	}
	m.inOld, m.inNew = markdown.Fragments(staying), markdown.Fragments(going)
}

func (m *Move) newText(hasImports bool, eol string) string {
	whole := m.whole()
	edits := m.readdress(m.links.Addresses, m.paths.Old, m.paths.New, whole.holds)
	if hasImports {
		for _, found := range markdown.Imports(m.source) {
			written := Span{found.Start + len("@"), found.End}
			// Without a dot or a slash it is more likely a person, as in "ask @maria".
			if text := m.source[written.Start:written.End]; whole.holds(found.Start) && strings.ContainsAny(text, "./") {
				edits = append(edits, Edit{written, m.address(text, m.paths.Old, m.paths.New)})
			}
		}
		sortEdits(edits)
	}
	text := Apply(m.source[:whole.End], edits)[whole.Start:]
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += eol
	}
	return text + m.borrowedDefinitions(whole.holds, m.paths.New, eol)
}

func (m *Move) oldEdits(eol string) []Edit {
	link := relativeTo(path.Dir(m.paths.Old), m.paths.New)
	// A plain link, since an @import would still be loaded with the file.
	stub := eol + "See [" + link + "](" + link + ")." + eol + m.borrowedDefinitions(m.stays, m.paths.Old, eol)
	if m.content.End < len(m.source) && !lineFrom(m.source, m.content.End).blank() {
		stub += eol
	}
	edits := append(m.readdress(m.links.Addresses, m.paths.Old, m.paths.Old, m.stays), Edit{m.content, stub})
	sortEdits(edits)
	return edits
}

func sortEdits(edits []Edit) {
	slices.SortFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
}

// ChangesFragments reports whether a link from another file could need an edit.
func (m *Move) ChangesFragments() bool {
	// Later headings are numbered anew only if one has gone.
	return len(m.inOld) < len(m.links.Anchors)
}

// EditsOf returns the edits that keep another file's links to the moved section working. Its path is absolute, with slashes.
func (m *Move) EditsOf(file string, links markdown.Links) []Edit {
	return m.readdress(links.Addresses, file, file, func(int) bool { return true })
}

// readdress returns the edits for those addresses that stand in some part of a text, which goes from one file to another or stays.
func (m *Move) readdress(addresses []markdown.Address, oldFile, newFile string, inPart func(offset int) bool) []Edit {
	var edits []Edit
	for _, a := range addresses {
		if now := m.address(a.Text, oldFile, newFile); now != a.Text && inPart(a.Start) {
			edits = append(edits, Edit{Span{a.Start, a.Start + len(a.Text)}, now})
		}
	}
	sortEdits(edits)
	return edits
}

// notRelative matches a scheme, a path from a root or from home, and a placeholder such as ${CLAUDE_SKILL_DIR}.
var notRelative = lazy.Regexp(`^(?:[A-Za-z][A-Za-z0-9+.-]*:|[/\\~${<])`)

// address returns how to write in newFile, after the move, what an address meant in oldFile.
func (m *Move) address(written, oldFile, newFile string) string {
	cut := strings.IndexAny(written+"#", "?#")
	file, suffix := m.follow(written[:cut], written[cut:], oldFile, newFile)
	if written == "" || notRelative().MatchString(written) || file == written[:cut] && newFile == oldFile {
		return file + suffix
	}
	target := oldFile
	if file != "" {
		target = path.Join(path.Dir(oldFile), file)
	}
	switch {
	case target == newFile && strings.HasPrefix(suffix, "#"):
		return suffix
	case strings.HasSuffix(file, "/"):
		suffix = "/" + suffix
	}
	return relativeTo(path.Dir(newFile), target) + suffix
}

// follow makes an address in oldFile lead to where its anchor has gone. The suffix has the query and the fragment.
// The folders stay as they are written, since they may be escaped, start at the root, or pass through a link.
func (m *Move) follow(file, suffix, oldFile, newFile string) (string, string) {
	query, fragment, _ := strings.Cut(suffix, "#")
	if fragment == "" {
		return file, suffix
	}
	folder, isOld := m.paths.FindOld(m.locate(file, oldFile))
	if !isOld {
		return file, suffix
	}
	target, fragment := m.anchor(fragment, newFile)
	if target == m.paths.New {
		file = path.Join(path.Dir(file), relativeTo(folder, target))
	}
	return file, query + "#" + fragment
}

// locate returns the file that the path of an address names, or "" if that is not on this machine.
func (m *Move) locate(written, linkFile string) string {
	file := unescape(written)
	switch {
	case file == "":
		return linkFile
	case !notRelative().MatchString(file):
		return path.Join(path.Dir(linkFile), file)
	case file[0] == '/' && !strings.HasPrefix(file, "//"):
		return path.Join(m.paths.Root, file)
	}
	return ""
}

// unescape reads a part of an address as Markdown and then a browser do.
func unescape(written string) string {
	text := html.UnescapeString(string(util.UnescapePunctuations([]byte(written))))
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// anchor returns the file and the fragment that an old fragment has become, for a link that stands in some file.
func (m *Move) anchor(written, linkFile string) (file, fragment string) {
	old := unescape(written)
	at, ok := m.before[old]
	if !ok {
		old = strings.ToLower(old)
		if at, ok = m.before[old]; !ok {
			return m.paths.Old, written
		}
	}
	file, fragment = m.paths.Old, m.inOld[at]
	if m.content.holds(at) || m.heading.holds(at) && linkFile == m.paths.New {
		file, fragment = m.paths.New, m.inNew[at]
	}
	if fragment == old {
		return file, written
	}
	return file, fragment
}

// relativeTo returns the address of a target from a folder. It leaves the characters of each name as they are.
func relativeTo(folder, target string) string {
	ups := 0
	for ; folder != path.Dir(folder) && !strings.HasPrefix(target+"/", folder+"/"); ups++ {
		folder = path.Dir(folder)
	}
	address := path.Clean(strings.Repeat("../", ups) + strings.TrimPrefix(strings.TrimPrefix(target, folder), "/"))
	if notRelative().MatchString(address) {
		return "./" + address
	}
	return address
}

// borrowedDefinitions repeats the definitions that some part of the text uses and does not hold.
func (m *Move) borrowedDefinitions(inPart func(offset int) bool, file, eol string) string {
	wanted := map[string]bool{}
	for _, r := range m.links.References {
		wanted[r.Label] = wanted[r.Label] || inPart(r.At)
	}
	var text strings.Builder
	for _, d := range m.links.Definitions {
		if wanted[d.Label] && !inPart(d.At) {
			text.WriteString(definitionLine(d, m.address(d.Address, m.paths.Old, file)) + eol)
		}
		wanted[d.Label] = false // only the first of a label counts
	}
	if text.Len() == 0 {
		return ""
	}
	return eol + text.String()
}

func definitionLine(d markdown.Definition, address string) string {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if address == "" || strings.ContainsAny(address, " ()") {
		address = "<" + address + ">"
	}
	line := "[" + oneLine(d.Written) + "]: " + address
	switch {
	case d.Title == "":
		return line
	case strings.Contains(strings.ReplaceAll(d.Title, `\"`, ""), `"`):
		return line + " '" + oneLine(d.Title) + "'"
	}
	return line + ` "` + oneLine(d.Title) + `"`
}

// keepsReferences reads both files as they will be. A repeated definition can end
// up in a block of code that is never closed, or behind another of its label.
func (m *Move) keepsReferences(bodyStart int) bool {
	leadsAsBefore := func(text, file string, inPart func(offset int) bool) bool {
		want := referenced(m.links, inPart)
		for label, address := range want {
			want[label] = m.address(address, m.paths.Old, file)
		}
		after, _ := markdown.ReadLinks(text)
		return maps.Equal(referenced(after, func(int) bool { return true }), want)
	}
	return len(m.links.References) == 0 ||
		leadsAsBefore(m.Text, m.paths.New, m.whole().holds) && leadsAsBefore(Apply(m.source, m.Edits)[bodyStart:], m.paths.Old, m.stays)
}

// referenced returns the address of each label that some part of a text uses.
func referenced(links markdown.Links, inPart func(offset int) bool) map[string]string {
	defined, used := map[string]string{}, map[string]string{}
	for _, d := range slices.Backward(links.Definitions) {
		defined[d.Label] = d.Address
	}
	for _, r := range links.References {
		if inPart(r.At) {
			used[r.Label] = defined[r.Label]
		}
	}
	return used
}

var (
	inlineAddress = lazy.Regexp(`\]\([^)]*\)|<[^>]*>`)
	deviceName    = lazy.Regexp(`^(con|prn|aux|nul|com\d|lpt\d)$`) // which Windows gives no file
)

// FileStem returns a name for a file that holds the section, without its extension: "step-1-build" for "Step 1: Build".
func (section Section) FileStem() string {
	const maxSize = 48
	isGap := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	stem := strings.Join(strings.FieldsFunc(strings.ToLower(inlineAddress().ReplaceAllString(section.Title, " ")), isGap), "-")
	if len(stem) > maxSize {
		stem = strings.ToValidUTF8(stem[:maxSize], "")
		if i := strings.LastIndexByte(stem, '-'); i > 0 {
			stem = stem[:i]
		}
	}
	// Where letter case is ignored, a host would load agents.md as AGENTS.md.
	if deviceName().MatchString(stem) || files.KindOfAnyCase(stem+".md") != files.None {
		return stem + "-section"
	}
	return cmp.Or(stem, "section")
}
