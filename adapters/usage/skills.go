package usage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A State says what the logs show of a skill.
type State string

// The states. Only a listing in a log proves that a skill was offered.
const (
	Used    State = "used"    // in the period
	Unused  State = "unused"  // offered in the period, and used only before it
	Never   State = "never"   // offered in the period, and used in no log
	Unknown State = "unknown" // neither used in the period, nor known to have been offered
)

// A SkillUse is what became of one skill in a period.
type SkillUse struct {
	Name     string     `json:"name"`
	Uses     int        `json:"uses"`
	LastUsed *time.Time `json:"lastUsed"` // also before the period, and nil if no log has a use
	Offered  int        `json:"offered"`  // in how many sessions' logs it is listed
	State    State      `json:"state"`
	// BuiltIn says that a host which offered it brings a skill of this name.
	BuiltIn bool `json:"builtIn"`
	// Withdrawn says that a project which had the skill has since begun a session without it, as after it was removed.
	Withdrawn bool `json:"withdrawn"`
	// Removable says that the skill is the user's own, is still offered, and has gone unused for long enough to tell.
	Removable bool `json:"removable"`
	// ListedTokens and LoadedTokens count each time that its entry or its body was sent.
	ListedTokens int `json:"listedTokens"`
	LoadedTokens int `json:"loadedTokens"`
}

// Phrase says how a skill was used in the last days: "used 12 times in 30 days, last on Tuesday".
func (s SkillUse) Phrase(days int, now time.Time) string {
	offered := "offered in " + show.Plural(s.Offered, "session")
	switch {
	case s.State == Never:
		return offered + ", never used"
	case s.LastUsed == nil: // the log gives no times
		return ""
	case s.Uses == 0:
		return fmt.Sprintf("not used in %d days, last %s", days, dayPhrase(*s.LastUsed, now))
	}
	return fmt.Sprintf("used %s in %d days, last %s", times(s.Uses), days, dayPhrase(*s.LastUsed, now))
}

func dayPhrase(then, now time.Time) string {
	then = then.In(now.Location())
	daysAgo := func(n int) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()-n, 0, 0, 0, 0, now.Location())
	}
	switch {
	case !then.Before(daysAgo(0)):
		return "today"
	case !then.Before(daysAgo(1)):
		return "yesterday"
	case !then.Before(daysAgo(6)):
		return then.Format("on Monday")
	case then.Year() == now.Year():
		return then.Format("on 2 January")
	}
	return then.Format("on 2 January 2006")
}

// A skillTally counts the uses and offers in the logs that it is given.
type skillTally struct {
	query  Query
	byName map[string]*skillCount
	seen   map[uint64]bool // the keys of uses

	listings  map[workplace][]string // the newest so far
	withdrawn map[string]bool        // by a skill's name
}

// A workplace is a host in a project. Its sessions are offered the same skills, until the user changes them.
type workplace struct{ host, project string }

type skillCount struct {
	SkillUse
	offeredIn sessionSet
	hasUse    bool  // at any time
	lastUsed  int64 // in milliseconds
	// offers counts the sessions that listed it at any time, from the first to the last.
	offers                  int
	firstOffer, latestOffer int64
}

func newSkillTally(query Query) *skillTally {
	return &skillTally{
		query: query, byName: map[string]*skillCount{}, seen: map[uint64]bool{},
		listings: map[workplace][]string{}, withdrawn: map[string]bool{},
	}
}

// addLog takes the logs in order, the oldest first.
func (t *skillTally) addLog(d *digest) {
	isActive := false
	for i := range d.Steps {
		s := &d.Steps[i]
		if s.IsCopy {
			continue
		}
		isActive = isActive || t.query.spans(s.Time)
		for _, u := range s.Uses {
			t.addUse(d.Labels[u.Label].Name, u)
		}
	}
	var listing []string
	for _, l := range d.Labels {
		if l.Kind != kindListedSkill {
			continue
		}
		listing = append(listing, l.Name)
		skill := entry(t.byName, l.Name)
		skill.BuiltIn = skill.BuiltIn || slices.Contains(d.Bundled, l.Name)
		if isActive {
			skill.offer(sessionSet{d.sessionKey(): true})
		}
		if began := d.Steps[0].Time; !d.IsSubagent && began != 0 {
			skill.offers++
			skill.firstOffer, skill.latestOffer = cmp.Or(skill.firstOffer, began), began
		}
	}
	if len(listing) > 0 && !d.IsSubagent {
		t.replaceListing(workplace{d.Host, d.Project}, listing)
	}
}

func (t *skillTally) replaceListing(place workplace, listing []string) {
	for _, name := range t.listings[place] {
		t.withdrawn[name] = true
	}
	for _, name := range listing {
		delete(t.withdrawn, name)
	}
	t.listings[place] = listing
}

func (t *skillTally) addUse(name string, u use) {
	if t.seen[u.Key] {
		return
	}
	t.seen[u.Key] = true
	skill := entry(t.byName, name)
	skill.hasUse, skill.lastUsed = true, max(skill.lastUsed, u.Time)
	if t.query.spans(u.Time) {
		skill.Uses++
	}
}

