package usage

import (
	"fmt"
	"maps"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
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
	// BuiltIn says that only hosts which bring a skill of this name offered it.
	BuiltIn bool `json:"builtIn"`
	// Withdrawn says that a project which had the skill has since begun a session without it, as after it was removed.
	Withdrawn bool `json:"withdrawn"`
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
	times := show.Plural(s.Uses, "time")
	if s.Uses == 1 {
		times = "once"
	}
	return fmt.Sprintf("used %s in %d days, last %s", times, days, dayPhrase(*s.LastUsed, now))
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
		if isActive {
			entry(t.byName, l.Name).offer(sessionSet{d.sessionKey(): true})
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
		if !brings[session.host] {
			return false
		}
	}
	return len(c.offeredIn) > 0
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
		skill := count.result(name)
		skill.Withdrawn, skill.BuiltIn = t.withdrawn[name], count.isBuiltIn(name, known)
		skills = append(skills, skill)
	}
	sortBy(skills, func(s SkillUse) (int, string) { return s.ListedTokens + s.LoadedTokens, s.Name })
	return skills
}
