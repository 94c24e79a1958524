package usage

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A sessionKey tells sessions apart. One may have several logs.
type sessionKey struct{ host, id string }

func (d *digest) sessionKey() sessionKey { return sessionKey{d.Host, cmp.Or(d.session(), d.Path)} }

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
	days                    map[string]*Day
	thinking                float64
}

// covers reports whether a log is of the query's project. The log may name its folder
// through a link, as after a project was moved and a link left in its place.
func (q Query) covers(d *digest) bool {
	if q.Project == "" || d.Project != "" && files.Within(q.Project, d.Project) {
		return true
	}
	return filepath.IsAbs(d.Project) && files.Within(q.Project, datadir.RealPath(d.Project))
}

// logsOf returns a host's logs that a query covers, the oldest first.
func (l *library) logsOf(h host.Host, query Query) []*digest {
	return slices.DeleteFunc(slices.Clone(l.digests), func(d *digest) bool { return d.Host != h.Name || !query.covers(d) })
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
		days: map[string]*Day{},
	}
	for name, at := range l.lastUses {
		t.skills.usedElsewhere[name] = at.UnixMilli()
	}
	folders := map[string]bool{}
	for _, d := range l.digests {
		before := t.Requests
		folders[d.Project] = true
		t.skills.addLog(d)
		if query.covers(d) {
			t.addLog(d)
		}
		if hasRequests := len(d.Steps) > 1; hasRequests && t.Requests == before {
			t.logsLeftOut++
		}
	}
	t.AllProjects, t.Folders = repositoriesOf(folders), append([]string{}, l.folders...)
	t.finish()
	return t.Report
}

