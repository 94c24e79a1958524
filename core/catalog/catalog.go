// Package catalog finds the skills under a root, reads their configuration,
// checks them and restamps them on disk.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Options says which skills to load.
type Options struct {
	// Root is the folder that holds skills/ and the configuration.
	Root string
	// Paths, if any, are the only files and folders to look at.
	Paths []string
	// All takes every SKILL.md under the root, whatever the layout.
	All bool
	// Placement, if set, overrides the configuration's.
	Placement skill.Placement
}

// A Catalog is a set of skills as they were when it was loaded. It never changes.
type Catalog struct {
	Root    string   // absolute, with links resolved
	Entries []*Entry // the skills, sorted by folder
	// Instructions are the instruction files and rules that Options.Paths
	// names, and the others too if the configuration has a budget for them.
	Instructions []*Entry
	// Everything is Entries, and then Instructions.
	Everything []*Entry
	// ConfigErrors are the faults of the configuration. What was not understood has its default.
	ConfigErrors []skill.Finding
	Baseline     Baseline
	// Renamed are the files that the baseline's file still knows by an old path. Baseline has them under the new one.
	Renamed []Rename

	options Options
	config  config
	ignore  *ignoreRules
	counts  *sync.Map // path to fileCount, shared with reloads

	index          map[string]int  // by File, the position in Everything
	folders        []string        // that were searched
	problems       []skill.Finding // that no edit of a skill can change
	plugins        []plugin        // loaded only if a budget needs them
	alwaysOfOthers int             // always-loaded tokens of the skills that Options.Paths leaves out
	always         int             // the always-loaded tokens of all skills
	stampTally     func() stampTally
	peers          func() []*Entry // findPeers, once
	tookDefault    bool            // nothing said where to look, and skills/* had skills, so others may be left out
}

// Load finds and measures skills. A bad file does not fail it: the entry has an Err.
func Load(options Options) (*Catalog, error) {
	go skill.Count("") // loads the vocabulary while the files are found and read
	return (&Catalog{options: options}).Reload()
}

// Reload loads the catalog again, and counts only the files that changed.
func (c *Catalog) Reload() (*Catalog, error) {
	next, err := open(c.options)
	if err != nil {
		return nil, err
	}
	if c.counts != nil && slices.Equal(c.config.Budget.Exclude, next.config.Budget.Exclude) {
		next.counts = c.counts
	}
	next.load(c)
	return next, nil
}

// IsEmpty reports whether there is nothing to check: no skill, and no instruction file or plugin that has a budget.
func (c *Catalog) IsEmpty() bool {
	return len(c.Entries)+len(c.Instructions)+len(c.plugins) == 0
}

// SkillFiles returns the files of the skills that could be measured.
func (c *Catalog) SkillFiles() []string { return filesOf(c.Entries) }

// FindSkillFiles searches for the skills of a catalog that was only opened. It reads none, and so takes far less time than Load.
func (c *Catalog) FindSkillFiles() []string { return filesOf(c.discover(nil).sorted()) }

func filesOf(entries []*Entry) []string {
	var list []string
	for _, e := range entries {
		if e.Err == nil {
			list = append(list, e.File)
		}
	}
	return list
}

// load fills a catalog that has only been opened.
func (c *Catalog) load(earlier *Catalog) {
	paths := c.options.Paths
	found := c.discover(paths)
	if c.config.hasInstructionsBudget() {
		found.addInstructions(paths)
	}
	c.take(found, earlier)
	if len(paths) == 0 {
		c.problems = append(c.problems, c.idleGlobs(found.matched)...)
	} else if c.config.Budget.Catalog > 0 {
		c.alwaysOfOthers = alwaysLoaded(c.measureOthers(c.discover(nil)))
	}
	if c.config.Budget.PluginCatalog > 0 {
		plugins, problems := c.loadPlugins()
		c.plugins, c.problems = plugins, append(c.problems, problems...)
	}
	c.always = c.alwaysOfOthers + alwaysLoaded(c.Entries)
	if len(c.Baseline) > 0 {
		c.followRenames()
	}
}

// take makes what was found the catalog's entries, and measures them.
func (c *Catalog) take(found *finder, earlier *Catalog) {
	for _, e := range found.sorted() {
		if e.isPlain() {
			c.Instructions = append(c.Instructions, e)
		} else {
			c.Entries = append(c.Entries, e)
		}
	}
	c.Everything = slices.Concat(c.Entries, c.Instructions)
	c.index = make(map[string]int, len(c.Everything))
	for i, e := range c.Everything {
		c.index[e.File] = i
	}
	c.folders = found.folders
	c.problems = append(c.problems, found.outsideNotes()...)
	c.tookDefault = found.tookDefault
	eachOnAllCores(c.Everything, func(e *Entry) {
		e.read(earlier.Entry(e.File))
		if e.Skill != nil && c.rulesFor(e.Path).needFiles() {
			e.files = c.Files(e)
		}
		e.Findings = c.check(e)
	})
}

