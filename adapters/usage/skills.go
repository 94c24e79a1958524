package usage

import (
	"bytes"
	"cmp"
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
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
	// Removable says that the skill has gone unused for long enough to tell, and that its host still loads it from File.
	// A skill that the host brings has no such file, whatever its name.
	Removable bool   `json:"removable"`
	File      string `json:"file,omitempty"` // of a removable skill
	// ListedTokens and LoadedTokens count each time that its entry or its body was sent.
	ListedTokens int `json:"listedTokens"`
	LoadedTokens int `json:"loadedTokens"`

	isLongUnused bool
}

// A skillTally counts the uses and offers in the logs that it is given.
type skillTally struct {
	query  Query
	byName map[string]*skillCount
	seen   map[uint64]bool // the keys of uses
	// usedElsewhere has the last uses that the query's logs do not show. They keep a skill from being called never used.
	usedElsewhere map[string]int64
	listings      map[workplace][]string // the newest so far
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
	place                   workplace // of the last
}

func newSkillTally(query Query) *skillTally {
	return &skillTally{
		query: query, byName: map[string]*skillCount{}, seen: map[uint64]bool{},
		usedElsewhere: map[string]int64{}, listings: map[workplace][]string{},
	}
}

func (t *skillTally) skill(name string) *skillCount {
	if t.byName[name] == nil {
		t.byName[name] = &skillCount{offeredIn: sessionSet{}}
	}
	return t.byName[name]
}

// addLog takes the logs in order, the oldest first.
func (t *skillTally) addLog(d *digest) {
	isCovered, isActive := t.query.covers(d), false
	for i := range d.Steps {
		s := &d.Steps[i]
		if s.IsCopy {
			continue
		}
		isActive = isActive || t.query.spans(s.Time)
		for _, u := range s.Uses {
			if name := d.Labels[u.Label].Name; isCovered {
				t.addUse(name, u)
			} else {
				t.usedElsewhere[name] = max(t.usedElsewhere[name], u.Time)
			}
		}
	}
	if isCovered {
		t.addListing(d, isActive)
	}
}

func (t *skillTally) addUse(name string, u use) {
	if t.seen[u.Key] {
		return
	}
	t.seen[u.Key] = true
	skill := t.skill(name)
	skill.usedAt(u.Time)
	if t.query.spans(u.Time) {
		skill.Uses++
	}
}

// addListing enters the skills that a log offers. It is active if it has steps in the query's period.
func (t *skillTally) addListing(d *digest, isActive bool) {
	place := workplace{d.Host, d.Project}
	var listing []string
	for _, l := range d.Labels {
		if l.Kind != kindListedSkill {
			continue
		}
		listing = append(listing, l.Name)
		skill := t.skill(l.Name)
		skill.BuiltIn = skill.BuiltIn || slices.Contains(d.Bundled, l.Name)
		if isActive {
			skill.offeredIn[d.sessionKey()] = true
		}
		if began := d.Steps[0].Time; !d.IsSubagent && began != 0 {
			skill.offers++
			skill.firstOffer, skill.latestOffer, skill.place = cmp.Or(skill.firstOffer, began), began, place
		}
	}
	if len(listing) == 0 || d.IsSubagent {
		return
	}
	for _, name := range t.listings[place] {
		t.skill(name).Withdrawn = true
	}
	for _, name := range listing {
		t.skill(name).Withdrawn = false
	}
	t.listings[place] = listing
}

func (c *skillCount) usedAt(ms int64) { c.hasUse, c.lastUsed = true, max(c.lastUsed, ms) }

// hasHadItsChance reports whether a skill has gone unused for long enough. One that was used before may be for a task that comes up rarely.
func (c *skillCount) hasHadItsChance() bool {
	const day = int64(24 * time.Hour / time.Millisecond)
	const leastSessions, leastDays, leastDaysSinceUse = 5, 14, 90
	return c.Uses == 0 && c.offers >= leastSessions && c.latestOffer-c.firstOffer >= leastDays*day &&
		(!c.hasUse || c.lastUsed != 0 && c.latestOffer-c.lastUsed >= leastDaysSinceUse*day)
}

func (c *skillCount) result(name string) SkillUse {
	s := c.SkillUse
	s.Name, s.Offered, s.isLongUnused = name, len(c.offeredIn), c.hasHadItsChance()
	if c.lastUsed != 0 {
		s.LastUsed = new(timeAt(c.lastUsed))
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
	onDisk := map[workplace]map[string]string{}
	for name, count := range t.byName {
		if at, ok := t.usedElsewhere[name]; ok {
			count.usedAt(at)
		}
		if !count.hasUse && len(count.offeredIn) == 0 && count.LoadedTokens == 0 {
			continue // offered only outside the period
		}
		skill := count.result(name)
		if skill.Offered > 0 && skill.isLongUnused && !skill.Withdrawn && !skill.BuiltIn {
			if onDisk[count.place] == nil {
				onDisk[count.place] = count.place.skillFiles()
			}
			skill.File = onDisk[count.place][name]
			skill.Removable = skill.File != ""
		}
		skills = append(skills, skill)
	}
	sortBy(skills, func(s SkillUse) (int, string) { return s.ListedTokens + s.LoadedTokens, s.Name })
	return skills
}

// skillFiles returns the files of the skills that a session would be offered there now, by their names.
func (w workplace) skillFiles() map[string]string {
	found := map[string]string{}
	home, _ := os.UserHomeDir() // without one there are only the project's skills
	options := startup.Options{Hosts: hosts.StartupRules(), Host: w.host, Folder: datadir.RealPath(w.project), Home: datadir.RealPath(home)}
	if !filepath.IsAbs(w.project) { // the log is from another system, or names no folder
		options.Folder = options.Home
	}
	report, err := startup.Predict(options)
	if err != nil {
		return found
	}
	for _, item := range report.Hosts[0].Items {
		if (item.Kind == files.Skill || item.Kind == files.Command) && item.State != startup.Omitted {
			found[item.Name] = item.Path
		}
	}
	return found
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
