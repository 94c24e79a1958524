package startup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// maxFileSize is twice the largest instruction file that Claude Code loads.
const maxFileSize = 8 * files.MiB

// Files remembers what was read, so that scans for several hosts read each file once.
type Files struct {
	// Unsaved holds texts that stand in for the files on disk, by path with links resolved.
	Unsaved map[string]string
	// OnRead, if set, is told of each path the first time that it is asked for.
	OnRead func(path string)

	read map[place]readResult
}

// A place is a path, and the folder in which its file must lie, if any.
type place struct{ path, within string }

type readResult struct {
	doc *Document
	err error
}

// A Document is a file as a host reads it: as UTF-8, whatever it holds.
type Document struct {
	Path string // as it was asked for
	File string // with links resolved
	Text string
	// IsForeign says that the project leads to this file outside itself, so its text must not be shown.
	IsForeign bool
}

// open is load, once for each place.
func (f *Files) open(at place) (*Document, error) {
	known, ok := f.read[at]
	if !ok {
		if f.read == nil {
			f.read = map[place]readResult{}
		}
		if f.OnRead != nil {
			f.OnRead(at.path)
		}
		known.doc, known.err = f.load(at.path, at.within)
		f.read[at] = known
	}
	return known.doc, known.err
}

func (f *Files) load(path, within string) (*Document, error) {
	if text, ok := f.Unsaved[path]; ok {
		return &Document{Path: path, File: path, Text: text}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if within != "" && !files.Within(within, file) {
		return nil, files.ErrOutside
	}
	if text, ok := f.Unsaved[file]; ok {
		return &Document{Path: path, File: file, Text: text}, nil
	}
	data, err := files.Read(file, maxFileSize)
	if err != nil {
		return nil, err
	}
	return &Document{Path: path, File: file, Text: string(data)}, nil
}

// Read returns a file, or nil. One that is there and cannot be read is reported.
func (s *Scan) Read(path string) *Document {
	var within string
	if s.Home == "" {
		within = s.Project
	}
	if path == "" || within != "" && !files.Within(within, path) {
		return nil
	}
	shared, err := s.Files.open(place{path, within})
	if err != nil {
		s.reportUnreadable(path, err)
		return nil
	}
	if !utf8.ValidString(shared.Text) {
		s.Report(path, "is not saved as UTF-8, so a host misreads it or skips it")
	}
	doc := *shared
	doc.IsForeign = !files.Within(s.Project, doc.File) && s.isNamedByProject(path)
	return &doc
}

// ReadDir returns what a folder holds. One that is there and cannot be read is reported.
func (s *Scan) ReadDir(folder string) []fs.DirEntry {
	if folder == "" {
		return nil
	}
	if s.Home == "" && (!files.Within(s.Project, folder) || files.Leaves(s.Project, folder)) {
		s.reportUnreadable(folder, files.ErrOutside)
		return nil
	}
	children, err := os.ReadDir(folder)
	if err != nil {
		s.reportUnreadable(folder, err)
	}
	return children
}

func (s *Scan) reportUnreadable(path string, err error) {
	if errors.Is(err, files.ErrOutside) {
		s.addProblem(Problem{path, err.Error(), true})
	} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		s.Report(path, "cannot be read: %v", files.Cause(err))
	} else if target, err := os.Readlink(path); err == nil {
		s.Report(path, "is a link to %s, which does not exist", target)
	}
}

// Item returns the item that a document gives, still without a state.
func (d *Document) Item(kind files.Kind, name string) Item {
	return Item{Kind: kind, Name: name, Path: d.Path, File: d.File, IsForeign: d.IsForeign}
}

// Folder returns the name of the folder that holds the document.
func (d *Document) Folder() string { return filepath.Base(filepath.Dir(d.Path)) }

// Limits on one search, which may follow links anywhere.
const (
	maxFolders = 50_000
	maxDepth   = 32
)

// A Search says how a host looks through a folder. Links are followed.
type Search struct {
	Depth      int  // how many levels of folders to go down; 0 is as many as there are
	MaxFolders int  // where the host itself gives up, if it does
	Hidden     bool // whether to enter folders whose names begin with a dot
	// Takes picks the files. The level is 0 for those that stand in the folder itself.
	Takes func(name string, level int) bool
	// StopsAtSkill leaves out all else that a skill's folder holds.
	StopsAtSkill bool
	Skips        string // the name of folders that are not entered
}

// IsSkill takes the entry file of each folder.
func IsSkill(name string, _ int) bool { return name == files.SkillFile }

// IsMarkdown takes every Markdown file.
func IsMarkdown(name string, _ int) bool { return filepath.Ext(name) == ".md" }

// Find returns the files of a folder that a search takes, in the order of their paths.
func (s *Scan) Find(folder string, search Search) []*Document {
	if folder == "" {
		return nil
	}
	w := walker{scan: s, Search: search, foldersLeft: maxFolders}
	if search.MaxFolders > 0 {
		w.foldersLeft = search.MaxFolders
	}
	limit := w.foldersLeft
	w.walk(folder, nil)
	if w.foldersLeft < 0 {
		s.Report(folder, "holds more than %d folders, and the rest are not searched", limit)
	}
	return w.found
}

