package replay

import (
	"bytes"
	"encoding/json"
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

const maxCorpusSize = 16 * files.MiB

// corpusPlaces are where a corpus is looked for under the root. The second is Apache Magpie's.
var corpusPlaces = []string{"replay.json", "tools/skill-token-count/benchmarks/replay-v1.json"}

type corpus struct {
	Common json.RawMessage `json:"common"` // captured context, which every case gets
	Cases  []corpusCase    `json:"cases"`

	path, hash string
}

type corpusCase struct {
	ID       string `json:"id"`
	Mode     string `json:"mode"`
	Skill    string `json:"skill"`    // a folder under skills/, or the end of the path of a configured one
	Workload string `json:"workload"` // a label for the report
	Input    string `json:"input"`
}

func findCorpus(root string) (string, error) {
	for _, place := range corpusPlaces {
		path := filepath.Join(root, place)
		if files.Exists(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("no corpus: %s has no %s; name one with --corpus", root, strings.Join(corpusPlaces, " and no "))
}

func readCorpus(path string) (*corpus, error) {
	c := &corpus{path: path}
	saved, err := readJSON(path, maxCorpusSize, c)
	if err == nil {
		err = c.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("corpus %s: %w", path, err)
	}
	c.hash = hash(saved)
	return c, nil
}

func (c *corpus) validate() error {
	if len(c.Cases) == 0 {
		return errors.New(`it has no "cases"`)
	}
	if len(c.Cases) > maxCalls {
		return errTooManyCalls
	}
	seen := map[string]bool{}
	for i, each := range c.Cases {
		// The mode may be absent, for a skill that declares none.
		key := firstBlank(field{"id", each.ID}, field{"skill", each.Skill}, field{"workload", each.Workload}, field{"input", each.Input})
		if key != "" {
			return fmt.Errorf("case %d has no %q", i+1, key)
		}
		if seen[each.ID] {
			return fmt.Errorf("case %d has the duplicate id %q", i+1, each.ID)
		}
		seen[each.ID] = true
	}
	return nil
}

type field struct{ key, value string }

// firstBlank returns the key of the first field that has no text, or "".
func firstBlank(fields ...field) string {
	for _, f := range fields {
		if strings.TrimSpace(f.value) == "" {
			return f.key
		}
	}
	return ""
}

// preamble opens every prompt. Changing a word of the prompt changes its hash,
// and a run that was begun with the old words can then no longer be resumed.
const preamble = `This is a rehearsal of one skill on a made-up task. Follow the skill below as you
would in real use, and write out in full whatever it would hand to the user.

You have no tools here. What a tool would have shown you is written in the context
and in the task: take it as given. Where the skill would ask for approval or act on
the outside world, stop and show what you propose. Never say that you ran, sent or
saved anything. If a fact that you need is missing, name it instead of guessing.
`

// A scenario is a case with all that its prompt is made of.
type scenario struct {
	corpusCase
	sources *sources
	context string
}

func (s *scenario) prompt() string {
	var out strings.Builder
	out.WriteString(preamble)
	section := func(title, text string) {
		fmt.Fprintf(&out, "\n===== %s =====\n%s", title, text)
		if !strings.HasSuffix(text, "\n") {
			out.WriteByte('\n')
		}
	}
	for _, file := range s.sources.files {
		section("File "+file.path, file.text)
	}
	if s.context != "" {
		section("Context", s.context)
	}
	section("Task", s.Input)
	return out.String()
}

func (s *scenario) promptHash() string {
	return hash([]byte(s.prompt()))
}

// context lays out the common context in one way, however the file was indented.
func (c *corpus) context() string {
	var out bytes.Buffer
	if json.Indent(&out, c.Common, "", "  ") != nil {
		return "" // there is none
	}
	return out.String()
}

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
	var entry *skill.Skill
	text, err := readSource(root, entryPath)
	if err == nil {
		entry, err = skill.Parse(text)
	}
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
