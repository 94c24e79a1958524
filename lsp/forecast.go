package lsp

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// typingPause is how long changes must pause before a forecast is made.
const typingPause = 250 * time.Millisecond

// A forecast says what the hosts will do with a project's files at the start of a session. Making
// one reads many files, so it happens in the background, and a keystroke uses the last one.
type forecast struct {
	// problems are what --check reports of the hosts, which leaves out the user's home folder.
	problems []skill.Finding
	// The rest is personal, and only about open documents. The keys are real files.
	outcomes map[string][]startup.Outcome
	losses   map[string][]startup.Outcome // the outcomes that are worth a diagnostic
	imports  map[string][]importNote
	read     []string // the files that went into it, or would have
}

// A snapshot is what a forecast is made from. It is safe to use without the lock.
type snapshot struct {
	view  *catalog.Catalog
	hosts startup.Hosts
	texts map[string]string // of the open documents, by real file
}

func (s *server) snapshot(p *project) snapshot {
	texts := map[string]string{}
	for _, d := range s.openDocuments() {
		if d.project == p {
			texts[d.file] = d.text
		}
	}
	return snapshot{view: p.view, hosts: s.hosts, texts: texts}
}

// request hands on every text that the server holds, so that no skill is read into memory a second time.
func (sn snapshot) request() startup.Request {
	held := map[string]string{}
	for _, e := range sn.view.Entries {
		if e.Skill != nil {
			held[e.File] = e.Skill.Source
		}
	}
	maps.Copy(held, sn.texts)
	return startup.Request{Hosts: sn.hosts, Folder: sn.view.Root, Unsaved: held}
}

// requestForecast asks for a new forecast.
func (p *project) requestForecast() {
	select {
	case p.forecastWanted <- struct{}{}:
	default:
	}
}

// keepForecast renews a project's forecast whenever it is out of date, until ctx is done.
func (s *server) keepForecast(ctx context.Context, p *project) {
	var due <-chan time.Time
	for {
		select {
		case <-p.forecastWanted:
			due = time.After(typingPause)
		case <-due:
			started := time.Now()
			s.renewForecast(p)
			sleep(ctx, time.Since(started))
		case <-ctx.Done():
			return
		}
	}
}

func (s *server) renewForecast(p *project) {
	const work = "a forecast"
	defer s.recoverFrom(work)
	var sn snapshot
	s.lockedUnlessStopped(work, func() { sn = s.snapshot(p) })
	if sn.view == nil {
		return
	}
	f := sn.forecast()
	s.lockedUnlessStopped(work, func() {
		if !slices.Equal(f.read, p.forecast.read) {
			p.scanner.track(p.uriOf(""), f.read)
		}
		if !maps.EqualFunc(f.imports, p.forecast.imports, slices.Equal) {
			s.client.refresh()
		}
		p.forecast = f
		s.publishAll()
	})
}

func (sn snapshot) forecast() forecast {
	request := sn.request()
	f := forecast{problems: sn.hosts.Check(sn.view, request.Unsaved)}
	options, err := request.Options(sn.view)
	if err != nil || len(sn.texts) == 0 {
		return f
	}
	options.Files.OnRead = func(path string) { f.read = append(f.read, path) }
	all := startup.Outcomes(options, startup.SkillFiles(sn.view))

	isWorthTelling := lossFilter(all, options)
	f.outcomes, f.losses, f.imports = map[string][]startup.Outcome{}, map[string][]startup.Outcome{}, map[string][]importNote{}
	for file, text := range sn.texts {
		f.outcomes[file] = all[file]
		if files.KindOf(file) == files.Instructions && len(all[file]) == 0 {
			// A subfolder's file loads when a session starts there.
			there := options
			there.Folder = filepath.Dir(file)
			f.outcomes[file] = startup.Outcomes(there, nil)[file]
		}
		for _, outcome := range f.outcomes[file] {
			if isWorthTelling(outcome) {
				f.losses[file] = append(f.losses[file], outcome)
			}
		}
		if notes := importsOf(file, text, all, options); len(notes) > 0 {
			f.imports[file] = notes
		}
	}
	// The scanner follows the skills by itself.
	f.read = slices.DeleteFunc(f.read, func(path string) bool { return files.KindOf(path) == files.Skill })
	slices.Sort(f.read)
	f.read = slices.Compact(f.read)
	return f
}
