package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// commandMoved is the client's own. It follows a move, with the URIs of the new file, the old one and any others that changed.
const commandMoved = "tokenstamp.moved"

// movesOffered is how many of the largest sections are offered as fixes for a file that is too large.
const movesOffered = 3

// A mover makes the code actions that move a section out of a document. It reads
// Markdown and the disk, so it holds copies and works without the lock.
type mover struct {
	document
	view       *catalog.Catalog
	usesStamps bool
	buffers    map[string]document // all that is open, by real file
	can        abilities
	linking    func() []linkingFile // linkingFiles, once

	fixes     []protocol.Diagnostic // that say that the file is too large
	largest   []skill.Section       // which would mend those
	onHeading []skill.Section       // the one at the cursor, if there is one
}

// moverFor returns nil unless the cursor is on a heading, or on a finding that a move would help with.
func (s *server) moverFor(d *document, params *protocol.CodeActionParams) *mover {
	// A file in a folder of rules or commands would be loaded as one.
	if !s.client.can.createFiles || !d.isMeasured() || d.kind != files.Skill && d.kind != files.Instructions {
		return nil
	}
	var fixes []protocol.Diagnostic
	var largest, onHeading []skill.Section
	lines := params.Range
	sections := d.outliner.Outline(d.entry.Skill).Sections
	if wants(params.Context.Only, protocol.CodeActionKindQuickFix) {
		tooLarge := slices.DeleteFunc(d.findings(), func(f skill.Finding) bool {
			return !isAboutSize(d, f) || f.Line <= int(lines.Start.Line) || f.Line > int(lines.End.Line)+1
		})
		if len(tooLarge) > 0 {
			fixes, largest = s.diagnostics(d, tooLarge), largestParts(sections)
		}
	}
	cursor := d.mapper().positionOffset(lines.Start)
	for _, section := range sections {
		if touches(section.Heading, cursor) && wants(params.Context.Only, protocol.CodeActionKindRefactorExtract) && !slices.Contains(largest, section) {
			onHeading = append(onHeading, section)
		}
	}
	if len(largest)+len(onHeading) == 0 {
		return nil
	}
	m := s.newMover(d)
	m.fixes, m.largest, m.onHeading = fixes, largest, onHeading
	return m
}

func (s *server) newMover(d *document) *mover {
	m := &mover{document: *d, view: d.project.view, usesStamps: d.project.usesStamps, can: s.client.can, buffers: map[string]document{}}
	for _, open := range slices.Concat(slices.Collect(maps.Values(s.open)), slices.Collect(maps.Values(s.others)), d.project.documents) {
		m.buffers[open.file] = *open
	}
	m.linking = sync.OnceValue(m.linkingFiles)
	return m
}

// isAboutSize reports whether a finding says that the body has too much text. The budgets
// of the description and of a skill's other files are reported above the body.
func isAboutSize(d *document, f skill.Finding) bool {
	return f.Code == skill.LargeBody || f.Code == skill.UnreadInstructions || f.Code == skill.OverBudget && f.Start >= d.entry.Skill.Body().Start
}

// largestParts returns the largest of the sections that lie in no other, not counting a title over all of them.
func largestParts(sections []skill.Section) []skill.Section {
	var parts []skill.Section
	for _, section := range sections {
		if len(parts) == 0 || section.Level <= parts[len(parts)-1].Level {
			parts = append(parts, section)
		}
	}
	if len(parts) == 1 && len(sections) > 1 {
		return largestParts(sections[1:])
	}
	slices.SortStableFunc(parts, func(a, b skill.Section) int { return b.Tokens - a.Tokens })
	return parts[:min(len(parts), movesOffered)]
}

func (m *mover) actions() []protocol.CodeAction {
	var actions []protocol.CodeAction
	for i, section := range slices.Concat(m.largest, m.onHeading) {
		action, err := m.action(section, m.can.resolveEdits && m.isOpen())
		action.Kind = new(protocol.CodeActionKindRefactorExtract)
		if i < len(m.largest) {
			action.Kind, action.Diagnostics = new(protocol.CodeActionKindQuickFix), m.fixes
		}
		if err != nil {
			action.Disabled.Reason = err.Error()
		}
		if err == nil || m.can.disabledActions && i >= len(m.largest) {
			actions = append(actions, action)
		}
	}
	return actions
}

// A moveOffer is the data of a move whose edit is yet to be worked out. Editors ask for actions
// whenever the cursor moves, and the edit takes a search of the project for links.
type moveOffer struct {
	URI     uri.URI `json:"uri"`
	Version int32   `json:"version"`
	Heading int     `json:"heading"` // its offset
}

