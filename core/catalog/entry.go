package catalog

import (
	"unsafe"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// An Entry is one skill of a catalog, or another file that hosts load, such as AGENTS.md.
type Entry struct {
	Path  string       // relative to the root, with slashes
	File  string       // absolute, with linked folders resolved
	Skill *skill.Skill // nil if the file cannot be measured
	Err   error        // why not

	plainKind files.Kind // None for a skill
	linkNames []string   // of the links to its folder
	findings  []skill.Finding
	files     []File // read at load time only if a budget needs them
}

// Status is the skill's status, or Invalid if there is no skill.
func (e *Entry) Status() skill.Status {
	if e.Skill == nil {
		return skill.Invalid
	}
	return e.Skill.Status()
}

func (e *Entry) isPlain() bool { return e.plainKind != files.None }

// read measures the entry's file. Of an earlier entry for it, which may be nil, it reuses what it can.
func (e *Entry) read(earlier *Entry) {
	if e.Err != nil {
		return
	}
	src, err := files.Read(e.File, skill.MaxSize)
	if err != nil {
		e.Err = files.Cause(err)
		return
	}
	// Nothing else has these bytes. A copy would double the memory that a check touches.
	e.parse(unsafe.String(unsafe.SliceData(src), len(src)), earlier) //nolint:gosec // see above
}

func (e *Entry) parse(src string, earlier *Entry) {
	switch {
	case e.Err != nil:
	case earlier != nil && earlier.Skill != nil && earlier.plainKind == e.plainKind:
		e.Skill, e.Err = earlier.Skill.Reparse(src)
	case e.isPlain():
		e.Skill, e.Err = skill.ParsePlain(src)
	default:
		e.Skill, e.Err = skill.Parse(src)
	}
}

// Entry returns the skill or instruction file of the catalog with this File, or nil.
func (c *Catalog) Entry(file string) *Entry {
	if list, i, ok := c.locate(file); ok {
		return list[i]
	}
	return nil
}

func (c *Catalog) locate(file string) (list []*Entry, i int, ok bool) {
	i, ok = c.index[file]
	if i >= len(c.Entries) {
		return c.Instructions, i - len(c.Entries), ok
	}
	return c.Entries, i, ok
}
