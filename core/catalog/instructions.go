package catalog

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// addInstructions searches for instruction files and rules wherever skills could be, and in the root.
func (f *finder) addInstructions(paths []string) {
	f.kinds = []files.Kind{files.Instructions, files.Rule}
	if len(paths) == 0 {
		f.start(wholeTree, f.catalog.Root)
	}
	for _, p := range paths {
		f.addPath(p)
	}
}

func (c config) hasInstructionsBudget() bool {
	isSet := func(b budgets) bool { return b.Instructions != nil && *b.Instructions > 0 }
	return isSet(c.Budget.budgets) || slices.ContainsFunc(c.Overrides, func(o override) bool { return isSet(o.Budget) })
}

// Tiers is TiersOf for any entry that could be measured. An instruction file is always
// loaded if it applies in the root, and is otherwise loaded on use of the files that it is about.
func (e *Entry) Tiers(files []File) Tiers {
	switch {
	case !e.plainKind.IsInstructions():
		return TiersOf(e.Skill, files)
	case e.appliesInRoot():
		return Tiers{Always: e.Skill.Tokens}
	}
	return Tiers{OnUse: e.Skill.Tokens}
}

func (e *Entry) appliesInRoot() bool {
	if e.plainKind == files.Rule {
		_, hasPaths := e.Skill.FieldLine("paths")
		return strings.HasPrefix(e.Path, ".claude/") && (!hasPaths || e.Skill.Field("paths") == "**")
	}
	return slices.Contains([]string{".", ".claude", ".github"}, path.Dir(e.Path)) || !filepath.IsLocal(e.Path)
}
