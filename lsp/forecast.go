package lsp

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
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
	// findings are what --check reports of the hosts, which leaves out the user's home folder.
	findings []skill.Finding
	// The rest is personal, and only about open documents. The keys are real files.
	outcomes map[string][]startup.Outcome
	losses   map[string][]startup.Outcome // the outcomes that are worth a diagnostic
	imports  map[string][]importNote
	planning map[string]bool // the hosts that lose text worth telling of, and have a plan against that
	read     []string        // the files that went into it, or would have
}

// A snapshot is what a forecast or a page is made from. It is safe to use without the lock.
type snapshot struct {
	view     *catalog.Catalog
	scanner  *scanner
	showsUse bool
	hosts    startup.Hosts
	texts    map[string]string // of the project's open documents, by real file
	others   map[string]string // likewise, of the open Markdown that they may import
}

func (s *server) snapshot(p *project) snapshot {
	sn := snapshot{view: p.view, scanner: p.scanner, showsUse: s.showsUse(), hosts: s.hosts, texts: map[string]string{}, others: map[string]string{}}
	for _, d := range p.documents {
		sn.texts[d.file] = d.text
	}
	for _, d := range s.others {
		sn.others[d.file] = d.text
	}
	return sn
}

// request hands on every text that the server holds, so that no skill is read into memory a second time.
func (sn snapshot) request() startup.Request {
	held := map[string]string{}
	for _, e := range sn.view.Entries {
		if e.Skill != nil {
			held[e.File] = e.Skill.Source
		}
	}
	maps.Copy(held, sn.others)
	maps.Copy(held, sn.texts)
	return startup.Request{Hosts: sn.hosts, Folder: sn.view.Root, Files: startup.Files{Unsaved: held}}
}

// requestForecast asks for a new forecast.
func (p *project) requestForecast() { signal(p.forecastWanted) }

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
	defer s.logPanic()
	var sn snapshot
	s.lockedUnlessStopped(func() { sn = s.snapshot(p) })
	if sn.view == nil {
		return
	}
	f := sn.forecast()
	s.lockedUnlessStopped(func() { s.acceptForecast(p, f) })
}

func (s *server) acceptForecast(p *project, f forecast) {
	if !s.isRunning(p) {
		return
	}
	p.scanner.track(trackedByForecast, f.read)
	showsOtherwise := !maps.EqualFunc(f.imports, p.forecast.imports, slices.Equal)
	for _, d := range p.documents {
		isRetargeted := d.retarget(f)
		showsOtherwise = showsOtherwise || isRetargeted || f.pluginName(d) != p.forecast.pluginName(d)
	}
	p.forecast = f
	if showsOtherwise {
		s.client.refresh()
	}
	s.republish(p)
}

// pluginName returns "plugin:skill", if that is how a host knows a skill.
func (f forecast) pluginName(d *document) string {
	for _, outcome := range f.outcomes[d.file] {
		if strings.Contains(outcome.Name, ":") {
			return outcome.Name
		}
	}
	return ""
}

// A target is the length to which a host's plan would cut a description.
type target struct {
	planned         startup.Target
	host, hostTitle string
}

// lengthOf measures a skill's description as it is now.
func (t *target) lengthOf(s *skill.Skill) int {
	return t.planned.Measure(s.Field("description"), s.Field("when_to_use"))
}

// retarget takes the strictest of a forecast's targets, and reports whether the document's has changed.
//
// A plan takes the longest descriptions, so one that is half shortened can drop out
// of it while another joins. The author who is at work on it keeps the first target.
func (d *document) retarget(f forecast) bool {
	var next *target
	for _, outcome := range f.outcomes[d.file] {
		if t := outcome.Shorten; t != nil && f.planning[outcome.Host] && (next == nil || t.Target < next.planned.Target) {
			next = &target{*t, outcome.Host, outcome.Title}
		}
	}
	last := d.target
	if last == nil || !d.isMeasured() {
		d.target = next
		return next != nil
	}
	isUnderWay := f.planning[last.host] && last.lengthOf(d.entry.Skill) != last.planned.Length
	if isUnderWay && (next == nil || next.planned.Target >= last.planned.Target) {
		return false
	}
	d.target = next
	return next == nil || next.host != last.host || next.planned.Target != last.planned.Target
}

// planningHosts returns the hosts that have both a loss worth telling of and a plan.
func planningHosts(all map[string][]startup.Outcome, isWorthTelling func(startup.Outcome) bool) map[string]bool {
	loses, plans := map[string]bool{}, map[string]bool{}
	for _, outcomes := range all {
		for _, outcome := range outcomes {
			loses[outcome.Host] = loses[outcome.Host] || isWorthTelling(outcome)
			plans[outcome.Host] = plans[outcome.Host] || outcome.Shorten != nil
		}
	}
	maps.DeleteFunc(plans, func(host string, _ bool) bool { return !loses[host] })
	return plans
}

func (sn snapshot) forecast() forecast {
	request := sn.request()
	f := forecast{findings: sn.hosts.Audit(sn.view, request.Files.Unsaved).Problems}
	options, err := request.Options(sn.view)
	if err != nil || len(sn.texts) == 0 {
		return f
	}
	options.Files.OnRead = func(path string) { f.read = append(f.read, path) }
	all := startup.Outcomes(options, sn.view.SkillFiles())

	isWorthTelling := lossFilter(all, options)
	f.planning = planningHosts(all, isWorthTelling)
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
	f.read = worthTracking(f.read)
	return f
}

// worthTracking sorts the files that were read, and leaves out the skills, which the scanner follows by itself.
func worthTracking(read []string) []string {
	read = slices.DeleteFunc(read, func(path string) bool { return files.KindOf(path) == files.Skill })
	slices.Sort(read)
	return slices.Compact(read)
}

// lossFilter returns the test for the outcomes that are worth a diagnostic. A host that nobody
// here uses gets one only where a description is too long, or the catalog too large, for it.
func lossFilter(all map[string][]startup.Outcome, options startup.Options) func(startup.Outcome) bool {
	inUse := map[string]bool{}
	for host := range options.Models {
		inUse[host] = true
	}
	for _, outcomes := range all {
		for _, outcome := range outcomes {
			inUse[outcome.Host] = inUse[outcome.Host] || !outcome.IfInstalled
		}
	}
	return func(outcome startup.Outcome) bool {
		isTooLarge := outcome.State != startup.Omitted && !outcome.ByDefault
		return outcome.IsLoss() && (inUse[outcome.Host] || !outcome.IfInstalled || isTooLarge)
	}
}
