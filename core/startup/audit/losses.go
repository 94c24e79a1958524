package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// lossUnits say what the baseline counts for each kind of loss.
var lossUnits = map[skill.Code]string{skill.DroppedDescription: "descriptions", skill.UnreadInstructions: "unread tokens"}

func failsOnLosses(c *catalog.Catalog) bool {
	return c.Severity(skill.DroppedDescription) > skill.Note || c.Severity(skill.UnreadInstructions) > skill.Note
}

// checkLosses reports the text that hosts do not send, if the project fails on that.
//
// The baseline holds the number of descriptions that each host drops, and not which: a host
// fills its list in order, so shortening one description can bring one back and push another out.
// For instructions it holds the tokens that each host does not read.
func (r *Result) checkLosses(options startup.Options) {
	c := r.catalog
	problems := map[catalog.Charge][]catalog.Problem{}
	fates := startup.Fates(options, startup.SkillFiles(c))
	for _, file := range slices.Sorted(maps.Keys(fates)) {
		for _, fate := range fates[file] {
			code := skill.DroppedDescription
			if fate.Kind == loading.Instructions {
				code = skill.UnreadInstructions
			}
			// What a host does to every skill is not the project's fault, unless it has named that host.
			if !fate.IsLoss() || fate.ByDefault && options.Host == "" || c.Severity(code) == skill.Note {
				continue
			}
			e := r.entryOf(file, options.Files.Unsaved)
			if c.IsDisabled(code, e.Path) {
				continue
			}
			line, size := locate(fate, e.Skill)
			charge := catalog.Charge{Subject: fate.Host, Budget: string(code)}
			r.Excess[charge] += size
			problems[charge] = append(problems[charge], catalog.Problem{Path: e.Path, Line: line, Code: code, Severity: skill.Failure, Message: fate.Sentence()})
		}
	}
	for _, charge := range r.Excess.Sorted() {
		used, allowed := r.Excess[charge], c.Baseline()[charge]
		if used <= allowed {
			continue
		}
		for _, p := range problems[charge] {
			if allowed > 0 {
				p.Message += fmt.Sprintf(" (%d %s in all, and the baseline allows %d)", used, lossUnits[p.Code], allowed)
			}
			r.Problems = append(r.Problems, p)
		}
	}
}

// entryOf measures a file that the catalog may not hold.
func (r *Result) entryOf(file string, unsaved map[string]string) *catalog.Entry {
	if text, ok := unsaved[file]; ok {
		return r.catalog.Edit(file, []byte(text))
	}
	if e := r.catalog.Entry(file); e != nil {
		return e
	}
	src, _ := files.Read(file, skill.MaxSize) // a file that cannot be read has its loss on the first line
	return r.catalog.Edit(file, src)
}

// locate returns the line on which a loss begins, and its size as the baseline counts it. The file is nil if it cannot be measured.
func locate(fate startup.Fate, file *skill.Skill) (line, size int) {
	switch {
	case file == nil:
		return 1, 1
	case fate.Kind == loading.Instructions:
		return max(fate.StopsAtLine, 1), max(file.Tokens-fate.Tokens, 1)
	}
	span, _ := file.FieldLine("description")
	line, _ = file.Position(span.Start)
	return line, 1
}
