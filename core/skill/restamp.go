package skill

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// A Placement says where stamps go. The zero value is Top.
type Placement string

const (
	// Top puts a new stamp after license:, and rewrites an old one where it stands.
	Top Placement = "top"
	// Metadata puts every stamp under metadata:, where the Agent Skills specification
	// allows it. It acts as Top for a skill whose metadata is not a mapping.
	Metadata Placement = "metadata"
)

// Validate fails for an unknown placement.
func (p Placement) Validate() error {
	if p != "" && p != Top && p != Metadata {
		return fmt.Errorf("placement must be %q or %q, not %q", Top, Metadata, p)
	}
	return nil
}

// An Edit replaces a span with Text.
type Edit struct {
	Span
	Text string
}

// A Fix makes a skill's stamp current.
type Fix struct {
	Edits  []Edit // in file order, and none if the stamp is right already
	Tokens int    // what the stamp says afterwards
}

// Apply returns src with some edits made, which are in file order.
func Apply(src string, edits []Edit) string {
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(src[done:e.Start])
		out.WriteString(e.Text)
		done = e.End
	}
	return out.String() + src[done:]
}

// Restamp returns the least change that leaves one current stamp. The command
// line and the editor both apply it, and therefore cannot disagree.
func (s *Skill) Restamp(placement Placement) (Fix, error) {
	if err := s.checkStampable(); err != nil {
		return Fix{}, err
	}
	if s.Status() == Current && !s.misplaced(placement) {
		return Fix{Tokens: s.Tokens}, nil
	}
	fix := s.fixFor(placement, s.Tokens)
	if s.Status() == Stale && !s.misplaced(placement) {
		return fix, nil // only digits change
	}

	// Lines come or go. A new metadata: line is counted, and a line in the wrong
	// place could change its neighbour's value, so look at the result first.
	after, err := Parse(Apply(s.Source, fix.Edits))
	if err != nil {
		return Fix{}, fmt.Errorf("with a stamp it would be %w", err)
	}
	if _, ok := after.Stamp(); !ok || after.misplaced(placement) || !sameData(s, after) {
		if placement == Metadata {
			// metadata: is a string or a list. A stamp beside it is better than none.
			return s.Restamp(Top)
		}
		return Fix{}, errors.New("a stamp would change what the frontmatter means; write it with one key on each line")
	}
	return s.fixFor(placement, after.Tokens), nil
}

func (s *Skill) checkStampable() error {
	if s.IsPlain {
		return errors.New("only a skill gets a stamp")
	}
	if c := s.front.conflict; c != nil && !c.inStamps {
		return errors.New("the frontmatter has a merge conflict in more than its stamp; resolve it, then restamp")
	}
	if s.front.unclosed {
		return errors.New("the frontmatter is never closed; end it with a --- line")
	}
	if !s.front.exists() {
		if blank, rest := cutBlankLines(s.text(s.Body())); isDelimiter(lineFrom(strings.TrimLeft(rest, " \t"), 0)) {
			if blank == "" {
				return errors.New("no frontmatter to stamp, because --- is indented; move it to the margin")
			}
			return errors.New("no frontmatter to stamp, because --- is not on the first line; remove the blank lines above it")
		}
		return errors.New("no frontmatter to stamp; begin the file with name: and description: between two --- lines")
	}
	if slices.ContainsFunc(s.stamps, func(st stamp) bool { return st.overflows }) {
		return errors.New(stampKey + " goes on below its line; leave one number after it")
	}
	return nil
}

func (s *Skill) misplaced(placement Placement) bool {
	return placement == Metadata && len(s.stamps) == 1 && !s.stamps[0].inMetadata
}

