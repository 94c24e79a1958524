package install

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// MaxFileSize is the limit for a host's settings file.
const MaxFileSize = 1 * files.MiB

// A Plan lists the files that must change. A dry run prints it, and a real run applies it.
type Plan struct {
	Changes []Change
	// Notes say what is left for the user to do.
	Notes []string
	// PluginDir is the folder of the plugin that some of the changes are in, if any.
	PluginDir string

	root string   // the project that every file must be in, if any
	tidy []string // folders to remove afterwards if they are empty, the deepest last
}

// NewPlan returns an empty plan for a target. One for a project opens no file outside that project.
func NewPlan(t Target) *Plan { return &Plan{root: t.Scope()} }

// An Action is what happens to a file.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
)

// A Change is one file's part in a plan.
type Change struct {
	Action       Action
	Path         string
	content, old []byte
}

// Apply makes all of the changes, or none. Each file is replaced atomically and keeps its mode and its owner.
func (p *Plan) Apply() error {
	var madeFolders []string
	for i, change := range p.Changes {
		madeFolders = append(madeFolders, missingFolders(change.Path)...)
		if err := change.apply(); err != nil {
			return p.undo(i, madeFolders, err)
		}
	}
	for _, dir := range slices.Backward(p.tidy) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // fails, as it should, if someone else's file is there
		}
	}
	return nil
}

func (c Change) apply() error {
	if c.Action == Remove {
		return os.Remove(c.Path)
	}
	return replaceFile(c.Path, c.content)
}

// missingFolders returns the folders that writing a file would make, the deepest last.
func missingFolders(path string) []string {
	var missing []string
	for folder := range files.Upwards(filepath.Dir(path)) {
		if _, err := os.Lstat(folder); err == nil {
			break
		}
		missing = slices.Insert(missing, 0, folder)
	}
	return missing
}

// undo takes back the changes before the one that failed, and returns the error for the user.
func (p *Plan) undo(failed int, madeFolders []string, cause error) error {
	outcome := "nothing was changed"
	for _, done := range slices.Backward(p.Changes[:failed]) {
		back := Change{Action: Update, Path: done.Path, content: done.old}
		if done.Action == Create {
			back.Action = Remove
			back.Path, _ = files.Destination(done.Path) // the file was just written there
		}
		if err := back.apply(); err != nil {
			outcome = done.Path + " could not be put back as it was"
		}
	}
	for _, folder := range slices.Backward(madeFolders) {
		_ = os.Remove(folder)
	}
	change := p.Changes[failed]
	return &WriteError{
		error: fmt.Errorf("cannot %s %s: %w; %s", change.Action, change.Path, files.Cause(cause), outcome),
		Path:  change.Path,
		Add:   added(change.old, change.content),
	}
}

// A WriteError says that a file could not be changed, as one in a read-only store cannot.
type WriteError struct {
	error
	Path string
	// Add is what the user would have to add to that file by hand. It is empty if the change adds nothing.
	Add string
}

func (e *WriteError) Unwrap() error { return e.error }

// added returns what is new in a settings file, and nothing of what was there, which may hold keys.
func added(before, after []byte) string {
	_, before = files.CutMark(before)
	_, after = files.CutMark(after)
	if value := gjson.ParseBytes(after); gjson.ValidBytes(after) && value.IsObject() {
		if news := addedJSON(gjson.ParseBytes(before), value); news != "" {
			return strings.TrimSpace(gjson.Get(news, "@pretty").Raw)
		}
		return ""
	}
	// Lines are counted, since one of ours may also stand in another table.
	known := map[string]int{}
	for line := range strings.Lines(string(before)) {
		known[strings.TrimSpace(line)]++
	}
	var news strings.Builder
	for line := range strings.Lines(string(after)) {
		if known[strings.TrimSpace(line)] > 0 {
			known[strings.TrimSpace(line)]--
		} else {
			news.WriteString(line)
		}
	}
	return strings.TrimSpace(news.String())
}

