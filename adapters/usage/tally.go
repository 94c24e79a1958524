package usage

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A sessionKey tells sessions apart. One may have several logs.
type sessionKey struct{ host, id string }

func (d *digest) sessionKey() sessionKey { return sessionKey{d.Host, cmp.Or(d.Session, d.Path)} }

type sessionSet map[sessionKey]bool

// A tally adds up the steps that a query covers.
type tally struct {
	Query
	*Report
	ratios map[string]Ratio

	sessions, listing, long sessionSet
	hosts                   map[string]*HostUse
	models                  map[string]*ModelUse
	projects                map[string]bool
	startup                 float64
	sent                    map[label]float64
	skills                  *skillTally
}

// covers reports whether a log is of the query's project. The log may name its folder
// through a link, as after a project was moved and a link left in its place.
func (q Query) covers(d *digest) bool {
	if q.Project == "" || d.Project != "" && files.Within(q.Project, d.Project) {
		return true
	}
	return filepath.IsAbs(d.Project) && files.Within(q.Project, datadir.RealPath(d.Project))
}

func (q Query) spans(ms int64) bool {
	return (q.Since.IsZero() || ms >= q.Since.UnixMilli()) && (q.Until.IsZero() || ms < q.Until.UnixMilli())
}

// counts reports whether a step has a request that belongs in the report.
func (q Query) counts(s *step) bool { return s.Request != 0 && !s.IsCopy && q.spans(s.Time) }

func (l *library) report(query Query) *Report {
	t := &tally{
		Query: query, Report: &Report{}, ratios: l.ratios,
		sessions: sessionSet{}, listing: sessionSet{}, long: sessionSet{}, projects: map[string]bool{},
		hosts: map[string]*HostUse{}, models: map[string]*ModelUse{}, sent: map[label]float64{}, skills: newSkillTally(query),
	}
	for _, d := range l.digests {
		before := t.Requests
		if query.covers(d) {
			t.addLog(d)
			t.skills.addLog(d)
		}
		if hasRequests := len(d.Steps) > 1; hasRequests && t.Requests == before {
			t.logsLeftOut++
		}
	}
	t.finish()
	return t.Report
}

func (t *tally) addLog(d *digest) {
	c := newContents(d)
	sent := make([]float64, len(d.Labels))
	for i := range d.Steps {
		s := &d.Steps[i]
		c.advance(s)
		counts := t.counts(s)
		if counts {
			t.addRequest(d, s)
		}
		if !s.isOwnRequest() {
			continue
		}
		listing, history := c.scales(s, t.ratios)
		if !counts {
			continue
		}
		t.startup += c.startup
		for j, count := range c.byLabel {
			if d.Labels[j].Kind == kindListedSkill {
				sent[j] += listing * float64(count)
			} else {
				sent[j] += history * float64(count)
			}
		}
		if beyond := s.Billed.Sent() - t.Threshold; beyond > 0 {
			t.long[d.sessionKey()] = true
			t.Long.Beyond += beyond
		}
	}
	for j, l := range d.Labels {
		t.sent[l] += sent[j]
		if l.Kind == kindListedSkill {
			t.listing[d.sessionKey()] = true
		}
	}
}

func (t *tally) addRequest(d *digest, s *step) {
	t.Requests++
	t.Billed.add(s.Billed)
	if at := time.UnixMilli(s.Time).UTC(); s.Time != 0 {
		if t.From.IsZero() || at.Before(t.From) {
			t.From = at
		}
		if at.After(t.To) {
			t.To = at
		}
	}
	h, model := entry(t.hosts, d.Host), entry(t.models, d.Models[s.Model])
	h.Billed.add(s.Billed)
	model.Billed.add(s.Billed)
	model.Requests++
	if !t.sessions[d.sessionKey()] {
		t.sessions[d.sessionKey()], t.projects[d.Project] = true, true
		h.Sessions++
	}
}

// entry returns the value under a key, which starts as zero.
func entry[K comparable, V any](values map[K]*V, key K) *V {
	if values[key] == nil {
		values[key] = new(V)
	}
	return values[key]
}

func (t *tally) finish() {
	t.Sessions, t.Long.Threshold, t.Long.Sessions = len(t.sessions), t.Threshold, len(t.long)
	for session := range t.sessions {
		if !t.listing[session] {
			t.SessionsWithoutListing++
		}
	}
	delete(t.projects, "")
	t.Projects = append([]string{}, slices.Sorted(maps.Keys(t.projects))...)

	t.Hosts = []HostUse{}
	for _, h := range hosts.All() {
		if use := t.hosts[h.Name]; use != nil {
			t.Hosts = append(t.Hosts, HostUse{h.Name, h.Title, use.Sessions, use.Billed})
		}
	}
	sortBy(t.Hosts, func(h HostUse) (int, string) { return h.Billed.Total(), h.Name })

	t.Models = []ModelUse{}
	for name, model := range t.models {
		ratio := t.ratios[name]
		if model.Name, model.Samples = name, ratio.Samples; ratio.IsKnown() {
			model.Ratio = &ratio.Value
		}
		t.Models = append(t.Models, *model)
	}
	sortBy(t.Models, func(m ModelUse) (int, string) { return m.Billed.Total(), m.Name })
	t.divide()
}

// divide shares out the tokens that were sent. What our count does not explain is "other", so the parts add up to the bill.
func (t *tally) divide() {
	tools := map[string]*ToolUse{}
	sent := &t.Sent
	for l, amount := range t.sent {
		count := int(amount)
		switch {
		case count == 0:
		case l.Kind == kindWords:
			sent.Words += count
		case l.Kind == kindCallInput:
			sent.CallInputs += count
			entry(tools, l.Name).Inputs = count
		case l.Kind == kindToolResult:
			sent.ToolResults += count
			entry(tools, l.Name).Results = count
		case l.Kind == kindLoadedSkill:
			sent.LoadedSkills += count
			entry(t.skills.byName, l.Name).LoadedTokens = count
		case l.Kind == kindListedSkill:
			entry(t.skills.byName, l.Name).ListedTokens = count
		}
	}
	sent.Startup = int(t.startup)
	sent.Other = t.Billed.Sent() - sent.Startup - sent.ToolResults - sent.CallInputs - sent.Words - sent.LoadedSkills

	t.Tools = []ToolUse{}
	for name, tool := range tools {
		t.Tools = append(t.Tools, ToolUse{name, tool.Results, tool.Inputs})
	}
	sortBy(t.Tools, func(tool ToolUse) (int, string) { return tool.Results, tool.Name })
	t.Skills = t.skills.list()
}

// sortBy puts the largest first, and equals in the order of their names.
func sortBy[T any](items []T, key func(T) (size int, name string)) {
	slices.SortFunc(items, func(a, b T) int {
		sizeA, nameA := key(a)
		sizeB, nameB := key(b)
		return cmp.Or(cmp.Compare(sizeB, sizeA), cmp.Compare(nameA, nameB))
	})
}