// fixFor keeps the first stamp that stands where it may, and removes the others, with what a conflict in them left.
func (s *Skill) fixFor(placement Placement, tokens int) Fix {
	var edits []Edit
	if s.front.conflict != nil {
		for _, span := range s.front.conflict.dropped {
			edits = append(edits, Edit{span, ""})
		}
	}
	kept := false
	for _, st := range s.stamps {
		if kept || placement == Metadata && !st.inMetadata {
			edits = append(edits, Edit{st.whole, ""})
			continue
		}
		kept = true
		if st.isNumber {
			edits = append(edits, Edit{st.value, strconv.Itoa(tokens)})
		} else {
			edits = append(edits, Edit{st.value, " " + stampValue(tokens, st.inMetadata)})
		}
	}
	if !kept {
		edits = append(edits, s.front.insertStamp(placement, tokens)...)
	}
	sortEdits(edits)
	return Fix{edits, tokens}
}

// stampValue quotes the number under metadata, whose values must be strings.
func stampValue(tokens int, inMetadata bool) string {
	if inMetadata {
		return strconv.Quote(strconv.Itoa(tokens))
	}
	return strconv.Itoa(tokens)
}

func (f frontmatter) insertStamp(placement Placement, tokens int) []Edit {
	text := stampKey + ": " + stampValue(tokens, placement == Metadata)
	if metadata, ok := f.entry(metadataKey); ok && placement == Metadata {
		return append(metadata.removeNull(), metadata.insertChild(text))
	}
	// Magpie's surface_hash: stands right before license:, and must not move.
	anchor, indent := f.lines[len(f.lines)-2], ""
	if license, ok := f.entry("license"); ok {
		anchor = license.lastLine()
	}
	if len(f.entries) > 0 {
		indent = f.entries[0].lines[0].indent()
	}
	if placement == Metadata {
		text = metadataKey + ":" + anchor.eol + indent + "  " + text
	}
	return []Edit{insertAfter(anchor, indent+text)}
}

var writtenNull = lazy.Regexp(`^([ \t]+(?:~|null|Null|NULL))(?:[ \t]*$|[ \t]+#)`)

// removeNull removes a null that is spelled out as e's value, under which no key could stand.
func (e entry) removeNull() []Edit {
	at := writtenNull().FindStringSubmatchIndex(e.value.text)
	if at == nil {
		return nil
	}
	return []Edit{{Span{e.value.Start + at[2], e.value.Start + at[3]}, ""}}
}

// insertChild adds a line to the mapping that is e's value.
func (e entry) insertChild(text string) Edit {
	indent := e.lines[0].indent() + "  "
	if l, ok := e.openingBrace(); ok {
		if strings.TrimSpace(l.text) == "{" {
			return insertAfter(l, indent+text+",")
		}
		// On a line of its own, a restamp is a diff of that line alone.
		at := l.Start + len(l.indent()) + len("{")
		return Edit{Span{at, at}, l.eol + indent + text + "," + l.eol + indent}
	}
	if children := e.children(); len(children) > 0 {
		last := children[len(children)-1]
		return insertAfter(last.lastLine(), last.lines[0].indent()+text)
	}
	return insertAfter(e.lastLine(), indent+text)
}

func insertAfter(l line, text string) Edit {
	return Edit{Span{l.next(), l.next()}, text + l.eol}
}

// sameData reports whether YAML reads the same from both skills, stamps apart.
// It is true if the first could not be read at all.
func sameData(before, after *Skill) bool {
	want, err := before.data()
	if err != nil {
		return true
	}
	got, err := after.data()
	return err == nil && reflect.DeepEqual(got, want)
}

func (s *Skill) data() (map[string]any, error) {
	data := map[string]any{}
	document, err := s.front.document(nil)
	if err == nil && !document.IsZero() {
		err = document.Decode(&data)
	}
	if err != nil {
		return nil, err
	}
	delete(data, stampKey)
	switch metadata := data[metadataKey].(type) {
	case nil:
		delete(data, metadataKey)
	case map[string]any:
		if delete(metadata, stampKey); len(metadata) == 0 {
			delete(data, metadataKey)
		}
	case map[any]any:
		delete(metadata, stampKey)
	}
	return data, nil
}
