package startup

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// maxFrontmatterSize is over ten times that of real ones.
const maxFrontmatterSize = 64 << 10

// A Dialect is how a host reads frontmatter. Each one tries again after
// invalid YAML, with some values put in quotes, and no two agree on which. The zero value is plain YAML.
type Dialect struct {
	// EndsAnywhere lets the first "---" end the frontmatter, even in the middle of a line.
	EndsAnywhere bool
	// MayRepeat picks the keys that may stand twice, with the last value winning. For another key that is invalid.
	MayRepeat func(key string) bool
	// Requote returns the YAML to try in place of the value on a line, or "" to leave it alone.
	Requote func(value string, isNested bool) string
}

// A Frontmatter is the fields that open a file, and the text after them.
type Frontmatter struct {
	Exists  bool
	IsValid bool // if not, it has no fields
	// EndsEarly says that the host took a "---" inside a line for the end.
	EndsEarly bool
	Body      string

	fields *yaml.Node
}

// Parse reads the frontmatter of a text.
func (d Dialect) Parse(text string) Frontmatter {
	_, text = files.CutMark(text)
	head, body, ok := d.split(text)
	if !ok {
		return Frontmatter{Body: text}
	}
	head = strings.ReplaceAll(head, "\r\n", "\n")
	f := Frontmatter{Exists: true, EndsEarly: head != "" && !strings.HasSuffix(head, "\n"), Body: body}
	f.fields, f.IsValid = d.decode(head)
	if !f.IsValid && d.Requote != nil {
		f.fields, f.IsValid = d.decode(d.requoted(head))
	}
	return f
}

func (d Dialect) split(text string) (head, body string, ok bool) {
	first, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(first) != "---" {
		return "", "", false
	}
	if d.EndsAnywhere {
		return strings.Cut(rest, "---")
	}
	end := 0
	for line := range strings.Lines(rest) {
		if strings.TrimRight(line, " \t\r\n") == "---" {
			return rest[:end], rest[end+len(line):], true
		}
		end += len(line)
	}
	return "", "", false
}

func (d Dialect) decode(head string) (*yaml.Node, bool) {
	var document yaml.Node
	if len(head) > maxFrontmatterSize || yaml.Unmarshal([]byte(head), &document) != nil {
		return nil, false
	}
	if len(document.Content) == 0 {
		return nil, true
	}
	fields := document.Content[0]
	if fields.Kind != yaml.MappingNode {
		return nil, false
	}
	keys := map[string]bool{}
	for i := 0; i < len(fields.Content); i += 2 {
		key := fields.Content[i].Value
		if keys[key] && (d.MayRepeat == nil || !d.MayRepeat(key)) {
			return nil, false
		}
		keys[key] = true
	}
	return fields, true
}

func (d Dialect) requoted(head string) string {
	lines := strings.Split(head, "\n")
	for i, line := range lines {
		key, value, _ := strings.Cut(line, ": ")
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		if requoted := d.Requote(value, key != strings.TrimSpace(key)); requoted != "" {
			lines[i] = key + ": " + requoted
		}
	}
	return strings.Join(lines, "\n")
}

// find returns the value under a path of keys. It is zero if there is none.
func (f Frontmatter) find(keys ...string) *yaml.Node {
	node := f.fields
	for _, key := range keys {
		var found *yaml.Node
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				found = node.Content[i+1]
			}
		}
		if node = found; node != nil && node.Alias != nil {
			node = node.Alias
		}
	}
	if node == nil || node.ShortTag() == "!!null" {
		return &yaml.Node{}
	}
	return node
}

// Text returns a single value as it is written, be it a number. It is empty for a list or a mapping.
func (f Frontmatter) Text(keys ...string) string { return f.find(keys...).Value }

// The types that YAML gives to values.
const (
	TypeText    = "!!str"
	TypeMapping = "!!map"
)

// IsOtherThan reports whether a key has a value, and one of another type.
func (f Frontmatter) IsOtherThan(yamlType, key string) bool {
	node := f.find(key)
	return !node.IsZero() && node.ShortTag() != yamlType
}

// IsCollection reports whether the value under a path of keys is a list or a mapping.
func (f Frontmatter) IsCollection(keys ...string) bool {
	kind := f.find(keys...).Kind
	return kind == yaml.SequenceNode || kind == yaml.MappingNode
}

// IsTrue reports whether a key has YAML's own value true, which "yes" is not.
func (f Frontmatter) IsTrue(key string) bool {
	return !f.IsOtherThan("!!bool", key) && IsYes(f.Text(key))
}

// Object returns the fields as JSON in their order, for a host that takes the same settings from frontmatter and from JSON.
func (f Frontmatter) Object() gjson.Result {
	return gjson.ParseBytes(appendJSON(nil, f.find()))
}

// appendJSON writes every single value as text, and follows no alias.
func appendJSON(out []byte, node *yaml.Node) []byte {
	if node.Kind != yaml.MappingNode && node.Kind != yaml.SequenceNode {
		return gjson.AppendJSONString(out, node.Value)
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

// IsYes reports whether a value or a variable turns something on.
func IsYes(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}

// List returns the values of a list, or of a text with commas.
func (f Frontmatter) List(key string) []string {
	node := f.find(key)
	values := strings.Split(node.Value, ",")
	for _, element := range node.Content {
		values = append(values, element.Value)
	}
	var list []string
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			list = append(list, value)
		}
	}
	return list
}
