package catalog

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A File is a text file of a skill other than its SKILL.md. An agent reads it on demand.
type File struct {
	Path   string `json:"path"` // relative to the skill's folder, with slashes
	Tokens int    `json:"tokens"`

	charged int // what counts against a budget
}

// Tiers splits a skill's tokens by when an agent pays for them.
type Tiers struct {
	Always   int `json:"always"`
	OnUse    int `json:"onUse"`
	OnDemand int `json:"onDemand"`
}

func charged(files []File) int {
	total := 0
	for _, f := range files {
		total += f.charged
	}
	return total
}

// Files measures the text files in a skill's folder as they are now. It leaves out
// links, hidden files, what git ignores, node_modules, nested skills and checkouts, and
// files over skill.MaxSize. A file of another name than SKILL.md does not own its folder.
func (c *Catalog) Files(e *Entry) []File {
	found := []File{}
	if _, isMisplaced := errors.AsType[placeError](e.Err); isMisplaced || files.KindOfAnyCase(e.File) != files.Skill {
		return found
	}
	folder := filepath.Dir(e.File)
	ignored := sync.OnceValue(func() map[string]bool { return c.ignore.under(folder) })
	_ = filepath.WalkDir(folder, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == folder || path == e.File {
			return nil //nolint:nilerr // what cannot be read cannot be loaded either
		}
		hidden := strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules" || ignored()[path]
		if d.IsDir() && (hidden || isSkillFolder(path) || files.IsCheckout(path)) {
			return fs.SkipDir
		}
		if !hidden && d.Type().IsRegular() {
			if file, ok := c.File(e, filepath.ToSlash(path[len(folder)+1:])); ok {
				found = append(found, file)
			}
		}
		return nil
	})
	return found
}

// MarkdownFiles returns the .md files in and below a folder, up to 10,000 folders. It follows no link,
// and leaves out other checkouts and the folders that git ignores, but for those that hold the file near.
func (c *Catalog) MarkdownFiles(top, near string) []string {
	var found []string
	ignored, folders := c.ignore.under(top), 0
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Type().IsRegular() && filepath.Ext(path) == ".md":
			found = append(found, path)
		case !d.IsDir() || path == top || files.Within(path, near):
		case folders == maxSideSearch || isNeverSearched(d.Name()) || ignored[path] || files.IsCheckout(path):
			return fs.SkipDir
		default:
			folders++
		}
		return nil //nolint:nilerr // what cannot be read cannot be edited either
	})
	return found
}

func isSkillFolder(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, files.SkillFile))
	return err == nil
}

// A fileCount is a file's measurement, good for as long as its size and time stay the same.
type fileCount struct {
	size            int64
	modified        time.Time
	isText          bool
	tokens, charged int
}

// File measures one file by its path from a skill's folder. It reports false
// unless that is a text file inside the folder.
func (c *Catalog) File(e *Entry, path string) (File, bool) {
	if !filepath.IsLocal(path) {
		return File{}, false
	}
	file := filepath.Join(filepath.Dir(e.File), filepath.FromSlash(path))
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || file == e.File {
		return File{}, false
	}
	cached, _ := c.counts.Load(file)
	count, ok := cached.(fileCount)
	if !ok || count.size != info.Size() || !count.modified.Equal(info.ModTime()) {
		count = fileCount{size: info.Size(), modified: info.ModTime()}
		if text, ok := c.readText(file); ok {
			count.isText, count.tokens = true, skill.Count(text)
			count.charged = skill.Budget{Exclude: c.config.Budget.Exclude}.Charge(text, count.tokens)
		}
		c.counts.Store(file, count)
	}
	return File{path, count.tokens, count.charged}, count.isText
}

func (c *Catalog) readText(file string) (string, bool) {
	data, err := readInside(c.Root, file, skill.MaxSize)
	return string(data), err == nil && utf8.Valid(data) && !bytes.Contains(data, []byte{0})
}

// Tiers adds up an entry that could be measured, and its other files. An instruction file is always
// loaded if it applies in the root, and is otherwise loaded on use of the files that it is about.
func (e *Entry) Tiers(files []File) Tiers {
	switch {
	case !e.plainKind.IsInstructions():
		tiers := Tiers{Always: e.Skill.Always, OnUse: e.Skill.OnUse}
		for _, f := range files {
			tiers.OnDemand += f.Tokens
		}
		return tiers
	case e.appliesInRoot():
		return Tiers{Always: e.Skill.Tokens}
	}
	return Tiers{OnUse: e.Skill.Tokens}
}

func (e *Entry) appliesInRoot() bool {
	if e.plainKind == files.Rule {
		_, hasPaths := e.Skill.FieldLine("paths")
		return strings.HasPrefix(e.Path, ".claude/") && (!hasPaths || e.Skill.Field("paths") == "**")
	}
	return slices.Contains([]string{".", ".claude", ".github"}, path.Dir(e.Path)) || !filepath.IsLocal(e.Path)
}
