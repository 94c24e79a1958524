package replay

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A project is a root, and the folders of the skills that its configuration selects.
type project struct {
	root    string   // absolute, without links
	folders []string // relative to the root, with slashes
}

func openProject(root string) (project, error) {
	resolved, err := files.Resolve(root)
	if err != nil {
		return project{}, fmt.Errorf("root %s: %w", root, files.Cause(err))
	}
	p := project{root: resolved}
	// Records can be summarised from any folder, which is not searched unless it is a project.
	if !files.Exists(filepath.Join(resolved, catalog.ConfigName)) {
		return p, nil
	}
	c, err := catalog.Load(catalog.Options{Root: resolved})
	if err != nil {
		return project{}, err
	}
	if len(c.ConfigErrors) > 0 {
		return project{}, c.ConfigErrors[0]
	}
	for _, e := range c.Entries {
		p.folders = append(p.folders, path.Dir(e.Path))
	}
	return p, nil
}

// folderOf finds a skill by the end of its folder's path. It is under skills/ unless the configuration says otherwise.
func (p project) folderOf(name string) (string, error) {
	usual := path.Join("skills", name)
	if path.IsAbs(name) || filepath.IsAbs(name) || !filepath.IsLocal(usual) {
		return "", fmt.Errorf("skill %q %w", name, errOutsideRoot)
	}
	var matches []string
	for _, folder := range p.folders {
		if strings.HasSuffix("/"+folder, "/"+name) {
			matches = append(matches, folder)
		}
	}
	switch {
	case len(matches) == 0 || slices.Contains(matches, usual):
		return usual, nil
	case slices.Contains(matches, name):
		return name, nil
	case len(matches) > 1:
		return "", fmt.Errorf("skill %q is both %q and %q; give more of its path", name, matches[0], matches[1])
	}
	return matches[0], nil
}

var errOutsideRoot = errors.New("lies outside the root")

// sources are the Markdown files directly in a skill's folder.
type sources struct {
	files  []sourceFile      // sorted by name
	hashes map[string]string // by path
	mode   string
	tokens int // of SKILL.md, as its stamp counts them
}

type sourceFile struct {
	path string // relative to the root, with slashes
	text string // with LF line endings
}

// readSources reads the skill of that name.
func (p project) readSources(name string) (*sources, error) {
	folder, err := p.folderOf(name)
	if err != nil {
		return nil, err
	}
	root := p.root
	entryPath := path.Join(folder, files.SkillFile)
	entry, err := readEntry(root, entryPath)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entryPath, err)
	}
	listing, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		return nil, err
	}

	s := &sources{hashes: map[string]string{}, mode: entry.Field("mode"), tokens: entry.Tokens}
	size := 0
	for _, item := range listing {
		if item.IsDir() || path.Ext(item.Name()) != ".md" {
			continue
		}
		file := sourceFile{path: path.Join(folder, item.Name())}
		if file.text, err = readSource(root, file.path); err != nil {
			return nil, fmt.Errorf("%s: %w", file.path, err)
		}
		if size += len(file.text); size > skill.MaxSize {
			return nil, fmt.Errorf("%s: its Markdown files are larger than the limit of %d MiB", folder, skill.MaxSize/files.MiB)
		}
		s.files = append(s.files, file)
		s.hashes[file.path] = hash([]byte(file.text))
	}
	return s, nil
}

func readEntry(root, file string) (*skill.Skill, error) {
	text, err := readSource(root, file)
	if err != nil {
		return nil, err
	}
	return skill.Parse(text)
}

// readSource follows links only within the root, because what it reads is sent to a model.
func readSource(root, file string) (string, error) {
	resolved, err := filepath.EvalSymlinks(filepath.Join(root, file))
	if err != nil {
		return "", files.Cause(err)
	}
	if !files.Within(root, resolved) {
		return "", fmt.Errorf("it %w, at %s", errOutsideRoot, resolved)
	}
	saved, err := files.Read(resolved, skill.MaxSize)
	if err != nil {
		return "", files.Cause(err)
	}
	text, err := files.DecodeStrictly(saved)
	return files.WithLF(string(text)), err
}

// firstDifference returns the first path, in order, that was edited, added or removed, or "".
func firstDifference(then, now map[string]string) string {
	first := ""
	for _, hashes := range []map[string]string{then, now} {
		for file := range hashes {
			if then[file] != now[file] && (first == "" || file < first) {
				first = file
			}
		}
	}
	return first
}