type walker struct {
	Search
	scan        *Scan
	foldersLeft int
	found       []*Document
}

// walk is given the folders that led here, to tell a circle of links.
func (w *walker) walk(folder string, parents []fs.FileInfo) {
	info, err := os.Stat(folder)
	if err != nil {
		w.scan.reportUnreadable(folder, err)
		return
	}
	if !info.IsDir() {
		return
	}
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		w.scan.Report(folder, "is a link back to a folder above it")
		return
	}
	if w.foldersLeft--; w.foldersLeft < 0 {
		return
	}
	children := w.scan.ReadDir(folder)
	level := len(parents)
	if i := slices.IndexFunc(children, func(child fs.DirEntry) bool { return IsSkill(child.Name(), level) }); i >= 0 && w.StopsAtSkill {
		children = children[i : i+1]
	}
	goesDeeper := level < maxDepth && (w.Depth == 0 || level < w.Depth)
	for _, child := range children {
		name, path := child.Name(), filepath.Join(folder, child.Name())
		mayBeFolder := child.IsDir() || child.Type()&fs.ModeSymlink != 0
		switch {
		case !child.IsDir() && w.Takes(name, level):
			if doc := w.scan.Read(path); doc != nil {
				w.found = append(w.found, doc)
			}
		case mayBeFolder && goesDeeper && name != w.Skips && (w.Hidden || !strings.HasPrefix(name, ".")):
			w.walk(path, append(parents, info))
		}
	}
}

// Glob returns the files that a pattern in the file from names, relative to a folder. It follows no link past a wildcard.
func (s *Scan) Glob(from, folder, glob string) []string {
	base, pattern := doublestar.SplitPattern(glob)
	if base = s.Follow(from, folder, base+"/"); base == "" {
		return nil
	}
	paths, _ := doublestar.Glob(globFS{os.DirFS(base).(fs.StatFS), s, base}, pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	slices.Sort(paths)
	for i, path := range paths {
		paths[i] = filepath.Join(base, path)
	}
	return paths
}

// A globFS lists folders only as the scan allows.
type globFS struct {
	fs.StatFS
	scan *Scan
	base string
}

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return g.scan.ReadDir(filepath.Join(g.base, name)), nil
}

// InstalledSkills returns the skills of Scan.Installed.
func (s *Scan) InstalledSkills() []*Document {
	var docs []*Document
	for _, path := range s.Installed {
		if doc := s.Read(path); doc != nil {
			docs = append(docs, doc)
		}
	}
	return docs
}

// Relative returns a document's path from a folder, with slashes and without its extension.
func (d *Document) Relative(folder string) string {
	rel, _ := filepath.Rel(folder, d.Path) // it was found there
	return filepath.ToSlash(strings.TrimSuffix(rel, filepath.Ext(rel)))
}

// A Seen holds the files that a host has taken, so that two links to one file count once.
type Seen map[string]bool

// First reports whether a document's file is new, and remembers it.
func (s Seen) First(doc *Document) bool {
	isFirst := !s[doc.File]
	s[doc.File] = true
	return isFirst
}

// Decode reads a file of settings over a value, and reports whether that worked.
// A file with any fault is reported and changes nothing, since hosts take none of it.
func Decode[T any](s *Scan, path string, unmarshal func([]byte, any) error, into *T) bool {
	doc := s.Read(path)
	if doc == nil {
		return false
	}
	if doc.IsForeign {
		s.foreignSettings = append(s.foreignSettings, doc.Text)
	}
	data, err := files.Decode([]byte(doc.Text))
	if err == nil {
		err = unmarshal(data, new(T)) // a trial, since decoders keep what came before a fault
	}
	if err != nil {
		s.Report(path, "is not valid, so none of its settings apply: %s", explain(err, data))
		return false
	}
	return unmarshal(data, into) == nil
}

// ReadJSON is Decode for settings that are looked up by their keys. A file that is missing or faulty is empty.
func (s *Scan) ReadJSON(path string, unmarshal func([]byte, any) error) gjson.Result {
	var raw json.RawMessage
	Decode(s, path, unmarshal, &raw)
	return gjson.ParseBytes(raw)
}

// explain points to the place in the user's file, where a decoder would name our Go types.
func explain(err error, data []byte) string {
	if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s has the wrong type (%s)", cmp.Or(fault.Field, "its value"), fault.Value)
	}
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", rawjson.ErrorLine(data, fault.Offset), fault)
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		text, _, _ := strings.Cut(strings.TrimPrefix(fault.Error(), "toml: "), " into ")
		return fmt.Sprintf("line %d: %s", line, text)
	}
	return err.Error()
}

// SortedBy sorts values in place as JavaScript's localeCompare does: a_b, a-b, ab, b10, b2, Zed.
func SortedBy[T any](values []T, name func(T) string) []T {
	if len(values) > 1 {
		order := collate.New(language.Und)
		slices.SortStableFunc(values, func(a, b T) int { return order.CompareString(name(a), name(b)) })
	}
	return values
}
