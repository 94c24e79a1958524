package skill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxKeys bounds one mapping, because the decoder compares each of its keys with every other.
const maxKeys = 1000

// alwaysLoaded are the keys whose values a host puts in its list of skills.
var alwaysLoaded = []string{"name", "description", "when_to_use"}

// fields is the frontmatter as YAML reads it.
type fields struct {
	values map[string]yaml.Node
	err    error
}

// readFields leaves out the stamps, whose faults are reported on their own.
func (f frontmatter) readFields(stamps []stamp) fields {
	document, err := f.document(stamps)
	if err != nil || document.IsZero() {
		return fields{err: err}
	}
	var values map[string]yaml.Node
	err = document.Decode(&values)
	return fields{values, err}
}

// document parses the frontmatter, less some stamps. Their lines and
// the delimiters become empty lines, so that an error names the file's own line.
func (f frontmatter) document(omit []stamp) (*yaml.Node, error) {
	text := make([]byte, 0, f.body)
	for _, l := range f.lines[:max(len(f.lines)-1, 0)] {
		var rest string
		if rest, _, omit = l.without(omit); !isDelimiter(l) {
			text = append(text, rest...)
		}
		text = append(text, '\n')
	}
	// A decoder stops at the end of a value such as {...}, so ask it for what follows.
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	err := decoder.Decode(&document)
	if err == nil {
		err = cmp.Or(decoder.Decode(new(yaml.Node)), errors.New("it holds a second document"))
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &document, checkKeys(&document)
}

// checkKeys finds the first repeated key. The decoder would make an error of every pair of them.
func checkKeys(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		lineOf := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if first, repeated := lineOf[key.Value]; repeated {
				return fmt.Errorf("line %d: key %q is already on line %d", key.Line, key.Value, first)
			}
			if lineOf[key.Value] = key.Line; len(lineOf) > maxKeys {
				return fmt.Errorf("line %d: a mapping has more than the limit of %d keys", key.Line, maxKeys)
			}
		}
	}
	for _, child := range node.Content {
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// Field returns the text of a top-level key, or "" if it is absent or not a scalar.
// In invalid YAML, which hosts often read anyway, it is the text as written.
func (s *Skill) Field(key string) string {
	if s.fields.err == nil {
		node, ok := s.fields.values[key]
		var text string
		if !ok || node.Decode(&text) != nil {
			return ""
		}
		return strings.TrimSpace(text)
	}
	e, ok := s.front.entry(key)
	if !ok {
		return ""
	}
	written := strings.Fields(s.text(Span{e.value.Start, e.lastLine().End}))
	return strings.TrimLeft(strings.Join(written, " "), "|>-+ ")
}

// FieldLine returns the line of a top-level key.
func (s *Skill) FieldLine(key string) (Span, bool) {
	e, ok := s.front.entry(key)
	if !ok {
		return s.FirstLine(), false
	}
	return e.lines[0].Span, true
}

// IsListed reports whether hosts tell the model of the skill at the start of a session.
// They do not if it sets disable-model-invocation, so that only the user can call it.
func (s *Skill) IsListed() bool {
	return !strings.EqualFold(s.Field("disable-model-invocation"), "true")
}

// yamlProblem splits the YAML error into the line at fault and its cause.
func (s *Skill) yamlProblem() (Span, string) {
	cause := strings.TrimPrefix(s.fields.err.Error(), "yaml: ")
	typeErr, isTypeErr := errors.AsType[*yaml.TypeError](s.fields.err)
	if isTypeErr {
		cause = typeErr.Errors[0]
	}
	var n int
	if _, err := fmt.Sscanf(cause, "line %d:", &n); err == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	if !isTypeErr {
		n = s.firstBadLine()
	}
	if n < 1 || n > len(s.front.lines) {
		return s.FirstLine(), cause
	}
	l := s.front.lines[n-1]
	_, value, _ := strings.Cut(l.text, ": ")
	switch {
	case strings.HasPrefix(cause, "cannot unmarshal"):
		cause = "it must be a mapping of keys to values"
	case strings.HasPrefix(cause, "mapping values are not allowed"):
		cause += "; put quotes around a value that holds a colon"
	case cause == "did not find expected key" && strings.IndexAny(strings.TrimSpace(value), `[{"'`) == 0:
		cause += "; put quotes around the whole of a value that begins with a bracket or a quote"
	}
	return l.Span, cause
}

// firstBadLine returns the number of the line with which the frontmatter gets its error.
// The decoder often names another: the one on which the enclosing mapping began.
func (s *Skill) firstBadLine() int {
	want := s.fields.err.Error()
	return 1 + sort.Search(len(s.front.lines), func(i int) bool {
		head := frontmatter{lines: s.front.lines[:min(i+2, len(s.front.lines))]} // the last line stands for the closing ---
		err := head.readFields(s.stamps).err
		return err != nil && err.Error() == want
	})
}
