package claude

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// largestWindow is the most of a model's window that Claude Code fills by default.
const largestWindow = 400_000

func logs() host.Logs {
	return host.Logs{
		Format:    "claude-jsonl",
		Folders:   logFolders,
		Skills:    loggedSkills,
		LastUses:  lastUses,
		Threshold: func(window int) int { return min(window, largestWindow) - reservedTokens },
		Setting: func(threshold, _ int) string {
			return fmt.Sprintf("CLAUDE_CODE_AUTO_COMPACT_WINDOW=%d in the environment", threshold+reservedTokens)
		},
	}
}

func logFolders(t install.Target) []string {
	return []string{filepath.Join(claudeFolder(t, ""), "projects")}
}

// lastUses matters because Claude Code deletes its logs after 30 days.
func lastUses(t install.Target) map[string]time.Time {
	uses := map[string]time.Time{}
	for name, use := range readState(t).Get("skillUsage").Map() {
		if at := use.Get("lastUsedAt").Int(); at > 0 {
			uses[name] = time.UnixMilli(at)
		}
	}
	return uses
}

// loggedSkills finds each body in a record that Claude Code wrote in the user's name, after a
// call of the Skill tool or a command. A built-in command looks like any other, but has no body.
func loggedSkills(events []adapters.Event) host.Skills {
	found := host.Skills{Uses: host.ToolUses(events, calledSkill)}
	byCall := map[string]int{}
	for i, use := range found.Uses {
		if len(use.Body) > 0 {
			byCall[use.Body[0].CallID] = i
		}
	}
	command := "" // that of the message before
	for i, event := range events {
		if event.Message == nil {
			found.Listed = append(found.Listed, listedSkills(i, event.Raw)...)
			continue
		}
		parts := event.Message.Parts
		if event.Message.Role != compaction.RoleUser || parts[0].Type != compaction.TypeText {
			command = ""
			continue
		}
		text := parts[0].Text
		if !rawjson.Spelled(gjson.Parse(event.Raw), "isMeta").Bool() || strings.HasPrefix(text, "<local-command-") {
			command = commandIn(text)
			continue
		}
		if at, ok := byCall[gjson.Get(event.Raw, "sourceToolUseID").Str]; ok {
			use := &found.Uses[at]
			use.Name, use.Body = fullName(use.Name, text), append(use.Body, parts...)
		} else if command != "" {
			found.Uses = append(found.Uses, host.SkillUse{Event: i, Name: fullName(command, text), Body: parts})
		}
		command = ""
	}
	return found
}

func calledSkill(call *compaction.Part) string {
	if call.Name != "Skill" {
		return ""
	}
	input := gjson.ParseBytes(call.Input)
	return strings.TrimPrefix(cmp.Or(input.Get("skill").Str, input.Get("command").Str), "/")
}

func commandIn(text string) string {
	if !strings.HasPrefix(text, "<command-") {
		return ""
	}
	return strings.TrimPrefix(host.Between(text, "<command-name>", "</command-name>"), "/")
}

// fullName adds the plugin to the name of a skill that was invoked without it. The body's first line gives its folder.
func fullName(name, body string) string {
	line, _, _ := strings.Cut(body, "\n")
	if folder, ok := strings.CutPrefix(line, "Base directory for this skill: "); ok && strings.HasSuffix(host.SkillIn(folder), ":"+name) {
		return host.SkillIn(folder)
	}
	return name
}

// listedSkills reads entries such as "- NAME: DESCRIPTION" and "- FOLDER (NAME)". Older releases keep
// the line breaks of a description, which may hold a list itself, and do not give the names apart.
func listedSkills(event int, record string) []host.ListedSkill {
	if !strings.Contains(record, `"skill_listing"`) {
		return nil // most records, and much the quicker way to tell
	}
	attachment := gjson.Get(record, "attachment")
	if attachment.Get("type").Str != "skill_listing" {
		return nil
	}
	given := map[string]bool{}
	for _, name := range attachment.Get("names").Array() {
		given[name.Str] = true
	}
	var listed []host.ListedSkill
	for entry := range strings.SplitSeq("\n"+attachment.Get("content").Str, "\n- ") {
		name, _, _ := strings.Cut(entry, ": ")
		name, _, _ = strings.Cut(strings.TrimSpace(name), " (")
		switch {
		case given[name], len(given) == 0 && name != "" && !strings.ContainsAny(name, " \n"):
			listed = append(listed, host.ListedSkill{Event: event, Name: name, Entry: "- " + entry + "\n", IsBundled: isBuiltIn(name)})
		case len(listed) > 0:
			listed[len(listed)-1].Entry += "- " + entry + "\n"
		}
	}
	return listed
}

// otherBuiltIns are listed by other releases, or to a signed-in account.
var otherBuiltIns = [...]string{
	"artifact-design", "batch", "debug", "deep-research", "insights", "review", "schedule", "statusline", "team-onboarding", "verify",
}

// isBuiltIn only explains why an unused skill cannot be removed. One that it does not know has no file, and is not advised either.
func isBuiltIn(name string) bool {
	return slices.Contains(otherBuiltIns[:], name) || slices.ContainsFunc(builtIns[:], func(b builtIn) bool { return b.name == name })
}