// addedJSON returns the members and elements of after that before lacks, in their places. It is empty if there are none.
func addedJSON(before, after gjson.Result) string {
	compact := func(value gjson.Result) string { return cmp.Or(value.Get("@ugly").Raw, value.Raw) }
	var news []string
	switch {
	case compact(before) == compact(after):
		return ""
	case before.IsObject() && after.IsObject():
		for key, value := range after.ForEach {
			if inner := addedJSON(before.Get(gjson.Escape(key.Str)), value); inner != "" {
				news = append(news, key.Raw+":"+inner)
			}
		}
	case before.IsArray() && after.IsArray():
		for _, value := range after.Array() {
			if !slices.ContainsFunc(before.Array(), func(old gjson.Result) bool { return compact(old) == compact(value) }) {
				news = append(news, value.Raw)
			}
		}
	default:
		return after.Raw
	}
	if len(news) == 0 {
		return ""
	}
	if after.IsObject() {
		return "{" + strings.Join(news, ",") + "}"
	}
	return "[" + strings.Join(news, ",") + "]"
}

// replaceFile gives a file new content at one stroke, or creates it. Settings
// are often links into a repository of dot files, and must stay so.
func replaceFile(path string, content []byte) error {
	path, err := files.Destination(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return files.Replace(path, content, 0o644)
}

// checkInside refuses a path that leads out of the project. A repository can hold a link to any of the user's files.
func (p *Plan) checkInside(path string) error {
	if p.root == "" {
		return nil
	}
	target, err := files.Destination(path)
	if err != nil {
		return err
	}
	if !files.Within(p.root, target) || files.Within(filepath.Join(p.root, ".git"), target) {
		return fmt.Errorf("%s leads to %s, which is not one of the project's files: remove that link, or leave out --project; nothing was changed", path, target)
	}
	return nil
}

// Tidy plans that folders go afterwards if they are empty. The deepest come last.
func (p *Plan) Tidy(dirs ...string) { p.tidy = append(p.tidy, dirs...) }

// Note adds a sentence on what is left for the user to do.
func (p *Plan) Note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// remove plans that a file is gone.
func (p *Plan) remove(path string) error {
	if err := p.checkInside(filepath.Dir(path)); err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil {
		change := Change{Action: Remove, Path: path}
		if info.Mode().IsRegular() {
			change.old, _ = files.Read(path, MaxFileSize) // only to put it back, if a later change fails
		}
		p.Changes = append(p.Changes, change)
	}
	return nil
}

// write plans that a file has some content, or is gone if that is empty.
func (p *Plan) write(path string, content []byte) error {
	return p.EditText(path, func(string) (string, error) { return string(content), nil })
}

// Keep is write for a file of tokenstamp's own, which may lie outside a project.
func (p *Plan) Keep(path string, content []byte) error {
	own := &Plan{}
	err := own.write(path, content)
	p.Changes = append(p.Changes, own.Changes...)
	p.Tidy(filepath.Dir(path))
	return err
}

// EditText plans an edit of a file. One that is missing is empty, and one that the edit empties is removed, unless it is a link.
func (p *Plan) EditText(path string, edit func(text string) (string, error)) error {
	if err := p.checkInside(path); err != nil {
		return err
	}
	change := Change{Action: Update, Path: path}
	old, err := files.Read(path, MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		change.Action = Create
	} else if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	text, err := edit(string(old))
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was changed", path, err)
	}
	if text == "" && isPlainFile(path) {
		change.Action = Remove
	}
	if text != string(old) {
		change.old, change.content = old, []byte(text)
		p.Changes = append(p.Changes, change)
	}
	return nil
}

// EditJSON is EditText for a settings file, which is empty when it has no member left.
func (p *Plan) EditJSON(path string, edit func(*Document) error) error {
	return p.EditText(path, func(text string) (string, error) {
		doc, err := ParseDocument([]byte(text), StrictJSON)
		if err != nil {
			return "", fmt.Errorf("it cannot be parsed: %w", err)
		}
		before := doc.text()
		switch err := edit(doc); {
		case err != nil || doc.text() == before:
			return text, err
		case doc.isEmpty() && isPlainFile(path):
			return "", nil
		}
		return doc.text(), nil
	})
}

func isPlainFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
