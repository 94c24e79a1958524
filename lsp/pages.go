package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

func tablePage(sn snapshot) (string, error) {
	return report.Table(sn.view, report.TableOptions{Tiers: true, Totals: true, ForEditor: true}).Markdown(), nil
}

func contextPage(sn snapshot) (string, error) {
	request := sn.request()
	request.AsInstalled = true
	answer, err := request.Answer(sn.view)
	if err != nil {
		return "", err
	}
	var page strings.Builder
	err = startup.View{Report: answer, All: true}.Markdown(&page)
	return page.String(), err
}

// page returns Markdown about every project of the workspace, or about that of a document outside it.
// Unless it is the one project there is, each stands under the name of its folder.
func (s *server) page(location uri.URI, describe func(snapshot) (string, error)) (any, error) {
	return s.whenScanned(s.projects, func() (any, error) {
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
			if len(s.projects) > 1 {
				titles[i] = fmt.Sprintf("# %s\n\nIn %s\n\n", markdown.Escape(filepath.Base(p.root)), markdown.Escape(p.root))
			}
		}
		return reply(func(context.Context) (any, error) {
			var parts []string
			for i, sn := range snapshots {
				text, err := describe(sn)
				if err != nil {
					text = markdown.Escape(err.Error()) + "\n"
				}
				parts = append(parts, titles[i]+text)
			}
			return strings.Join(parts, "\n"), nil
		}), nil
	})
}
