package lsp

import (
	"fmt"
	"path/filepath"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

// An editor may trim or format a file after the server has answered willSaveWaitUntil, so only
// the saved file can say whether its stamp is right. With these methods a client mends it.
// Each takes a text document's identifier.
const (
	methodStampEdits = "tokenstamp/stampEdits" // returns the edits that a save would ask for now
	methodFinishSave = "tokenstamp/finishSave" // mends on disk a stamp that the last save left stale
)

// saving is what the server remembers of an open skill, so that a save leaves its stamp right.
type saving struct {
	// keepsStamp is true from a restamp, or from a save that began with a current stamp, until
	// a save ends with one. Whatever the settings, a save must not spoil such a stamp.
	keepsStamp bool
	// isUnderWay is true from the start of a save until the client reports its end.
	isUnderWay bool
	// staleFile is the saved file, if its stamp should be current and is not.
	staleFile *catalog.Entry
}

// noteRestamp notices when a change of the buffer has mended its stamp, or has undone that.
func (d *document) noteRestamp(before *catalog.Entry) {
	if stampOf(before) == stampOf(d.entry) {
		return
	}
	// A buffer that only follows its file, as after --write or a checkout, says nothing of the next save.
	d.saving.keepsStamp = d.entry.Status() == skill.Current && stampOf(d.project.disk.Reread(d.entry)) != stampOf(d.entry)
}

// stampOf returns the number that a skill claims, or -1 unless there is exactly one.
func stampOf(e *catalog.Entry) int {
	if e.Skill != nil {
		if tokens, ok := e.Skill.Stamp(); ok {
			return tokens
		}
	}
	return -1
}

// restampsOnSave is the one rule for saves. A personal setting must not bring stamps into a project that has none.
func (s *server) restampsOnSave(d *document) bool {
	return d != nil && (d.saving.keepsStamp || s.settings.RestampOnSave && d.project.usesStamps)
}

func (s *server) willSaveWaitUntil(params *protocol.WillSaveTextDocumentParams) (any, error) {
	if d := s.open[params.TextDocument.URI]; d != nil {
		d.saving.isUnderWay = true
		d.saving.keepsStamp = d.saving.keepsStamp || d.entry.Status() == skill.Current
	}
	return s.stampEdits(&params.TextDocument)
}

func (s *server) stampEdits(params *protocol.TextDocumentIdentifier) (any, error) {
	edits := func(d *document) (any, error) {
		if s.restampsOnSave(d) && d.isOpen() {
			if r, ok := d.possibleRestamp(); ok {
				return r.textEdits(r.fix.Edits), nil
			}
		}
		return []protocol.TextEdit{}, nil
	}
	if !s.settings.RestampOnSave {
		return edits(s.open[params.URI]) // no new stamp, so no save waits for a scan
	}
	return s.withStampPlacement(params.URI, edits)
}

func (s *server) didSave(params *protocol.DidSaveTextDocumentParams) {
	d := s.document(params.TextDocument.URI)
	if d != nil || filepath.Base(params.TextDocument.URI.FsPath()) == catalog.ConfigName {
		for _, p := range s.projects {
			p.scanner.rescan() // for the file systems that send no events
		}
	}
	if d == nil {
		return
	}
	d.project.scanner.rescan()
	s.noteSaved(d)
	if !d.isOpen() {
		s.restampSavedFile(d)
	}
}

// noteSaved looks at the file that a save has left.
func (s *server) noteSaved(d *document) {
	d.saving.isUnderWay = false
	if !s.restampsOnSave(d) || d.needsScan() {
		return
	}
	saved := d.project.disk.Reread(d.entry)
	if fix, err := d.project.disk.Restamp(saved); err == nil && len(fix.Edits) > 0 {
		d.saving.staleFile = saved
	} else {
		d.saving = saving{}
	}
}

func (s *server) finishSave(params *protocol.TextDocumentIdentifier) {
	if d := s.open[params.URI]; d != nil {
		s.restampSavedFile(d)
	}
}

// leaveBuffer finishes the last save of a buffer that goes away. When closing a tab is what
// saves it, VS Code reports the close first, so the file itself has to show that the save is done.
func (s *server) leaveBuffer(d *document) {
	if d.saving.isUnderWay && d.isMeasured() {
		if saved := d.project.disk.Reread(d.entry); saved.Skill != nil && saved.Skill.Counted() == d.entry.Skill.Counted() {
			s.noteSaved(d)
		}
	}
	s.restampSavedFile(d)
}

// restampSavedFile is for a buffer that can no longer be edited. It leaves alone a file that has changed since the save.
func (s *server) restampSavedFile(d *document) {
	staleFile := d.saving.staleFile
	if staleFile == nil {
		return
	}
	d.saving = saving{}
	if now := d.project.disk.Reread(staleFile); now.Skill == nil || now.Skill.Source != staleFile.Skill.Source {
		return
	}
	if _, err := d.project.disk.Write(staleFile); err != nil {
		s.client.warn(fmt.Sprintf("%s could not restamp %s after it was saved: %v", serverName, staleFile.Path, err))
	}
	d.project.scanner.rescan()
}