// addUseElsewhere enters a use that the tally's logs do not show. It keeps a skill from being called never used.
func (t *skillTally) addUseElsewhere(name string, at int64) {
	if skill := t.byName[name]; skill != nil {
		skill.hasUse, skill.lastUsed = true, max(skill.lastUsed, at)
	}
}

// isLongUnused reports whether a skill has had its chance. One that was used before may be for a task that comes up rarely.
func (c *skillCount) isLongUnused() bool {
	const day = int64(24 * time.Hour / time.Millisecond)
	const leastSessions, leastDays, leastDaysSinceUse = 5, 14, 90
	return c.Uses == 0 && c.offers >= leastSessions && c.latestOffer-c.firstOffer >= leastDays*day &&
		(!c.hasUse || c.lastUsed != 0 && c.latestOffer-c.lastUsed >= leastDaysSinceUse*day)
}

func (c *skillCount) offer(sessions sessionSet) {
	if c.offeredIn == nil {
		c.offeredIn = sessionSet{}
	}
	maps.Copy(c.offeredIn, sessions)
}

func (c *skillCount) add(other *skillCount) {
	c.Uses += other.Uses
	c.hasUse, c.lastUsed = c.hasUse || other.hasUse, max(c.lastUsed, other.lastUsed)
	c.offer(other.offeredIn)
}

func (c *skillCount) isBuiltIn(name string, known []host.Host) bool {
	brings := map[string]bool{} // by host
	for _, h := range known {
		brings[h.Name] = h.Startup.IsBuiltIn != nil && h.Startup.IsBuiltIn(name)
	}
	for session := range c.offeredIn {
		if brings[session.host] {
			return true
		}
	}
	return false
}

func (c *skillCount) result(name string) SkillUse {
	s := c.SkillUse
	s.Name, s.Offered = name, len(c.offeredIn)
	if c.lastUsed != 0 {
		s.LastUsed = new(time.UnixMilli(c.lastUsed).UTC())
	}
	switch {
	case s.Uses > 0:
		s.State = Used
	case s.Offered == 0:
		s.State = Unknown
	case c.hasUse:
		s.State = Unused
	default:
		s.State = Never
	}
	return s
}

// list returns the skills that cost most first.
func (t *skillTally) list() []SkillUse {
	skills := []SkillUse{}
	known := hosts.All()
	for name, count := range t.byName {
		if !count.hasUse && len(count.offeredIn) == 0 && count.LoadedTokens == 0 {
			continue // offered only outside the period
		}
		skill := count.result(name)
		skill.Withdrawn, skill.BuiltIn = t.withdrawn[name], count.BuiltIn || count.isBuiltIn(name, known)
		skill.Removable = skill.Offered > 0 && !skill.Withdrawn && !skill.BuiltIn && count.isLongUnused()
		skills = append(skills, skill)
	}
	sortBy(skills, func(s SkillUse) (int, string) { return s.ListedTokens + s.LoadedTokens, s.Name })
	return skills
}

// IndexDays is the period of an Index.
const IndexDays = 30

// An Index answers at once what the user's own logs say of a skill or a model. It never changes, so goroutines may share it.
type Index struct {
	now    time.Time
	home   string
	ratios map[string]Ratio
	skills map[string][]projectCount // by name
}

// A projectCount is what one project's sessions did with a skill.
type projectCount struct {
	project string
	*skillCount
}

// LoadIndex reads the hosts' own folders on one core. Logs that are not in the cache yet
// take about a second for each 250 MB, so call it off the path that a user waits on.
func LoadIndex(ctx context.Context) (*Index, error) {
	l, err := Source{Cache: CacheFile(), Workers: 1}.load(ctx)
	if err != nil {
		return nil, err
	}
	return l.index(time.Now()), nil
}

func (l *library) index(now time.Time) *Index {
	home, _ := os.UserHomeDir() // without one there would be no logs
	index := &Index{now: now, home: datadir.RealPath(home), ratios: l.ratios, skills: map[string][]projectCount{}}
	byProject := map[string]*skillTally{}
	for _, d := range l.digests {
		if byProject[d.Project] == nil {
			byProject[d.Project] = newSkillTally(Query{Since: now.AddDate(0, 0, -IndexDays)})
		}
		byProject[d.Project].addLog(d)
	}
	for project, tally := range byProject {
		project = datadir.RealPath(project)
		for name, count := range tally.byName {
			index.skills[name] = append(index.skills[name], projectCount{project, count})
		}
	}
	return index
}

// Days returns the period that the index speaks of.
func (x *Index) Days() int { return IndexDays }