// resolveAction gives a move its edit, once the user has chosen it. Every other action is complete already.
func (s *server) resolveAction(action *protocol.CodeAction) (any, error) {
	var offer moveOffer
	_ = protocol.Unmarshal(action.Data, &offer) // no other action has such data
	if offer.URI == "" {
		return action, nil
	}
	if d := s.open[offer.URI]; d.isMeasured() && *d.version == offer.Version {
		for _, section := range d.outliner.Outline(d.entry.Skill).Sections {
			if section.Heading.Start == offer.Heading {
				m := s.newMover(d)
				return reply(func(context.Context) (any, error) { return m.resolve(action, section) }), nil
			}
		}
	}
	return nil, requestFailed("nothing was moved: the text has changed; try again")
}

func (m *mover) resolve(offered *protocol.CodeAction, section skill.Section) (any, error) {
	action, err := m.action(section, false)
	if err != nil {
		return nil, requestFailed("nothing was moved: %v", err)
	}
	offered.Edit, offered.Command = action.Edit, action.Command
	return offered, nil
}

// action returns one edit that makes the new file, shortens the old one and restamps it. With an error it has only a title.
func (m *mover) action(section skill.Section, isOffer bool) (protocol.CodeAction, error) {
	action := protocol.CodeAction{Title: "Move this section to a file of its own"}
	move, name, isNew, err := m.plan(section)
	if err != nil {
		return action, err
	}
	edits, after := m.withRestamp(m.entry, move.Edits)
	if after.Skill == nil || after.Skill.Tokens >= m.entry.Skill.Tokens {
		return action, errors.New("the section is no longer than a link to it")
	}
	saved := show.Plural(m.entry.Skill.Tokens-after.Skill.Tokens, "token")
	action.Title = fmt.Sprintf("Move section to %s, saving %s", name, saved)
	if isOffer {
		action.Data, err = protocol.Marshal(moveOffer{m.uri, *m.version, section.Heading.Start})
		return action, err
	}

	created := document{uri: m.beside(name)}
	var changes []protocol.DocumentChange
	if isNew {
		changes = append(changes, &protocol.CreateFile{Kind: "create", URI: created.uri}, created.change([]skill.Edit{{Text: move.Text}}))
	}
	changes = append(changes, m.change(edits))
	changed := []uri.URI{created.uri, m.uri}
	if move.ChangesFragments() {
		for _, other := range m.linking() {
			if edits := m.relink(other, move); len(edits) > 0 {
				changes, changed = append(changes, other.change(edits)), append(changed, other.uri)
			}
		}
	}
	action.Edit = &protocol.WorkspaceEdit{DocumentChanges: changes}
	if m.can.finishMove && isNew {
		action.Command = protocol.Command{Title: action.Title, Command: commandMoved, Arguments: uriArguments(changed...)}
	}
	return action, nil
}

// relink returns the edits that another file needs after a move.
func (m *mover) relink(other linkingFile, move *skill.Move) []skill.Edit {
	edits := move.EditsOf(filepath.ToSlash(other.file), other.links)
	if len(edits) == 0 {
		return nil
	}
	if e := m.view.Edit(other.file, other.text); e.HasStamp() && edits[0].Start >= e.Skill.Body().Start {
		edits, _ = m.withRestamp(e, edits)
	}
	return edits
}

// withRestamp adds to the edits of a body those of the stamp, which stands before them all. It also returns the edited entry.
func (m *mover) withRestamp(e *catalog.Entry, edits []skill.Edit) ([]skill.Edit, *catalog.Entry) {
	after := m.view.Revise(e, skill.Apply(e.Skill.Source, edits))
	if fix, err := m.view.Restamp(after); err == nil && m.usesStamps {
		edits = append(fix.Edits, edits...)
	}
	return edits, after
}

func uriArguments(locations ...uri.URI) []protocol.LSPAny {
	var arguments []protocol.LSPAny
	for _, location := range locations {
		argument, _ := protocol.Marshal(location) // a string cannot fail
		arguments = append(arguments, argument)
	}
	return arguments
}

// beside spells a path from the document's folder as the client would.
func (m *mover) beside(name string) uri.URI {
	return uri.File(filepath.Join(filepath.Dir(pathOf(m.uri)), name))
}

