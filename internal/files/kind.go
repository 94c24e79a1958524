package files

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Kind is the part that a file plays for a host.
type Kind string

// The kinds of file.
const (
	None         Kind = ""
	Skill        Kind = "skill"
	Instructions Kind = "instructions" // such as CLAUDE.md and AGENTS.md
	Rule         Kind = "rule"         // instructions in a folder of rules
	Command      Kind = "command"
	Agent        Kind = "agent" // the definition of a sub-agent
)

// SkillFile is the name of a skill's entry file.
const SkillFile = "SKILL.md"

// PluginMark is the folder that makes its parent a plugin or a marketplace.
const PluginMark = ".claude-plugin"

// instructionNames are those of the files that are instructions wherever they stand.
var instructionNames = []string{"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "copilot-instructions.md", ".cursorrules"}

// KindOf returns the kind of the file at a path, which may be relative and may have slashes
// of either direction. It does not look at the disk, so it knows a plugin only as plugins/NAME.
func KindOf(path string) Kind {
	return kindOf(path, func(a, b string) bool { return a == b })
}

// KindOfAnyCase is KindOf for a file system that ignores letter case, where skill.md is a skill.
func KindOfAnyCase(path string) Kind {
	return kindOf(path, strings.EqualFold)
}

// KindOfFile is KindOf for a file on this machine. It also knows the commands and
// sub-agents of a plugin in any folder, by the PluginMark beside them.
func KindOfFile(file string) Kind {
	return KindAmong(filepath.ToSlash(file), IsPlugin)
}

// KindAmong is KindOf for a path with slashes in a tree whose plugins the caller knows.
func KindAmong(file string, isPlugin func(folder string) bool) Kind {
	if kind := KindOf(file); kind != None || path.Ext(file) != ".md" {
		return kind
	}
	for folder := path.Dir(file); folder != path.Dir(folder); folder = path.Dir(folder) {
		if kind := inPlugin(path.Base(folder)); kind != None && isPlugin(path.Dir(folder)) {
			return kind
		}
	}
	return None
}

// IsPlugin reports whether a folder on this machine holds the PluginMark.
func IsPlugin(folder string) bool { return Exists(filepath.Join(folder, PluginMark)) }

// IsCheckout reports whether a folder on this machine is the top of a git repository, a worktree or a submodule.
func IsCheckout(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// MainCheckout returns the checkout that a git worktree was made from. Any other folder is its own.
func MainCheckout(top string) string {
	link, _ := Read(filepath.Join(top, ".git"), MiB) // a folder, unless it points elsewhere
	gitFolder := filepath.Clean(strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	if !filepath.IsAbs(gitFolder) {
		gitFolder = filepath.Join(top, gitFolder)
	}
	if main, _, isWorktree := strings.Cut(gitFolder, filepath.FromSlash("/.git/worktrees/")); isWorktree {
		return main
	}
	return top
}

// IsInstructions reports whether a host gives the model such a file whole, as standing orders.
func (k Kind) IsInstructions() bool { return k == Instructions || k == Rule }

func kindOf(path string, same func(a, b string) bool) Kind {
	cut := strings.LastIndexAny(path, `/\`) + 1
	name := path[cut:]
	if same(name, SkillFile) {
		return Skill
	}
	if slices.ContainsFunc(instructionNames, func(known string) bool { return same(name, known) }) {
		return Instructions
	}
	isMarkdown, isTOML := same(filepath.Ext(name), ".md"), same(filepath.Ext(name), ".toml")
	if !isMarkdown && !isTOML {
		return None
	}
	folders := strings.FieldsFunc(path[:cut], func(r rune) bool { return r == '/' || r == '\\' })
	if isTOML {
		if n := len(folders); n >= 2 && folders[n-2] == ".codex" && folders[n-1] == "agents" {
			return Agent
		}
		return None
	}
	// From the file upwards, since one project may lie within another's folders.
	for i := range slices.Backward(folders) {
		if kind := ofFolder(folders[:i], folders[i]); kind != None {
			return kind
		}
	}
	return None
}

// ofFolder returns the kind of the Markdown files in and below a folder.
func ofFolder(parents []string, name string) Kind {
	var parent, grandparent string
	if n := len(parents); n >= 2 {
		grandparent, parent = parents[n-2], parents[n-1]
	} else if n == 1 {
		parent = parents[0]
	}
	switch {
	case parent == ".claude" && name == "rules":
		return Rule
	case parent == ".claude", grandparent == "plugins":
		return inPlugin(name)
	case parent == ".opencode", grandparent == ".config" && parent == "opencode":
		return inPlugin(strings.TrimSuffix(name, "s") + "s") // OpenCode reads the singular too
	}
	return None
}

func inPlugin(folder string) Kind {
	switch folder {
	case "commands":
		return Command
	case "agents":
		return Agent
	}
	return None
}
