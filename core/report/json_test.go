package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

type replacement struct {
	DeletedRegion   struct{ StartLine, StartColumn, EndLine, EndColumn int }
	InsertedContent struct{ Text string }
}

// apply makes replacements as a SARIF viewer would: by line and UTF-16 column.
func apply(text string, replacements []replacement) string {
	offset := func(line, column int) int {
		above := strings.Join(strings.SplitAfter(text, "\n")[:line-1], "")
		return len(utf16.Encode([]rune(above))) + column - 1
	}
	units := utf16.Encode([]rune(text))
	for _, r := range slices.Backward(replacements) {
		start := offset(r.DeletedRegion.StartLine, r.DeletedRegion.StartColumn)
		end := offset(r.DeletedRegion.EndLine, r.DeletedRegion.EndColumn)
		units = slices.Replace(units, start, end, utf16.Encode([]rune(r.InsertedContent.Text))...)
	}
	return string(utf16.Decode(units))
}

func TestSARIFFixMakesTheStampCurrent(t *testing.T) {
	for _, stamp := range []string{"", "measured_tokens: 1\n", "measured_tokens: 😀 # note\n", "measured_tokens: 1\nmeasured_tokens: 2\n",
		"<<<<<<< a\nmeasured_tokens: 1\n=======\nmeasured_tokens: 2\n>>>>>>> b\n"} {
		for _, placement := range []skill.Placement{skill.Top, skill.Metadata} {
			src := strings.ReplaceAll("---\ndescription: 😀\n"+stamp+"---\nBody\n", "\n", "\r\n")
			root := t.TempDir()
			if err := os.WriteFile(filepath.Join(root, "SKILL.md"), []byte(src), 0o644); err != nil {
				t.Fatal(err)
			}
			c, err := catalog.Load(catalog.Options{Root: root, Placement: placement})
			if err != nil {
				t.Fatal(err)
			}
			fixed := c.Edit(c.Entries[0].File, apply(src, firstFix(t, c)))
			if fixed.Status() != skill.Current {
				t.Errorf("%q became %q, which is %s", src, fixed.Skill.Source, fixed.Status())
			}
		}
	}
}

func firstFix(t *testing.T, c *catalog.Catalog) []replacement {
	t.Helper()
	var out bytes.Buffer
	if err := (Check{Catalog: c, Quiet: true}).SARIF(&out); err != nil {
		t.Fatal(err)
	}
	var log struct {
		Runs []struct {
			Results []struct {
				Fixes []struct {
					ArtifactChanges []struct{ Replacements []replacement }
				}
			}
		}
	}
	if err := json.Unmarshal(out.Bytes(), &log); err != nil {
		t.Fatal(err)
	}
	return log.Runs[0].Results[0].Fixes[0].ArtifactChanges[0].Replacements
}
