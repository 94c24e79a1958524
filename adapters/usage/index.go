package usage

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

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
	// skills has counts by a skill's name without its plugin.
	skills map[string][]projectCount
}

// A projectCount is what one project's sessions did with a skill.
type projectCount struct {
	project, name string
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
			short := name[strings.LastIndex(name, ":")+1:]
			index.skills[short] = append(index.skills[short], projectCount{project, name, count})
		}
	}
	return index
}

// Skill returns the use of the skill in a file, whose path is absolute. Hosts know a skill by its folder or by
// the name in its frontmatter, which may be "". It touches no disk. Token counts are left at 0.
//
// A project's own skill, such as one in .claude/skills, counts only in that project's sessions.
// Any other counts wherever a skill of that name was offered, in a plugin or not.
func (x *Index) Skill(file, name string) SkillUse {
	folder := filepath.Base(filepath.Dir(file))
	owner := x.ownerOf(file)
	var total skillCount
	for short := range map[string]bool{folder: true, name[strings.LastIndex(name, ":")+1:]: true} {
		for _, count := range x.skills[short] {
			if owner == "" || count.name == short && files.Within(owner, count.project) {
				total.add(count.skillCount)
			}
		}
	}
	return total.result(folder)
}

// Phrase is Skill in words: "offered in 41 sessions, never used". It is "" for a user who has no logs with skills.
func (x *Index) Phrase(file, name string) string {
	if len(x.skills) == 0 {
		return ""
	}
	return x.Skill(file, name).Phrase(IndexDays, x.now)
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
