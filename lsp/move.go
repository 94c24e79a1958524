package lsp

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
	m := &mover{document: *d, view: d.project.view, usesStamps: d.project.usesStamps, can: s.client.can}
	lines := params.Range
	sections := d.outliner.Outline(d.entry.Skill).Sections
	if wants(params.Context.Only, protocol.CodeActionKindQuickFix) {
		tooLarge := slices.DeleteFunc(d.findings(), func(f skill.Finding) bool {
			return !isAboutSize(d, f) || f.Line <= int(lines.Start.Line) || f.Line > int(lines.End.Line)+1
		})
		if len(tooLarge) > 0 {
			m.fixes, m.largest = s.diagnostics(d, tooLarge), largestParts(sections)
		}
	}
	cursor := d.mapper().positionOffset(lines.Start)
	for _, section := range sections {
		if touches(section.Heading, cursor) && wants(params.Context.Only, protocol.CodeActionKindRefactorExtract) && !slices.Contains(m.largest, section) {
			m.onHeading = append(m.onHeading, section)
		}
	}
	if len(m.largest)+len(m.onHeading) == 0 {
		return nil
	}
	m.buffers = map[string]document{}
	for _, open := range slices.AppendSeq(slices.Clone(d.project.documents), maps.Values(s.others)) {
		m.buffers[open.file] = *open
	}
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
	linking := m.linkingFiles()
	var actions []protocol.CodeAction
	for i, section := range slices.Concat(m.largest, m.onHeading) {
		action, err := m.action(section, linking)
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

// action returns one edit that makes the new file, shortens the old one and restamps it. With an error it has only a title.
func (m *mover) action(section skill.Section, linking []document) (protocol.CodeAction, error) {
	action := protocol.CodeAction{Title: "Move this section to a file of its own"}
	move, name, isNew, err := m.plan(section)
	if err != nil {
		return action, err
	}
	edits, after := m.withRestamp(m.entry, move.Edits)
	if after.Skill == nil || after.Skill.Tokens >= m.entry.Skill.Tokens {
		return action, errors.New("the section is no longer than a link to it")
	}

	created := document{uri: m.beside(name)}
	var changes []protocol.DocumentChange
	if isNew {
		changes = append(changes, &protocol.CreateFile{Kind: "create", URI: created.uri}, created.change([]skill.Edit{{Text: move.Text}}))
	}
	changes = append(changes, m.change(edits))
	changed := []uri.URI{created.uri, m.uri}
	for _, other := range linking {
		edits := move.EditsOf(filepath.ToSlash(other.file), other.text)
		if len(edits) == 0 {
			continue
		}
		if e := m.view.Edit(other.file, other.text); e.HasStamp() && edits[0].Start >= e.Skill.Body().Start {
			edits, _ = m.withRestamp(e, edits)
		}
		changes, changed = append(changes, other.change(edits)), append(changed, other.uri)
	}
	saved := show.Plural(m.entry.Skill.Tokens-after.Skill.Tokens, "token")
	action.Title = fmt.Sprintf("Move section to %s, saving %s", name, saved)
	action.Edit = &protocol.WorkspaceEdit{DocumentChanges: changes}
	if m.can.finishMove && isNew {
		action.Command = protocol.Command{Title: action.Title, Command: commandMoved, Arguments: uriArguments(changed...)}
	}
	return action, nil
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
	taken, err := m.takenNames()
	if err != nil {
		return nil, "", false, err
	}
	stem := section.FileStem()
	for n, base := 2, stem+".md"; ; n, base = n+1, fmt.Sprintf("%s-%d.md", stem, n) {
		name, isNew = path.Join(skill.ReferencesFolder, base), !taken[base]
		move, err = m.entry.Skill.Move(section, filepath.ToSlash(m.file), path.Join(filepath.ToSlash(filepath.Dir(m.file)), name))
		if err != nil || isNew || m.holds(name, move.Text) {
			return move, name, isNew, err
		}
	}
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
	saved := m.readSaved(name)
	buffer, isOpen := m.buffers[saved.file]
	return files.WithLF(saved.text) == files.WithLF(text) && (!isOpen || files.WithLF(buffer.text) == files.WithLF(text))
}

// readSaved returns the file at a path from the document's folder. It has no text unless it is a regular file in that folder.
func (m *mover) readSaved(name string) document {
	folder := filepath.Dir(m.file)
	d := document{uri: m.beside(name), file: filepath.Join(folder, name)}
	if info, err := os.Stat(d.file); err == nil && info.Mode().IsRegular() && !files.Leaves(folder, d.file) {
		text, _ := files.Read(d.file, skill.MaxSize)
		d.text = string(text)
	}
	return d
}

// linkingFiles returns the Markdown that may link to a heading of the document. It looks at the project's skills
// and open files, and at a skill's other files or, for an instruction file, which does not own its folder, those of earlier moves.
func (m *mover) linkingFiles() []document {
	folder, link := filepath.Dir(m.file), filepath.Base(m.file)+"#"
	var names []string
	for _, file := range m.view.Files(m.entry) {
		names = append(names, file.Path)
	}
	if m.kind != files.Skill {
		names, _ = fs.Glob(os.DirFS(folder), skill.ReferencesFolder+"/*.md")
	}
	known := map[string]document{}
	for _, name := range names {
		if path.Ext(name) == ".md" {
			known[filepath.Join(folder, name)] = m.readSaved(name)
		}
	}
	for _, e := range m.view.Everything {
		if e.Skill != nil && strings.Contains(e.Skill.Source, link) {
			known[e.File] = *m.project.savedDocument(m.view.Reread(e))
		}
	}
	maps.Copy(known, m.buffers)
	maps.DeleteFunc(known, func(file string, d document) bool { return file == m.file || !strings.Contains(d.text, link) })
	return slices.SortedFunc(maps.Values(known), func(a, b document) int { return strings.Compare(a.file, b.file) })
}
