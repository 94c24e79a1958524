package starter

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxGlobs is as many as a person wants to read. Past it, one glob takes the whole tree.
const maxGlobs = 20

// globsFor returns few globs that take the skills at these paths, and those that will be added beside them.
func globsFor(files []string) []string {
	patterns := map[string]bool{}
	for _, file := range files {
		if folder := path.Dir(file); folder == "." {
			patterns[file] = true
		} else {
			patterns[path.Join(literal(path.Dir(folder)), "*")] = true
		}
	}
	for mergeSiblings(patterns) {
	}
	if len(patterns) > maxGlobs {
		return []string{"**"}
	}
	return slices.Sorted(maps.Keys(patterns))
}

// mergeSiblings joins the globs that differ in one folder's name, such as plugins/a/skills/* and
// plugins/b/skills/*, and reports whether there were any. The first folder always keeps its name.
func mergeSiblings(patterns map[string]bool) bool {
	groups := map[string][]string{}
	for pattern := range patterns {
		parts := strings.Split(pattern, "/")
		for i := 1; i < len(parts)-1; i++ {
			wider := strings.Join(slices.Concat(parts[:i], []string{"*"}, parts[i+1:]), "/")
			if wider != pattern {
				groups[wider] = append(groups[wider], pattern)
			}
		}
	}
	merged := false
	for _, wider := range slices.Sorted(maps.Keys(groups)) {
		if group := slices.DeleteFunc(groups[wider], func(pattern string) bool { return !patterns[pattern] }); len(group) > 1 || len(group) == 1 && patterns[wider] {
			for _, pattern := range group {
				delete(patterns, pattern)
			}
			patterns[wider], merged = true, true
		}
	}
	return merged
}

// literal returns a glob for a path. The configuration has no escapes, so ? stands for each special character.
func literal(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`*[]{}\!`, r) || !unicode.IsPrint(r) || r == utf8.RuneError {
			return '?'
		}
		return r
	}, name)
}
