package report

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// SearchNotes returns a line for each way in which the search may not have found what the user expects.
func SearchNotes(c *catalog.Catalog) string {
	var notes strings.Builder
	if leftOut := c.LeftOut(); len(leftOut) > 0 {
		fmt.Fprintf(&notes, "Left out %s outside skills/*: %s. To take every skill, pass --all or set skills in %s, which tokenstamp init writes.\n",
			show.Plural(len(leftOut), "skill"), places(leftOut), catalog.ConfigName)
	}
	if ignored := c.Ignored(); len(ignored) > 0 {
		fmt.Fprintf(&notes, "Left out %s that git ignores: %s. To take them, name their folder, or set skills in %s.\n",
			show.Plural(len(ignored), "skill"), places(ignored), catalog.ConfigName)
	}
	if err := c.IgnoreError(); err != nil {
		fmt.Fprintf(&notes, "Files that git ignores were not left out: %s\n", show.OneLine(err.Error()))
	}
	return notes.String()
}

// places names the folders of a few skills. Of many it names the folders that hold most of them.
func places(files []string) string {
	const shown = 3
	var names []string
	byParent := map[string]int{}
	for _, file := range files {
		names = append(names, show.OneLine(path.Dir(file)))
		byParent[path.Dir(path.Dir(file))]++
	}
	if len(files) <= shown {
		return strings.Join(names, ", ")
	}
	parents := slices.Sorted(maps.Keys(byParent))
	slices.SortStableFunc(parents, func(a, b string) int { return byParent[b] - byParent[a] })
	names = nil
	others := len(files)
	for _, parent := range parents[:min(shown, len(parents))] {
		names = append(names, fmt.Sprintf("%s in %s/", show.Comma(byParent[parent]), show.OneLine(parent)))
		others -= byParent[parent]
	}
	if others > 0 {
		names = append(names, show.Comma(others)+" elsewhere")
	}
	return strings.Join(names, ", ")
}
