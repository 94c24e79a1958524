package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

// A Rename is a file that is gone, and the one that took its place. Both are paths from the root.
type Rename struct{ From, To string }

// maxRenames bounds the files on each side that are compared, since each may be compared with every other.
const maxRenames = 2000

// A fingerprint is the distinct lines of a text.
type fingerprint map[string]bool

// fingerprintOf leaves out the lines that every skill has, and those that a rename changes.
func fingerprintOf(text string) fingerprint {
	lines := fingerprint{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line != "---" && !strings.HasPrefix(line, "name:") && !strings.HasPrefix(line, "measured_tokens:") {
			lines[line] = true
		}
	}
	return lines
}

func (f fingerprint) size() int {
	total := 0
	for line := range f {
		total += len(line)
	}
	return total
}

// pairAlike pairs files that are gone with new ones that share at least half of their text, the most alike first.
func pairAlike(gone, added map[string]fingerprint, mayPair func(Rename) bool) []Rename {
	if len(gone) > maxRenames || len(added) > maxRenames {
		return nil
	}
	holders, sizes := map[string][]string{}, map[string]int{}
	for path, lines := range gone {
		sizes[path] = lines.size()
		for line := range lines {
			holders[line] = append(holders[line], path)
		}
	}
	likeness := map[Rename]float64{}
	for to, lines := range added {
		shared, size := map[string]int{}, lines.size()
		for line := range lines {
			for _, from := range holders[line] {
				shared[from] += len(line)
			}
		}
		for from, common := range shared {
			if share := float64(common) / float64(max(size, sizes[from])); share >= 0.5 && mayPair(Rename{from, to}) {
				likeness[Rename{from, to}] = share
			}
		}
	}
	return bestPairs(likeness)
}

// bestPairs takes the pairs with the highest scores, so that no file is in two.
func bestPairs(scores map[Rename]float64) []Rename {
	pairs := slices.SortedFunc(maps.Keys(scores), func(a, b Rename) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), comparePaths(a.From, b.From), comparePaths(a.To, b.To))
	})
	isTaken := map[string]bool{}
	var best []Rename
	for _, r := range pairs {
		if !isTaken[r.From] && !isTaken[r.To] {
			isTaken[r.From], isTaken[r.To] = true, true
			best = append(best, r)
		}
	}
	return best
}

var fileBudgets = []string{alwaysBudget, onUseBudget, onDemandBudget, fileBudget, otherFileBudget, instructionsBudget}

// followRenames moves the sizes of files that are gone to the files that they became, if those need them.
func (c *Catalog) followRenames() {
	listed, excess := map[string]bool{}, c.Excess()
	for charge := range c.Baseline {
		listed[charge.Subject] = listed[charge.Subject] || slices.Contains(fileBudgets, charge.Budget)
	}
	added := map[string]fingerprint{}
	for charge := range excess {
		if slices.Contains(fileBudgets, charge.Budget) && !listed[charge.Subject] {
			added[charge.Subject] = nil
		}
	}
	var gone []string
	for path, isFile := range listed {
		if isFile && len(added) > 0 && filepath.IsLocal(path) {
			if _, err := os.Lstat(filepath.Join(c.Root, path)); errors.Is(err, fs.ErrNotExist) {
				gone = append(gone, path)
			}
		}
	}
	if len(gone) == 0 || len(gone) > maxRenames {
		return
	}
	c.Renamed = c.findRenames(gone, added, excess)
	for _, r := range c.Renamed {
		for _, budget := range fileBudgets {
			if size, ok := c.Baseline[Charge{r.From, budget}]; ok {
				delete(c.Baseline, Charge{r.From, budget})
				c.Baseline[Charge{r.To, budget}] = size
			}
		}
	}
	for _, e := range c.Everything {
		e.Findings = c.check(e)
	}
}

// findRenames compares texts where git has the old one, and else sizes.
func (c *Catalog) findRenames(gone []string, added map[string]fingerprint, excess Baseline) []Rename {
	shareBudget := func(r Rename) bool {
		return slices.ContainsFunc(fileBudgets, func(budget string) bool {
			return c.Baseline[Charge{r.From, budget}] > 0 && excess[Charge{r.To, budget}] > 0
		})
	}
	for path := range added {
		text, _ := c.readText(filepath.Join(c.Root, path))
		added[path] = fingerprintOf(text)
	}
	old := map[string]fingerprint{}
	var unknown []string
	for _, path := range gone {
		if text, err := (repository{root: c.Root}).lastText(path); err == nil {
			old[path] = fingerprintOf(text)
		} else {
			unknown = append(unknown, path)
		}
	}
	renames := pairAlike(old, added, shareBudget)
	for _, r := range renames {
		delete(added, r.To)
	}
	return append(renames, c.guessRenames(unknown, added, excess)...)
}

// guessRenames is for a shallow clone, where a file is known only by having exactly the recorded size.
// Another file can have that by chance, so each guess gets a note, which fails a strict check.
func (c *Catalog) guessRenames(gone []string, added map[string]fingerprint, excess Baseline) []Rename {
	sameSizes := map[Rename]float64{}
	for _, from := range gone {
		for _, budget := range fileBudgets {
			size := c.Baseline[Charge{from, budget}]
			if size == 0 || budget == alwaysBudget { // too many descriptions have one size
				continue
			}
			for to := range added {
				if excess[Charge{to, budget}] == size {
					sameSizes[Rename{from, to}]++
				}
			}
		}
	}
	guesses := bestPairs(sameSizes)
	for _, r := range guesses {
		message := fmt.Sprintf("is over a budget, and allowed only because it has exactly the size of %s, whose text git lacks here", r.From)
		note := findingAt(r.To, 1, skill.OverBudget, message)
		note.Severity = skill.StrictNote
		c.problems = append(c.problems, note)
	}
	return guesses
}
