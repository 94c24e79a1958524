package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The commands. Each takes a URI, which only commandRestamp requires.
const (
	commandRestamp    = "tokenstamp.restamp"    // returns how many skills it changed
	commandRestampAll = "tokenstamp.restampAll" // likewise; after the URI it takes restampAllOptions
	commandTable      = "tokenstamp.table"      // returns Markdown
	commandContext    = "tokenstamp.context"    // likewise
)

var commands = []string{commandRestamp, commandRestampAll, commandTable, commandContext}

type restampAllOptions struct {
	// Reloaded are open files without unsaved changes, which the client reloads when they change on disk.
	Reloaded []uri.URI `json:"reloaded"`
}

func (s *server) executeCommand(params *protocol.ExecuteCommandParams) (any, error) {
	var location *uri.URI
	var options restampAllOptions
	for i, into := range []any{&location, &options}[:min(len(params.Arguments), 2)] {
		if err := protocol.Unmarshal(params.Arguments[i], into); err != nil {
			return nil, invalidParams(err)
		}
	}
	switch params.Command {
	case commandRestamp:
		return s.restampOne(orZero(location))
	case commandRestampAll:
		return s.restampAll(options.Reloaded), nil
	case commandTable:
		return s.page(orZero(location), tablePage)
	case commandContext:
		s.renewUsage()
		return s.page(orZero(location), s.contextPage)
	}
	return nil, invalidParams(fmt.Errorf("no command is named %q", params.Command))
}

func requestFailed(format string, args ...any) error {
	return jsonrpc2.Errorf(jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), format, args...)
}

// A pageMaker returns Markdown about one project. It runs without the lock.
type pageMaker func(context.Context, snapshot) (string, error)

func tablePage(_ context.Context, sn snapshot) (string, error) {
	var notes show.Page
	section := notes.Section()
	if len(sn.view.Entries) == 0 {
		section.Line("There are no skills in this folder.")
	}
	for _, note := range report.SearchNotes(sn.view) {
		section.Line(note)
	}
	if len(sn.view.Everything) == 0 {
		return notes.Markdown(), nil
	}
	table := report.Table(sn.view, report.TableOptions{Tiers: true, Totals: true, ForEditor: true})
	return strings.TrimPrefix(notes.Markdown()+"\n"+table.Markdown(), "\n"), nil
}

// contextPage has the files that go into the page tracked, so that the client hears when to ask again.
func (s *server) contextPage(ctx context.Context, sn snapshot) (string, error) {
	var read []string
	request := sn.request()
	request.AsInstalled = true
	request.Files.OnRead = func(path string) { read = append(read, path) }
	answer, err := request.Answer(sn.view, sn.view.SkillFiles())
	if err != nil {
		return "", err
	}
	sn.scanner.track(trackedByPage, worthTracking(read))
	if sn.showsUse {
		answer.AddUse(ctx, s.awaitUsage)
	}
	var page strings.Builder
	err = startup.View{Report: answer, All: true}.Markdown(&page)
	return page.String(), err
}

// page returns Markdown about every project of the workspace, or about that of a document outside it.
// Unless it is the one project there is, each stands under the name of its folder.
func (s *server) page(location uri.URI, maker pageMaker) (any, error) {
	return s.whenScanned(s.everyProject(), func() (any, error) {
		projects := s.allProjects()
		if d := s.open[location]; d != nil && d.project.isOutside {
			projects = []*project{d.project}
		}
		if len(projects) == 0 {
			return nil, requestFailed("nothing to show; open a folder or a skill first")
		}
		slices.SortFunc(projects, func(a, b *project) int { return strings.Compare(a.root, b.root) })
		titles, snapshots := make([]string, len(projects)), make([]snapshot, len(projects))
		for i, p := range projects {
			snapshots[i] = s.snapshot(p)
			if len(s.projects)+len(s.outside) > 1 {
				titles[i] = fmt.Sprintf("# %s\n\nIn %s\n\n", markdown.Escape(filepath.Base(p.root)), markdown.Escape(p.root))
			}
		}
		return reply(func(ctx context.Context) (any, error) {
			var parts []string
			for i, sn := range snapshots {
				text, err := maker(ctx, sn)
				if err != nil {
					text = markdown.Escape(err.Error()) + "\n"
				}
				parts = append(parts, titles[i]+text)
			}
			return strings.Join(parts, "\n"), nil
		}), nil
	})
}
