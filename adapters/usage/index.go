package usage

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// indexDays is the period of an Index.
const indexDays = 30

// An Index answers at once what the user's own logs say of a skill or a model. It never changes, so goroutines may share it.
type Index struct {
	now      time.Time
	home     string
	ratios   map[string]Ratio
	projects map[string]*skillTally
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
	index := &Index{now: now, home: datadir.RealPath(home), ratios: l.ratios, projects: map[string]*skillTally{}}
	for _, d := range l.digests {
		project := datadir.RealPath(d.Project)
		if index.projects[project] == nil {
			index.projects[project] = newSkillTally(Query{Since: now.AddDate(0, 0, -indexDays)})
		}
		index.projects[project].addLog(d)
	}
	return index
}

// Days returns the period that the index speaks of.
func (x *Index) Days() int { return indexDays }

// skill returns the use of the skill in a file, whose path is absolute. Hosts know a skill by its folder or by the
// name in its frontmatter, which may be "". For a skill of a plugin, name is "plugin:name". It touches no disk.
//
// A project's own skill, such as one in .claude/skills, counts only in that project's sessions.
func (x *Index) skill(file, name string) SkillUse {
	byFolder := host.SkillIn(filepath.Dir(file))
	if plugin, _, ok := strings.Cut(name, ":"); ok {
		byFolder = plugin + ":" + filepath.Base(filepath.Dir(file))
	}
	owner := x.ownerOf(file)
	total := skillCount{offeredIn: sessionSet{}}
	for project, tally := range x.projects {
		for _, known := range slices.Compact([]string{byFolder, name}) {
			count := tally.byName[known]
			if count == nil || owner != "" && !files.Within(owner, project) {
				continue
			}
			total.Uses += count.Uses
			maps.Copy(total.offeredIn, count.offeredIn)
			if count.hasUse {
				total.usedAt(count.lastUsed)
			}
		}
	}
	return total.result(byFolder)
}

// IsUnused reports whether a skill was offered in the period and not used in it.
func (x *Index) IsUnused(file, name string) bool {
	state := x.skill(file, name).State
	return state == Never || state == Unused
}

// Phrase says how a skill was used: "used 12 times in 30 days, last on Tuesday". It is "" if no log of the period tells.
func (x *Index) Phrase(file, name string) string {
	switch s := x.skill(file, name); {
	case s.State == Never:
		return "offered in " + show.Plural(s.Offered, "session") + ", never used"
	case s.State == Unknown || s.LastUsed == nil:
		return ""
	case s.State == Unused:
		return fmt.Sprintf("not used in %d days, last %s", indexDays, dayPhrase(*s.LastUsed, x.now))
	default:
		return fmt.Sprintf("used %s in %d days, last %s", times(s.Uses), indexDays, dayPhrase(*s.LastUsed, x.now))
	}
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
