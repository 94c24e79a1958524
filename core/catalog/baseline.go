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
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// BaselineName is the name of the file in a root that records what may be over its budget.
const BaselineName = ".tokenstamp-baseline"

const (
	baselineVersion = 1
	maxBaselineSize = 16 * files.MiB
	baselineHeader  = "# What is over a budget in " + ConfigName + ", and the size that it may keep.\n" +
		"# Written by \"tokenstamp baseline\". The blank lines let git merge changes to neighbours.\n"
)

// A Charge names one thing that one budget applies to.
type Charge struct {
	Subject string // a real file's path from the root, or the name of a plugin or a host
	Budget  string // its key in the configuration
}

// A Baseline gives the size that each of some things may have, although it is over its budget.
type Baseline map[Charge]int

// readBaseline keeps every line that it understands, so that a file with a merge conflict can still be tightened.
func readBaseline(root string) (Baseline, []skill.Finding) {
	fault := func(line int, message string) []skill.Finding {
		return []skill.Finding{findingAt(BaselineName, line, skill.BadConfig, message)}
	}
	text, err := readInside(root, filepath.Join(root, BaselineName), maxBaselineSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fault(1, files.Cause(err).Error())
	}
	baseline := Baseline{}
	var first []skill.Finding
	for i, line := range strings.Split(files.WithLF(string(text)), "\n") {
		var charge Charge
		var number int
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case scan(line, "%q %s %d", &charge.Subject, &charge.Budget, &number) && number >= 0:
			baseline[charge] = max(baseline[charge], number)
		case scan(line, "version %d", &number):
			if number != baselineVersion {
				return nil, fault(i+1, fmt.Sprintf("has version %d, and this tokenstamp reads version %d; upgrade it", number, baselineVersion))
			}
		case first != nil:
		case strings.HasPrefix(line, "<<<<<<<"):
			first = fault(i+1, "has a merge conflict; run: tokenstamp baseline --tighten")
		default:
			first = fault(i+1, `a line must be a "quoted path", a budget's key and a number; mend it, or run: tokenstamp baseline`)
		}
	}
	return baseline, first
}

// scan reports whether the whole of a line has a format.
func scan(line, format string, into ...any) bool {
	_, err := fmt.Sscanf(line+"\n", format+"\n", into...)
	return err == nil
}

// WriteBaseline replaces the root's baseline. An empty one needs no file.
func (c *Catalog) WriteBaseline(baseline Baseline) error {
	file := filepath.Join(c.Root, BaselineName)
	// With a file in the way that could not be read, the reader's problem says what is wrong with it.
	if i := slices.IndexFunc(c.problems, func(p skill.Finding) bool { return p.Path == BaselineName }); i >= 0 && c.Baseline == nil {
		return fmt.Errorf("%s: %s", BaselineName, c.problems[i].Message)
	}
	if len(baseline) == 0 {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%sversion %d\n", baselineHeader, baselineVersion)
	for _, charge := range baseline.Sorted() {
		fmt.Fprintf(&text, "\n%q %s %d\n", charge.Subject, charge.Budget, baseline[charge])
	}
	return files.Replace(file, []byte(text.String()), 0o666)
}

// Sorted returns the charges in the order of the file.
func (b Baseline) Sorted() []Charge {
	return slices.SortedFunc(maps.Keys(b), func(a, b Charge) int {
		return cmp.Or(comparePaths(a.Subject, b.Subject), cmp.Compare(a.Budget, b.Budget))
	})
}
