package codex

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction"
)

func logs() host.Logs {
	return host.Logs{
		Format:  "codex-jsonl",
		Folders: logFolders,
		Skills:  loggedSkills,
		// Codex compacts at 90% of the window, and logs 95% of it as its size.
		Threshold: func(window int) int { return window * 90 / 95 },
		Setting: func(threshold, _ int) string {
			return fmt.Sprintf("model_auto_compact_token_limit = %d in config.toml", threshold)
		},
	}
}

func logFolders(t install.Target) []string {
	return []string{filepath.Join(codexHome(t), "sessions"), filepath.Join(codexHome(t), "archived_sessions")}
}

// loggedSkills finds the listing, and the bodies that Codex delivers when a prompt says $NAME.
func loggedSkills(events []adapters.Event) host.Skills {
	var found host.Skills
	for i, part := range host.Parts(events) {
		switch role := events[i].Message.Role; {
		case role == compaction.RoleDeveloper, role == compaction.RoleSystem:
			found.Listed = append(found.Listed, listedSkills(i, host.Between(part.Text, "<skills_instructions>", "</skills_instructions>"))...)
		case role == compaction.RoleUser && strings.HasPrefix(part.Text, "<skill>"):
			use := host.SkillUse{Event: i, Name: host.Between(part.Text, "<name>", "</name>"), Body: []*compaction.Part{part}}
			found.Uses = append(found.Uses, use)
		}
	}
	return found
}

// listedSkills reads lines such as "- NAME: DESCRIPTION (file: PATH)". The instructions around them are a list too, but name no file.
func listedSkills(event int, instructions string) []host.ListedSkill {
	const beforePath = "(file: "
	var listed []host.ListedSkill
	for line := range strings.Lines(instructions) {
		entry, isItem := strings.CutPrefix(strings.TrimSpace(line), "- ")
		name, _, _ := strings.Cut(entry, ": ")
		if at := strings.LastIndex(entry, beforePath); isItem && at > len(name) {
			path := strings.TrimSuffix(entry[at+len(beforePath):], ")")
			// Newer releases shorten a path to an alias, and say above what that stands for.
			alias, _, _ := strings.Cut(path, "/")
			folders := strings.ReplaceAll(host.Between(instructions, "`"+alias+"` = `", "`")+"/"+path, `\`, "/")
			isBundled := strings.Contains(folders, "/skills/.system/")
			listed = append(listed, host.ListedSkill{Event: event, Name: name, Path: path, Entry: line, IsBundled: isBundled})
		}
	}
	return listed
}