// repositoriesOf returns the projects of some working folders, as --project takes them.
func repositoriesOf(folders map[string]bool) []string {
	projects := []string{}
	for folder := range folders {
		if filepath.IsAbs(folder) {
			folder = datadir.Project(folder)
		}
		if folder != "" {
			projects = append(projects, folder)
		}
	}
	slices.Sort(projects)
	return slices.Compact(projects)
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
		scale, thinking := c.divide(s, cmp.Or(t.ratios[d.Models[s.Model]].Value, 1))
		if !counts {
			continue
		}
		t.startup += c.startup
		t.thinking += thinking
		for j, count := range c.byLabel {
			sent[j] += scale[d.Labels[j].Kind] * float64(count)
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
	requests := 1
	if s.IsExtra {
		requests = 0
	}
	t.Requests += requests
	t.Billed = t.Billed.Plus(s.Billed)
	t.OutputAtLeast = t.OutputAtLeast || s.Unfinished
	t.add(s.cost)
	t.rereading += float64(s.Billed.Sent()) * s.model.Prices.Read * s.model.Prices.Dollars / 1e6
	t.HasUnknownModel = t.HasUnknownModel || !s.model.IsKnown
	if at := timeAt(s.Time); !at.IsZero() {
		t.From = earlier(t.From, at)
		if at.After(t.To) {
			t.To = at
		}
		day := entry(t.days, date(at))
		day.Requests += requests
		day.add(s.cost)
	}
	h, model := entry(t.hosts, d.Host), entry(t.models, d.Models[s.Model])
	h.Billed = h.Billed.Plus(s.Billed)
	model.Billed = model.Billed.Plus(s.Billed)
	model.Requests += requests
	if !t.sessions[d.sessionKey()] {
		t.sessions[d.sessionKey()], t.projects[d.Project] = true, true
		h.Sessions++
	}
}

// timeAt returns the time of a step, which is zero if the log gives none.
func timeAt(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// earlier returns the first of two times that is known.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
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
	t.Projects, t.Days = repositoriesOf(t.projects), []Day{}
	for _, name := range slices.Sorted(maps.Keys(t.days)) {
		t.days[name].Day = name
		t.Days = append(t.Days, *t.days[name])
	}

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
		model.Name, model.Samples = name, ratio.Samples
		if ratio.IsKnown() {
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
	var sums [kinds]int
	for l, amount := range t.sent {
		count := int(amount)
		if count == 0 {
			continue
		}
		sums[l.Kind] += count
		switch l.Kind {
		case kindCallInput:
			entry(tools, l.Name).Inputs = count
		case kindToolResult:
			entry(tools, l.Name).Results = count
		case kindLoadedSkill:
			t.skills.skill(l.Name).LoadedTokens = count
		case kindListedSkill:
			t.skills.skill(l.Name).ListedTokens = count
		}
	}
	sent := Sent{
		Startup: int(t.startup), ToolResults: sums[kindToolResult], CallInputs: sums[kindCallInput],
		Words: sums[kindWords], LoadedSkills: sums[kindLoadedSkill],
	}
	sent.Other = t.Billed.Sent() - sent.Startup - sent.ToolResults - sent.CallInputs - sent.Words - sent.LoadedSkills
	other := Other{Thinking: int(t.thinking), Reminders: sums[kindReminder], Images: sums[kindImage]}
	other.Rest = sent.Other - other.Thinking - other.Reminders - other.Images
	t.Sent, t.Other = sent, other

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

// A contents follows what the requests of one log were sent.
type contents struct {
	*digest
	byLabel []int          // in cl100k_base
	byKind  [kinds]float64 // the sums of those
	// thinking is what the model has thought since the last compaction, and output what it last wrote, in its own tokens.
	thinking, output float64
	// startup is what each request holds besides the history, in the model's tokens. No log shows all of it,
	// so it is the first request less the history then, and never more than the smallest request.
	startup  float64
	smallest float64
}

func newContents(d *digest) *contents {
	c := &contents{digest: d, byLabel: make([]int, len(d.Labels)), startup: -1, smallest: math.Inf(1)}
	for s := range d.requests() {
		c.smallest = min(c.smallest, float64(s.Billed.Sent()))
	}
	return c
}

// advance moves on to a step.
func (c *contents) advance(s *step) {
	if s.Compacted {
		for i, l := range c.Labels {
			if l.Kind != kindListedSkill {
				c.byLabel[i] = 0
			}
		}
		c.byKind = [kinds]float64{}
	}
	for _, a := range s.Added {
		if kind := c.Labels[a.Label].Kind; kind == kindListedSkill {
			c.byLabel[a.Label] = int(a.Tokens)
		} else {
			c.byLabel[a.Label] += int(a.Tokens)
			c.byKind[kind] += float64(a.Tokens)
		}
	}
}

// divide returns how many of a request's billed tokens one of ours stands for, by kind, and how many are thinking.
//
// That is the model's ratio as far as the bill has room. Where it has not, something was cleared, so the kinds take their
// shares in the order in which they are likely to stay. For example, a request of 50,000 with a start-up context of 20,000,
// 5,000 of words and 40,000 of results, at a ratio of 1, has all the words, 25,000 of results, and no thinking.
func (c *contents) divide(s *step, ratio float64) (scale [kinds]float64, thinking float64) {
	sent := float64(s.Billed.Sent())
	if c.startup < 0 {
		history := c.byKind[kindWords] + c.byKind[kindLoadedSkill] + c.byKind[kindCallInput] + c.byKind[kindToolResult]
		c.startup = min(max(sent-ratio*history-c.byKind[kindImage], 0), c.smallest)
	}
	// Thinking is billed as output, and is the part of that which the log does not show.
	if s.wasCompacted() {
		c.thinking = 0
	} else if s.Thought {
		c.thinking += max(c.output-ratio*float64(s.Answer), 0)
	}
	c.output = float64(s.Billed.Output)

	room := sent - c.startup
	for _, kind := range []kind{kindWords, kindLoadedSkill, kindCallInput, kindToolResult, kindImage, kindReminder} {
		scale[kind] = ratio
		if kind == kindImage {
			scale[kind] = 1 // an allowance, which is in billed tokens already
		}
		scale[kind] = min(scale[kind], room/max(c.byKind[kind], 1))
		room = max(room-scale[kind]*c.byKind[kind], 0)
	}
	scale[kindListedSkill] = ratio
	return scale, min(c.thinking, room)
}
