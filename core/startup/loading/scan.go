package loading

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Scan is one host's look at one working folder.
type Scan struct {
	Folder string // the working folder, with links resolved
	// Home is the user's home folder. If it is empty, the scan is of the project alone, and
	// gives the same on every machine: it reads no variable, and nothing above the repository.
	Home string
	// Model is the one asked for, if any. The rules set it to the one that they assumed.
	Model string
	// Installed are the files of more skills, to be listed as if they stood in the host's own folder of the project.
	Installed []string
	Files     *Files

	// Window is the model's in tokens, as the rules took it. It is 0 if nothing depends on it.
	Window   int
	Items    []Item
	Problems []Problem
}

// Add appends items.
func (s *Scan) Add(items ...Item) { s.Items = append(s.Items, items...) }

// Report notes a problem, once.
func (s *Scan) Report(path, format string, args ...any) {
	// Real projects have a few. The bound keeps the search for a repeat cheap.
	const maxProblems = 1000
	problem := Problem{path, fmt.Sprintf(format, args...)}
	if len(s.Problems) < maxProblems && !slices.Contains(s.Problems, problem) {
		s.Problems = append(s.Problems, problem)
	}
}

// Getenv returns a variable of the user's.
func (s *Scan) Getenv(name string) string {
	if s.Home == "" {
		return ""
	}
	return os.Getenv(name)
}

// UserFolder returns the folder that a variable names, or else one under the home. Without a home it is empty.
func (s *Scan) UserFolder(variable, underHome string) string {
	if named := s.Getenv(variable); named != "" {
		return s.Resolve(s.Folder, named)
	}
	return Join(s.Home, underHome)
}

// Join is filepath.Join, but nothing lies in an empty folder: the result is empty too, and names no file.
func Join(folder string, names ...string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, filepath.Join(names...))
}

// Resolve returns the absolute form of a path that is written in some folder, and may begin with "~/".
func (s *Scan) Resolve(folder, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return Join(s.Home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return Join(folder, path)
}

// Root returns the nearest folder, from the working one upwards, that holds one of the marks.
func (s *Scan) Root(marks ...string) (root string, found bool) {
	for folder := s.Folder; ; folder = filepath.Dir(folder) {
		for _, mark := range marks {
			if _, err := os.Lstat(filepath.Join(folder, mark)); err == nil {
				return folder, true
			}
		}
		if folder == filepath.Dir(folder) {
			return s.Folder, false
		}
	}
}

// Repository returns the top of the git checkout, or the working folder if it is in none.
func (s *Scan) Repository() string {
	root, _ := s.Root(".git")
	return root
}

// MainCheckout returns the checkout that a git worktree was made from, whose personal
// settings it shares. Otherwise, and for the project alone, it is the Repository.
func (s *Scan) MainCheckout() string {
	root := s.Repository()
	link, _ := files.Read(filepath.Join(root, ".git"), files.MiB) // a folder, unless it points elsewhere
	gitFolder := s.Resolve(root, strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	if main, _, isWorktree := strings.Cut(gitFolder, filepath.FromSlash("/.git/worktrees/")); isWorktree && s.Home != "" {
		return main
	}
	return root
}

// Upwards returns the working folder and those above it, the nearest first. They end at top, or else at the disk's root.
func (s *Scan) Upwards(top string) []string {
	limit := top
	if s.Home == "" {
		limit = s.Repository()
	}
	folders := []string{s.Folder}
	for folder := s.Folder; folder != top && folder != limit && folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

// Downwards is Upwards in reverse.
func (s *Scan) Downwards(top string) []string {
	folders := s.Upwards(top)
	slices.Reverse(folders)
	return folders
}

// Shadowed returns the cause for an entry whose name another file has taken.
// It names that file's folder, so that all the copies of one catalog have one cause.
func (s *Scan) Shadowed(owner string) Cause {
	if files.KindOf(owner) == files.Skill {
		owner = filepath.Dir(owner)
	}
	return Cause{Reason: "one of the same name in " + s.Short(filepath.Dir(owner)) + " wins", Remedy: "rename or remove one of the two"}
}

// Short returns a path as a person would type it in the working folder.
func (s *Scan) Short(path string) string {
	if rel, err := filepath.Rel(s.Folder, path); err == nil && files.Within(s.Repository(), path) {
		return filepath.ToSlash(rel)
	}
	if rel, err := filepath.Rel(s.Home, path); err == nil && filepath.IsLocal(rel) {
		return "~/" + filepath.ToSlash(rel)
	}
	return path
}
