package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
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

func (d *document) textEdits(edits []skill.Edit) []protocol.TextEdit {
	m := d.mapper()
	var converted []protocol.TextEdit
	for _, e := range edits {
		converted = append(converted, protocol.TextEdit{Range: m.spanRange(e.Span), NewText: e.Text})
	}
	return converted
}

// change names the document's version, so that the client refuses the edits once the user has typed on.
func (d *document) change(edits []skill.Edit) *protocol.TextDocumentEdit {
	change := &protocol.TextDocumentEdit{}
	change.TextDocument.URI, change.TextDocument.Version = d.uri, d.version
	for _, edit := range d.textEdits(edits) {
		change.Edits = append(change.Edits, &edit)
	}
	return change
}

func (s *server) workspaceEdit(restamps ...restamp) *protocol.WorkspaceEdit {
	if !s.client.can.versionedEdits {
		changes := map[uri.URI][]protocol.TextEdit{}
		for _, r := range restamps {
			changes[r.uri] = r.textEdits(r.fix.Edits)
		}
		return &protocol.WorkspaceEdit{Changes: changes}
	}
	var changes []protocol.DocumentChange
	for _, r := range restamps {
		changes = append(changes, r.change(r.fix.Edits))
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

// maxFailuresNamed keeps a message short. The diagnostics list them all.
const maxFailuresNamed = 3

// allProjects are what a command about all skills takes: the workspace's, or without one, those of the open files.
func (s *server) allProjects() []*project {
	if len(s.folders) == 0 {
		return s.everyProject()
	}
	return slices.Clone(s.projects)
}

func (p *project) needsRestamp() bool {
	return slices.ContainsFunc(p.view.Entries, func(e *catalog.Entry) bool {
		return slices.ContainsFunc(e.Findings, func(f skill.Finding) bool { return f.Fixable })
	})
}

// A restampRun is one "restamp all". It takes the skills that --write would take this moment,
// whatever is open: none of another repository, and none whose file is gone.
type restampRun struct {
	*server
	reloaded []uri.URI       // open files that the client reloads when they change on disk
	done     map[string]bool // real files, since folders can overlap
	changed  int
	failures []error
}

// restampAll returns how many skills it changed. If it changed none and some could not be stamped, it fails.
func (s *server) restampAll(reloaded []uri.URI) reply {
	projects := s.allProjects()
	return func(ctx context.Context) (any, error) {
		run := restampRun{server: s, reloaded: reloaded, done: map[string]bool{}}
		for _, p := range projects {
			run.restampProject(ctx, p)
		}
		missed := slices.Concat(run.failures, run.leftOut())
		if run.changed == 0 && len(run.failures) > 0 {
			return nil, requestFailed("restamped nothing: %s", describeSome(missed))
		}
		if len(missed) > 0 {
			s.client.warn(fmt.Sprintf("%s restamped %s, but: %s", serverName, show.Plural(run.changed, "skill"), describeSome(missed)))
		}
		return run.changed, nil
	}
}

func (run *restampRun) restampProject(ctx context.Context, p *project) {
	defer p.scanner.rescan()
	fresh, err := run.load(p.options(), nil)
	if err != nil {
		run.failures = append(run.failures, err)
		return
	}
	onDisk := *fresh
	var inBuffers []catalog.Outcome
	var edit func(context.Context) error
	onDisk.Entries, inBuffers, edit = run.divide(p, fresh)

	outcomes := onDisk.WriteAll(ctx)
	if err := edit(ctx); err != nil {
		run.failures = append(run.failures, err)
	} else {
		outcomes = append(outcomes, inBuffers...)
	}
	for _, o := range outcomes {
		if len(o.Fix.Edits) > 0 {
			run.changed++
		}
	}
	run.failures = append(run.failures, report.Write{Catalog: fresh, Outcomes: outcomes}.Errors()...)
}

// divide returns the skills to write on disk, where no editor can trim them or change their line
// endings. For those with a buffer it returns the outcomes, and the function that edits them.
func (run *restampRun) divide(p *project, c *catalog.Catalog) (onDisk []*catalog.Entry, inBuffers []catalog.Outcome, edit func(context.Context) error) {
	run.mu.Lock()
	defer run.mu.Unlock()
	buffers := map[string]*document{}
	for _, location := range slices.Sorted(maps.Keys(run.open)) {
		if d := run.open[location]; !slices.Contains(run.reloaded, d.uri) {
			buffers[d.file] = d
		}
	}
	var restamps []restamp
	for _, e := range c.Entries {
		if run.done[e.File] || p.isOutside && !p.isOpen(e.File) {
			continue
		}
		run.done[e.File] = true
		d := buffers[e.File]
		if d == nil {
			onDisk = append(onDisk, e)
			continue
		}
		edited := c.Edit(e.File, d.text)
		fix, err := c.Restamp(edited)
		inBuffers = append(inBuffers, catalog.Outcome{Entry: edited, Fix: fix, Err: err})
		if len(fix.Edits) > 0 {
			restamps = append(restamps, restamp{d, fix})
		}
	}
	return onDisk, inBuffers, run.apply(titleRestampAll, restamps...)
}

// leftOut names the open skills that show a stale stamp and are no part of the run, so that it does not seem to have covered them.
func (run *restampRun) leftOut() []error {
	run.mu.Lock()
	defer run.mu.Unlock()
	var reasons []error
	for _, location := range slices.Sorted(maps.Keys(run.open)) {
		d := run.open[location]
		if _, isStale := d.possibleRestamp(); isStale && d.entry.HasStamp() && !run.done[d.file] && files.Exists(d.file) {
			reason := "--write would not take it either; add it to skills in " + catalog.ConfigName
			if d.project.isOutside {
				reason = "it is no part of the workspace"
			}
			reasons = append(reasons, fmt.Errorf("%s was left out: %s", d.commandPath(), reason))
		}
	}
	return reasons
}

func describeSome(failures []error) string {
	var parts []string
	for _, err := range failures[:min(len(failures), maxFailuresNamed)] {
		parts = append(parts, show.OneLine(err.Error()))
	}
	if more := len(failures) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more", more))
	}
	return strings.Join(parts, ". ") + "."
}
