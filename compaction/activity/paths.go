package activity

import (
	"path"
	"slices"
	"strings"
)

// Paths is a set of files. Calls spell one file in many ways, from its whole path down to its
// bare name, so two paths count as the same file if one of them ends with the other.
type Paths map[string]pathEnd

// A pathEnd is the last steps of some paths in the set.
type pathEnd struct {
	isWhole  bool   // a call spelled a file just so
	longest  string // of those paths
	isShared bool   // they are not all the same file
}

// Add enters paths as Activity.Files has them.
func (p Paths) Add(files ...string) {
	for _, file := range files {
		p.add(file)
	}
}

func (p Paths) add(file string) {
	ends := endsOf(file)
	for i, text := range ends {
		end := p[text]
		end.isWhole = end.isWhole || i == len(ends)-1
		switch {
		case end.longest == "" || strings.HasSuffix("/"+file, "/"+end.longest):
			end.longest = file
		case !strings.HasSuffix("/"+end.longest, "/"+file):
			end.isShared = true
		}
		p[text] = end
	}
}

// HasAny reports whether one of the files is in the set.
func (p Paths) HasAny(files []string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		ends := endsOf(file)
		_, endsAnother := p[ends[len(ends)-1]]
		return endsAnother || slices.ContainsFunc(ends, func(text string) bool { return p[text].isWhole })
	})
}

// Shortest returns the end of a path that tells it from the other files in the set. That is mostly its bare name.
func (p Paths) Shortest(file string) string {
	for _, text := range endsOf(file) {
		if !p[text].isShared {
			return text
		}
	}
	return file
}

// endsOf returns the bare name, then that with its folder, and so on. The last is the whole path.
func endsOf(file string) []string {
	const mostSteps = 12
	var ends []string
	for i := len(file) - 1; i >= 0 && len(ends) < mostSteps-1; i-- {
		if file[i] == '/' {
			ends = append(ends, file[i+1:])
		}
	}
	return append(ends, file)
}

// CleanPath returns a path with forward slashes, and without a start that depends on the working folder or the home.
func CleanPath(file string) string {
	file = strings.TrimPrefix(path.Clean(strings.ReplaceAll(file, `\`, "/")), "~/")
	for strings.HasPrefix(file, "../") {
		file = file[len("../"):]
	}
	return file
}

func baseName(file string) string { return path.Base(CleanPath(file)) }
