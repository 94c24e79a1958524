package usage

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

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
// take about a second for each 100 MB, so call it off the path that a user waits on.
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
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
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
	variant := regexp.MustCompile(`(-\d{8})?(\[\w+])?$`)
	var best Ratio
	for name, measured := range x.ratios {
		isBetter := measured.Samples > best.Samples || measured.Samples == best.Samples && measured.Value > best.Value
		if isBetter && variant.ReplaceAllString(name, "") == variant.ReplaceAllString(model, "") {
			best = measured
		}
	}
	return best.Value, best.IsKnown()
}
