package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A restamp is the fix for one document. It has no edits if the stamp is right.
type restamp struct {
	*document
	fix skill.Fix
}

func (d *document) restamp() (restamp, error) {
	if d.needsScan() {
		return restamp{}, errors.New("the search for the project's skills has not ended; try again")
	}
	fix, err := d.project.view.Restamp(d.entry)
	return restamp{d, fix}, err
}

// needsScan reports whether a new stamp must wait, since it goes where the project's other stamps are.
func (d *document) needsScan() bool {
	return d.kind == files.Skill && d.entry.Status() == skill.Missing && !d.project.isScanned()
}

// withStampPlacement is like withDocument, and also waits until it is known where a missing stamp would go.
func (s *server) withStampPlacement(location uri.URI, answer func(*document) (any, error)) (any, error) {
	if d := s.open[location]; d != nil && d.needsScan() {
		return s.whenScanned([]*project{d.project}, func() (any, error) { return answer(s.document(location)) })
	}
	return s.withDocument(location, answer)
}

// possibleRestamp is for offering a fix. Why there is none, the diagnostic says.
func (d *document) possibleRestamp() (restamp, bool) {
	if d == nil {
		return restamp{}, false
	}
	r, err := d.restamp()
	return r, err == nil && len(r.fix.Edits) > 0
}

func (r restamp) title() string {
	verb := "Restamp"
	if r.entry.Status() == skill.Missing {
		verb = "Stamp"
	}
	return verb + " with " + show.Plural(r.fix.Tokens, "token")
}

func (r restamp) textEdits() []protocol.TextEdit {
	m := r.mapper()
	var edits []protocol.TextEdit
	for _, e := range r.fix.Edits {
		edits = append(edits, protocol.TextEdit{Range: m.spanRange(e.Span), NewText: e.Text})
	}
	return edits
}

// workspaceEdit names each open document's version if the client can, so that it
// refuses the edit once the user has typed on.
func (s *server) workspaceEdit(restamps ...restamp) *protocol.WorkspaceEdit {
	if !s.client.can.versionedEdits {
		changes := map[uri.URI][]protocol.TextEdit{}
		for _, r := range restamps {
			changes[r.uri] = r.textEdits()
		}
		return &protocol.WorkspaceEdit{Changes: changes}
	}
	var changes []protocol.DocumentChange
	for _, r := range restamps {
		change := &protocol.TextDocumentEdit{}
		change.TextDocument.URI, change.TextDocument.Version = r.uri, r.version
		for _, edit := range r.textEdits() {
			change.Edits = append(change.Edits, &edit)
		}
		changes = append(changes, change)
	}
	return &protocol.WorkspaceEdit{DocumentChanges: changes}
}

// apply has the client make the edits, so that they can be undone like any other. The
// function that it returns waits for the client, and must not run on the read loop.
func (s *server) apply(label string, restamps ...restamp) func(context.Context) error {
	params := &protocol.ApplyWorkspaceEditParams{Label: &label, Edit: *s.workspaceEdit(restamps...)}
	return func(ctx context.Context) error {
		if len(restamps) == 0 {
			return nil
		}
		var result protocol.ApplyWorkspaceEditResult
		if _, err := s.client.conn.Call(ctx, protocol.MethodWorkspaceApplyEdit, params, &result); err != nil {
			return requestFailed("the editor did not restamp: %v", err)
		}
		if !result.Applied {
			return requestFailed("the editor did not restamp: %s", cmp.Or(orZero(result.FailureReason), "the text may have changed; try again"))
		}
		return nil
	}
}

// restampOne returns how many skills it changed.
func (s *server) restampOne(location uri.URI) (any, error) {
	return s.withStampPlacement(location, func(d *document) (any, error) {
		if d == nil || d.kind != files.Skill {
			return nil, invalidParams(fmt.Errorf("%q is not a skill", location))
		}
		r, err := d.restamp()
		if err == nil && !d.isOpen() {
			_, err = d.project.disk.Write(d.entry)
			d.project.scanner.rescan()
		}
		switch {
		case err != nil:
			return nil, requestFailed("%s: %v", d.entry.Path, err)
		case len(r.fix.Edits) == 0:
			return 0, nil
		case !d.isOpen():
			return 1, nil
		}
		edit := s.apply(r.title(), r)
		return reply(func(ctx context.Context) (any, error) { return 1, edit(ctx) }), nil
	})
}