// Skill returns the use of the skill in a file, whose path is absolute. Hosts know a skill by its folder or by the
// name in its frontmatter, which may be "". For a skill of a plugin, name is "plugin:name". It touches no disk.
//
// A project's own skill, such as one in .claude/skills, counts only in that project's sessions.
func (x *Index) Skill(file, name string) SkillUse {
	byFolder := host.SkillIn(filepath.Dir(file))
	if plugin, _, ok := strings.Cut(name, ":"); ok {
		byFolder = plugin + ":" + filepath.Base(filepath.Dir(file))
	}
	owner := x.ownerOf(file)
	var total skillCount
	for _, known := range slices.Compact([]string{byFolder, name}) {
		for _, count := range x.skills[known] {
			if owner == "" || files.Within(owner, count.project) {
				total.add(count.skillCount)
			}
		}
	}
	return total.result(byFolder)
}

// IsUnused reports whether a skill was offered in the period and not used in it.
func (x *Index) IsUnused(file, name string) bool {
	state := x.Skill(file, name).State
	return state == Never || state == Unused
}

// Phrase says how a skill was used: "offered in 41 sessions, never used". It is "" if no log of the period knows the skill.
func (x *Index) Phrase(file, name string) string {
	skill := x.Skill(file, name)
	if skill.State == Unknown {
		return ""
	}
	return skill.Phrase(IndexDays, x.now)
}

// ownerOf returns the project whose hidden folder holds a skill, or "" if it is the user's or there is none.
func (x *Index) ownerOf(file string) string {
	for dir := range files.Upwards(filepath.Dir(file)) {
		hidden := filepath.Dir(dir)
		isHostFolder := strings.HasPrefix(filepath.Base(dir), "skill") && strings.HasPrefix(filepath.Base(hidden), ".")
		if owner := filepath.Dir(hidden); isHostFolder && owner != x.home {
			return owner
		}
	}
	return ""
}

// Ratio returns how many of a model's tokens were billed for one of cl100k_base, if the logs show that.
// A name without its date or its suffix, such as [1m], finds the model too.
func (x *Index) Ratio(model string) (ratio float64, ok bool) {
	var best Ratio
	for name, measured := range x.ratios {
		isBetter := measured.Samples > best.Samples || measured.Samples == best.Samples && measured.Value > best.Value
		if isBetter && plainModel(name) == plainModel(model) {
			best = measured
		}
	}
	return best.Value, best.IsKnown()
}

// skillsOf adds to a host's own evidence the reads of skills' files, which is how most hosts load one.
// A file is often read in pieces, or after the skill was invoked, so within a turn that is no further use.
func skillsOf(events []adapters.Event, h host.Host) host.Skills {
	var skills host.Skills
	if h.Logs.Skills != nil {
		skills = h.Logs.Skills(events)
	}
	listedAs := map[string]string{} // by the name that the folder gives
	for _, entry := range skills.Listed {
		listedAs[skillAt(entry.Path)] = entry.Name
	}
	type turnUse struct {
		turn int
		name string
	}
	turns, inTurn := turnsOf(events), map[turnUse]int{}
	for i, use := range skills.Uses {
		inTurn[turnUse{turns[use.Event], use.Name}] = i
	}
	// The files of one call are joined by newlines, and share its result.
	for _, read := range host.ToolUses(events, skillFilesRead) {
		for file := range strings.SplitSeq(read.Name, "\n") {
			name := cmp.Or(listedAs[skillAt(file)], skillAt(file))
			key := turnUse{turns[read.Event], name}
			if _, ok := inTurn[key]; !ok {
				inTurn[key], skills.Uses = len(skills.Uses), append(skills.Uses, host.SkillUse{Event: read.Event, Name: name})
			}
			use := &skills.Uses[inTurn[key]]
			use.Body = slices.Concat(use.Body, read.Body)
		}
	}
	skills.Uses = slices.DeleteFunc(skills.Uses, func(use host.SkillUse) bool { return use.Name == "" })
	return skills
}

// turnsOf numbers each event by the prompts before it. A prompt is text in the user's role that follows the model's work.
func turnsOf(events []adapters.Event) []int {
	turns := make([]int, len(events))
	turn, hasAnswered := 0, false
	for i, event := range events {
		switch role := roleOf(event); {
		case role == compaction.RoleUser && event.Message.Parts[0].Type == compaction.TypeText:
			if hasAnswered {
				turn++
			}
			hasAnswered = false
		case role != "":
			isResult := func(part *compaction.Part) bool { return part.Type == compaction.TypeToolResult }
			hasAnswered = !slices.ContainsFunc(event.Message.Parts, isResult)
		}
		turns[i] = turn
	}
	return turns
}

// skillAt returns the name that a skill has from the path of its file, or "" if the path shows no folder.
func skillAt(file string) string {
	name := host.SkillIn(path.Dir(strings.ReplaceAll(file, `\`, "/")))
	if name == "." || name == ".." || strings.ContainsAny(name, "*?${") {
		return ""
	}
	return name
}

// skillFilesRead returns the skills' files that a call shows to the model, one to a line.
func skillFilesRead(call *compaction.Part) string {
	if !bytes.Contains(call.Input, []byte(files.SkillFile)) {
		return ""
	}
	isOther := func(file string) bool { return files.KindOf(file) != files.Skill }
	return strings.Join(slices.DeleteFunc(activity.PathsRead(call.Name, call.Input), isOther), "\n")
}
