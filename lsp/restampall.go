package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// maxFailuresNamed keeps a message short. The diagnostics list them all.
const maxFailuresNamed = 3

// allProjects are what a command about all skills takes: the workspace's, or without one, those of the open files.
func (s *server) allProjects() []*project {
	if len(s.folders) == 0 {
		return slices.Clone(s.projects)
	}
	return s.workspaceProjects()
}

func (p *project) needsRestamp() bool {
	return slices.ContainsFunc(p.view.Entries, func(e *catalog.Entry) bool {
		return slices.ContainsFunc(p.view.Findings(e), func(f skill.Finding) bool { return f.Fixable })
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
		switch {
		case len(run.failures) == 0:
		case run.changed == 0:
			return nil, requestFailed("restamped nothing: %s", run.describeFailures())
		default:
			s.client.warn(fmt.Sprintf("%s restamped %s, but: %s", serverName, show.Plural(run.changed, "skill"), run.describeFailures()))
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
	for _, d := range run.openDocuments() {
		if !slices.Contains(run.reloaded, d.uri) {
			buffers[d.file] = d
		}
	}
	var restamps []restamp
	for _, e := range c.Entries {
		if run.done[e.File] || p.isOutside && !run.isOpen(e.File) {
			continue
		}
		run.done[e.File] = true
		d := buffers[e.File]
		if d == nil {
			onDisk = append(onDisk, e)
			continue
		}
		edited := c.Edit(e.File, []byte(d.text))
		fix, err := c.Restamp(edited)
		inBuffers = append(inBuffers, catalog.Outcome{Entry: edited, Fix: fix, Err: err})
		if len(fix.Edits) > 0 {
			restamps = append(restamps, restamp{d, fix})
		}
	}
	return onDisk, inBuffers, run.apply(titleRestampAll, restamps...)
}

func (run *restampRun) describeFailures() string {
	var parts []string
	for _, err := range run.failures[:min(len(run.failures), maxFailuresNamed)] {
		parts = append(parts, show.OneLine(err.Error()))
	}
	if more := len(run.failures) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more", more))
	}
	return strings.Join(parts, ". ") + "."
}