// measureOthers measures and returns what was found and is not in the catalog. It checks none of it.
func (c *Catalog) measureOthers(found *finder) []*Entry {
	others := slices.DeleteFunc(found.sorted(), func(e *Entry) bool { return c.Entry(e.File) != nil })
	eachOnAllCores(others, func(e *Entry) { e.read(nil) })
	return others
}

// readAhead is how many files are read and parsed while the first waits for the vocabulary.
const readAhead = 128

func eachOnAllCores(entries []*Entry, work func(*Entry)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + readAhead)
	for _, e := range entries {
		group.Go(func() error {
			work(e)
			return nil
		})
	}
	_ = group.Wait() // errors stay with their entries
}

// Open reads the configuration under root and looks for no skills. The result
// serves Edit, even for a root that does not exist.
func Open(root string) *Catalog {
	c, _ := open(Options{Root: root})
	return c
}

// open returns a catalog even with an error.
func open(options Options) (*Catalog, error) {
	root, err := files.Resolve(options.Root)
	c := &Catalog{Root: cmp.Or(root, options.Root), options: options, counts: new(sync.Map)}
	c.ignore = &ignoreRules{root: c.Root, byFolder: map[string]map[string]bool{}}
	c.peers = sync.OnceValue(c.findPeers)
	c.resetTally()
	if err != nil {
		return c, fmt.Errorf("root %s: %w", options.Root, files.Cause(err))
	}
	if !files.IsFolder(root) {
		return c, fmt.Errorf("root %s: not a folder", options.Root)
	}
	c.config, c.ConfigErrors = readConfig(root)
	c.Baseline, c.problems = readBaseline(root)
	return c, nil
}

// readInside reads one of the project's own files, unless a link leads it out of the root.
func readInside(root, file string, limit int64) ([]byte, error) {
	if files.Leaves(root, file) {
		return nil, files.ErrOutside
	}
	return files.ReadDecoded(file, limit)
}

func (c *Catalog) relative(path string) string {
	if rel, isBelow := strings.CutPrefix(path, c.Root+string(filepath.Separator)); isBelow {
		return filepath.ToSlash(rel)
	}
	if rel, err := filepath.Rel(c.Root, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// An Entry is one skill of a catalog, or another file that hosts load, such as AGENTS.md.
type Entry struct {
	Path  string       // relative to the root, with slashes
	File  string       // absolute, with linked folders resolved
	Skill *skill.Skill // nil if the file cannot be measured
	Err   error        // why not
	// Findings are all that is wrong with its text. The editor and the command line both report these.
	Findings []skill.Finding

	plainKind files.Kind // None for a skill
	linkNames []string   // of the links to its folder
	files     []File     // read at load time only if a budget needs them
}

// Status is the skill's status, or Invalid if there is no skill.
func (e *Entry) Status() skill.Status {
	if e.Skill == nil {
		return skill.Invalid
	}
	return e.Skill.Status()
}

// HasStamp reports whether the file could be measured and has a stamp, be it right or not.
func (e *Entry) HasStamp() bool { return e.Skill != nil && e.Skill.Placement() != "" }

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
	if i, ok := c.index[file]; ok {
		return c.Everything[i]
	}
	return nil
}

// Edit returns the entry for a file whose unsaved text is src. The file need not be in the catalog.
// An instruction file, a rule, a command or a sub-agent is measured by skill.ParsePlain.
func (c *Catalog) Edit(file, src string) *Entry {
	if saved := c.Entry(file); saved != nil {
		return c.Revise(saved, src)
	}
	e := &Entry{Path: c.relative(file), File: file}
	if kind := files.KindOfFile(file); kind != files.Skill {
		e.plainKind = kind
	}
	return c.Revise(e, src)
}

// Revise is Edit for the next text of an entry that Edit returned.
// It counts only what changed, even of a file that is not in the catalog.
func (c *Catalog) Revise(e *Entry, src string) *Entry {
	now := e.unread()
	now.parse(src, e)
	now.Findings = c.check(now)
	return now
}

// Reread returns an entry as its file is now.
func (c *Catalog) Reread(e *Entry) *Entry {
	now := e.unread()
	now.read(e)
	now.Findings = c.check(now)
	return now
}

// With returns a catalog in which edited entries, keyed by File, stand in for the saved ones.
func (c *Catalog) With(edited map[string]*Entry) *Catalog {
	view := *c
	view.Everything = slices.Clone(c.Everything)
	view.Entries, view.Instructions = view.Everything[:len(c.Entries)], view.Everything[len(c.Entries):]
	for file, e := range edited {
		if i, ok := c.index[file]; ok {
			view.Everything[i] = e
		}
	}
	view.always = view.alwaysOfOthers + alwaysLoaded(view.Entries)
	view.resetTally()
	return &view
}

// unread returns an entry for the same file, without all that depends on its text.
func (e *Entry) unread() *Entry {
	next := &Entry{Path: e.Path, File: e.File, plainKind: e.plainKind, linkNames: e.linkNames, files: e.files}
	if _, ok := errors.AsType[placeError](e.Err); ok {
		next.Err = e.Err
	}
	return next
}
