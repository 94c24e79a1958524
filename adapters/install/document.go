package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Dialect is the JSON that a host can read.
type Dialect int

// The dialects.
const (
	StrictJSON       Dialect = iota
	JSONWithComments         // and with trailing commas
)

// A Document is a JSON settings file. An edit leaves every other byte of it as
// it was. A path is the names, or for arrays the indexes, that lead to a value.
type Document struct {
	root   hujson.Value
	mark   []byte // the byte order mark, if any
	layout layout
}

// ReadDocument reads a settings file. One that is missing or blank is an empty object.
func ReadDocument(path string, syntax Dialect) (*Document, error) {
	data, err := files.Read(path, MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	doc, err := ParseDocument(data, syntax)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be parsed: %w", path, err)
	}
	return doc, nil
}

// ParseDocument is ReadDocument for the content of a file.
func ParseDocument(data []byte, syntax Dialect) (*Document, error) {
	mark, data := files.CutMark(data)
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	root, err := hujson.Parse(data)
	switch {
	case err != nil:
		// The rest of the message quotes the file, which may be a repository's link to a secret.
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return nil, errors.New("it is not valid JSON at " + place)
	case syntax == StrictJSON && !root.IsStandard():
		return nil, errors.New("it has a comment or a trailing comma, which its host does not accept")
	case root.Value.Kind() != '{':
		return nil, errors.New("it is not a JSON object")
	}
	return &Document{root: root, mark: mark, layout: layoutOf(&root)}, nil
}

func (d *Document) text() string { return string(d.mark) + string(d.root.Pack()) }

// HasBOM reports whether the file begins with a byte order mark.
func (d *Document) HasBOM() bool { return len(d.mark) > 0 }

// isEmpty is false for a document with nothing but a comment.
func (d *Document) isEmpty() bool {
	return string(bytes.Join(bytes.Fields(d.root.Pack()), nil)) == "{}"
}

func (d *Document) find(path []string) *hujson.Value {
	value := &d.root
	for _, step := range path {
		i := indexOf(value, step)
		if i < 0 {
			return nil
		}
		value = entriesOf(value)[i].last
	}
	return value
}

// Get returns the value at a path, which may not exist.
func (d *Document) Get(path ...string) gjson.Result {
	value := d.find(path)
	if value == nil {
		return gjson.Result{}
	}
	plain := value.Clone()
	plain.Minimize()
	return gjson.ParseBytes(plain.Pack())
}

// Set puts a value at a path, and makes the objects that lead to it. An equal value is left as it is written.
func (d *Document) Set(value any, path ...string) error {
	old := d.find(path)
	if old == nil {
		parent, name := path[:len(path)-1], path[len(path)-1]
		if d.find(parent) == nil {
			return d.Set(map[string]any{name: value}, parent...)
		}
		return d.insert(parent, '{', name, value)
	}
	fresh, err := d.layout.encode(value, len(path))
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(d.Get(path...).Value(), gjson.ParseBytes(fresh.Pack()).Value()) {
		old.Value = fresh.Value
	}
	return nil
}

// Push adds a value to the end of the array at a path, and makes the array if there is none.
func (d *Document) Push(value any, path ...string) error {
	if d.find(path) == nil {
		return d.Set([]any{value}, path...)
	}
	return d.insert(path, '[', "", value)
}

// insert adds a last entry to the object or array at a path.
func (d *Document) insert(path []string, kind hujson.Kind, name string, value any) error {
	parent := d.find(path)
	if parent.Value.Kind() != kind {
		want := map[hujson.Kind]string{'{': "an object", '[': "an array"}[kind]
		return fmt.Errorf("%q is not %s", strings.Join(path, "."), want)
	}
	fresh, err := d.layout.encode(value, len(path)+1)
	if err != nil {
		return err
	}
	before := d.layout.makeRoom(parent, &fresh, len(path))
	switch parent := parent.Value.(type) {
	case *hujson.Object:
		fresh.BeforeExtra = hujson.Extra(" ")
		key := hujson.Value{BeforeExtra: before, Value: hujson.String(name)}
		parent.Members = append(parent.Members, hujson.ObjectMember{Name: key, Value: fresh})
	case *hujson.Array:
		fresh.BeforeExtra = before
		parent.Elements = append(parent.Elements, fresh)
	}
	return nil
}

// Remove takes out the value at a path, and then each object or array that this leaves empty.
func (d *Document) Remove(path ...string) {
	if len(path) == 0 || d.find(path) == nil {
		return
	}
	above := path[:len(path)-1]
	parent := d.find(above)
	i := indexOf(parent, path[len(path)-1])
	closeGap(parent, i)
	switch parent := parent.Value.(type) {
	case *hujson.Object:
		parent.Members = slices.Delete(parent.Members, i, i+1)
	case *hujson.Array:
		parent.Elements = slices.Delete(parent.Elements, i, i+1)
	}
	if len(entriesOf(parent)) == 0 && closingOf(parent).IsStandard() {
		*closingOf(parent) = nil
		d.Remove(above...)
	}
}

// indexOf returns which entry of an object or array a step names, or -1.
// Of two members with one name the last counts, as it does for the hosts.
func indexOf(parent *hujson.Value, step string) int {
	switch parent := parent.Value.(type) {
	case *hujson.Object:
		for i, member := range slices.Backward(parent.Members) {
			if member.Name.Value.(hujson.Literal).String() == step {
				return i
			}
		}
	case *hujson.Array:
		if i, err := strconv.Atoi(step); err == nil && i < len(parent.Elements) {
			return i
		}
	}
	return -1
}
