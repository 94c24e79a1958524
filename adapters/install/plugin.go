package install

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/plugins"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	// binaryNote holds the binary's path, for a host that was started without the user's PATH.
	binaryNote = "binary.txt"
	// ignoreLine, in ignoreFile, keeps that note out of a repository.
	ignoreFile, ignoreLine = ".gitignore", "/" + binaryNote + "\n"
)

// A Plugin is a copy of an embedded folder, in a place where its host finds it unasked.
type Plugin struct {
	Host    string // also the name of the embedded folder
	Dir     string
	Entry   string // the file that the host runs
	Project string // empty for the user's copy
}

// files returns the embedded files by name.
func (p Plugin) files() map[string][]byte {
	files := map[string][]byte{}
	// What is embedded can always be read.
	_ = fs.WalkDir(plugins.Files, p.Host, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name[len(p.Host+"/"):]], err = plugins.Files.ReadFile(name)
		}
		return err
	})
	return files
}

// Write plans that the folder holds the plugin, and the path of the target's binary. It refuses to overwrite someone else's files.
func (p Plugin) Write(plan *Plan, t Target) error {
	binary, err := exec.LookPath(t.Binary)
	if err != nil {
		return err
	}
	found := p.files()
	found[binaryNote] = []byte(binary)
	plan.PluginDir = p.Dir
	wasInstalled := p.wasInstalled()
	for _, name := range slices.Sorted(maps.Keys(found)) {
		file := filepath.Join(p.Dir, name)
		if err := plan.checkInside(file); err != nil {
			return err
		}
		if files.Exists(file) && !wasInstalled && !p.holds(name, found[name]) {
			return fmt.Errorf("%s is in the way, and tokenstamp did not put it there: move it, and install again; nothing was changed", file)
		}
		if err := plan.write(file, found[name]); err != nil {
			return err
		}
	}
	return plan.EditText(filepath.Join(p.Dir, ignoreFile), func(text string) (string, error) {
		if withoutIgnoreLine(text) != text {
			return text, nil
		}
		mark, rules := files.CutMark(text)
		return mark + ignoreLine + rules, nil
	})
}

// Remove undoes Write. Any other file in the folder stays.
func (p Plugin) Remove(plan *Plan) error {
	files := p.files()
	plan.PluginDir = p.Dir
	if p.Project != "" {
		plan.Tidy(filepath.Dir(filepath.Dir(p.Dir)))
	}
	plan.Tidy(filepath.Dir(p.Dir))
	wasInstalled := p.wasInstalled()
	for _, name := range append(slices.Sorted(maps.Keys(files)), binaryNote) {
		if wasInstalled || p.holds(name, files[name]) {
			if err := plan.remove(filepath.Join(p.Dir, name)); err != nil {
				return err
			}
			plan.Tidy(p.Dir, filepath.Join(p.Dir, path.Dir(name)))
		}
	}
	return plan.EditText(filepath.Join(p.Dir, ignoreFile), func(text string) (string, error) { return withoutIgnoreLine(text), nil })
}

// wasInstalled reports whether the folder's files are from an install, of any release. A clone of a project lacks the note.
func (p Plugin) wasInstalled() bool {
	rules, _ := files.Read(filepath.Join(p.Dir, ignoreFile), MaxFileSize) // there may be none
	return files.Exists(filepath.Join(p.Dir, binaryNote)) || withoutIgnoreLine(string(rules)) != string(rules)
}

func withoutIgnoreLine(text string) string {
	mark, rules := files.CutMark(text)
	isOurs := func(line string) bool { return strings.TrimSpace(line) == strings.TrimSpace(ignoreLine) }
	return mark + strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(rules)), isOurs), "")
}

// holds reports whether a file has some content. Git may have given a project's copy other line endings.
func (p Plugin) holds(name string, content []byte) bool {
	found, err := files.Read(filepath.Join(p.Dir, name), MaxFileSize)
	return err == nil && bytes.Equal(bytes.ReplaceAll(found, []byte("\r\n"), []byte("\n")), content)
}

// Inspect reports whether the plugin is there, and records what is wrong with it.
func (p Plugin) Inspect(s *Status) bool {
	if !files.Exists(filepath.Join(p.Dir, p.Entry)) || slices.Contains(s.Locations, p.Dir) {
		return false
	}
	s.Locations = append(s.Locations, p.Dir)

	for name, content := range p.files() {
		if path.Ext(name) == ".js" && !p.holds(name, content) {
			s.Problem("the plugin in "+p.Dir+" is not the one of this release", Reinstall(p.Host, p.Project))
			s.outdated++
			break
		}
	}
	if binary, err := os.ReadFile(filepath.Join(p.Dir, binaryNote)); err == nil && !CanRun(string(binary)) {
		s.Problem(fmt.Sprintf("the plugin in %s starts %s, which is gone", p.Dir, binary), Reinstall(p.Host, p.Project))
	}
	return true
}
