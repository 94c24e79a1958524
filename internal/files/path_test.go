package files

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestUpwards(t *testing.T) {
	for want, folders := range map[string]iter.Seq[string]{
		"/a/b /a /": Upwards("/a/b/"),
		"a/b a .":   Upwards("a/b"),
		"/a/b /a":   UpwardsWithin(filepath.Clean("/a"), "/a/b"),
		"":          UpwardsWithin(filepath.Clean("/a"), "/ab"),
	} {
		if got := filepath.ToSlash(strings.Join(slices.Collect(folders), " ")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