// plan works out the move to references/STEM.md, or else to STEM-2.md, STEM-3.md... It takes the first
// name that is free, or whose file has the section already, as after a move that was undone.
func (m *mover) plan(section skill.Section) (move *skill.Move, name string, isNew bool, err error) {
	if actual, err := filepath.EvalSymlinks(m.file); err == nil && filepath.Dir(actual) != filepath.Dir(m.file) {
		return nil, "", false, errors.New("this is a link to a file in another folder; move the section from there")
	}
	if m.hasWholeProject() && !files.Within(m.view.Root, m.file) {
		return nil, "", false, errors.New("this file lies outside the project, behind a link; move the section from there")
	}
	taken, err := m.takenNames()
	if err != nil {
		return nil, "", false, err
	}
	top, _ := files.Nearest(m.view.Root, files.IsCheckout)
	paths := skill.MovePaths{Old: filepath.ToSlash(m.file), Root: filepath.ToSlash(cmp.Or(top, m.view.Root)), FindOld: m.findOld}
	stem := section.FileStem()
	for n, base := 2, stem+".md"; ; n, base = n+1, fmt.Sprintf("%s-%d.md", stem, n) {
		name, isNew = path.Join(skill.ReferencesFolder, base), !taken[base]
		paths.New = path.Join(path.Dir(paths.Old), name)
		move, err = m.entry.Skill.Move(section, paths)
		if err != nil || isNew || m.holds(name, move.Text) {
			return move, name, isNew, err
		}
	}
}

// findOld is for skill.MovePaths. CLAUDE.md is often a link to AGENTS.md, and .claude/skills/a one to skills/a.
func (m *mover) findOld(file string) (folder string, isOld bool) {
	file = filepath.FromSlash(file)
	if file != m.file && !isSameFile(file, m.file) {
		return "", false
	}
	return filepath.ToSlash(filepath.Dir(realFile(file))), true
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// takenNames returns those of the files and buffers in references/. They are in
// lower case, since the project may also be checked out where case is ignored.
func (m *mover) takenNames() (map[string]bool, error) {
	folder := filepath.Join(filepath.Dir(m.file), skill.ReferencesFolder)
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() {
		return nil, errors.New(skill.ReferencesFolder + " is a file or a link, not a folder")
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[strings.ToLower(entry.Name())] = true
	}
	for file := range m.buffers {
		if filepath.Dir(file) == folder {
			taken[strings.ToLower(filepath.Base(file))] = true
		}
	}
	return taken, nil
}

// holds reports whether the file at a path from the document's folder has a text, on disk and in any buffer.
func (m *mover) holds(name, text string) bool {
	saved := m.readSaved(filepath.Join(filepath.Dir(m.file), name))
	buffer, isOpen := m.buffers[saved.file]
	return files.WithLF(saved.text) == files.WithLF(text) && (!isOpen || files.WithLF(buffer.text) == files.WithLF(text))
}

// readSaved returns a closed file. It has no text unless it is a regular one in UTF-8, which an editor can save without harm.
func (m *mover) readSaved(file string) document {
	d := document{uri: uri.File(file), file: file}
	if path, err := filepath.Rel(m.view.Root, file); err == nil && filepath.IsLocal(path) {
		d.uri = m.project.uriOf(path)
	}
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
		if text, _ := files.Read(file, skill.MaxSize); utf8.Valid(text) {
			d.text = string(text)
		}
	}
	return d
}

// A linkingFile is Markdown that may link to a heading of the document.
type linkingFile struct {
	document
	links markdown.Links
}

var linkToHeading = lazy.Regexp(`\.md(\?\S*)?#`)

// linkingFiles looks through the project's skills, its other Markdown and all of it that is open.
func (m *mover) linkingFiles() []linkingFile {
	folder := m.surroundings()
	candidates := slices.Concat(m.view.SkillFiles(), m.view.MarkdownFiles(folder, m.file))
	// A buffer that was opened through a link stands for the link's target, which may lie anywhere.
	buffers := map[string]document{}
	for _, file := range slices.Sorted(maps.Keys(m.buffers)) {
		d := m.buffers[file]
		d.file, _ = files.Destination(file) // empty for a circle of links
		buffers[d.file] = d
		if inSameCheckout(m.view.Root, d.file) || inSameCheckout(folder, d.file) {
			candidates = append(candidates, d.file)
		}
	}
	slices.Sort(candidates)
	var linking []linkingFile
	for _, file := range slices.Compact(candidates) {
		d, isOpen := buffers[file]
		if !isOpen {
			d = m.readSaved(file)
		}
		if linkToHeading().MatchString(d.text) && file != m.file && !isSameFile(file, m.file) {
			links, _ := markdown.ReadLinks(d.text)
			linking = append(linking, linkingFile{d, links})
		}
	}
	return linking
}

// hasWholeProject is false for a lone file outside the workspace, whose root may be a whole home folder.
func (m *mover) hasWholeProject() bool { return m.project.only == "" || files.IsCheckout(m.view.Root) }

// surroundings returns the folder in which to look for links.
func (m *mover) surroundings() string {
	switch {
	case m.hasWholeProject():
		return m.view.Root
	case m.kind == files.Skill:
		return filepath.Dir(m.file)
	}
	return filepath.Join(filepath.Dir(m.file), skill.ReferencesFolder)
}
