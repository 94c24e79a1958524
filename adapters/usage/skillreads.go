package usage

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// skillsOf adds to a host's own evidence the reads of skills' files, which is how most hosts load one.
// A file is often read in pieces, or after the skill was invoked, so within a turn that is no further use.
func skillsOf(events []adapters.Event, h host.Host) host.Skills {
	var skills host.Skills
	if h.Logs.Skills != nil {
		skills = h.Logs.Skills(events)
	}
	listedAs := map[string]string{} // by the name that the folder gives
	for _, entry := range skills.Listed {
		listedAs[skillAt(entry.Path)] = entry.Name
	}
	type turnUse struct {
		turn int
		name string
	}
	turns, inTurn := turnsOf(events), map[turnUse]int{}
	for i, use := range skills.Uses {
		inTurn[turnUse{turns[use.Event], use.Name}] = i
	}
	// The files of one call are joined by newlines, and share its result.
	for _, read := range host.ToolUses(events, skillFilesRead) {
		for file := range strings.SplitSeq(read.Name, "\n") {
			name := cmp.Or(listedAs[skillAt(file)], skillAt(file))
			key := turnUse{turns[read.Event], name}
			if _, ok := inTurn[key]; !ok {
				inTurn[key], skills.Uses = len(skills.Uses), append(skills.Uses, host.SkillUse{Event: read.Event, Name: name})
			}
			use := &skills.Uses[inTurn[key]]
			use.Body = slices.Concat(use.Body, read.Body)
		}
	}
	skills.Uses = slices.DeleteFunc(skills.Uses, func(use host.SkillUse) bool { return use.Name == "" })
	return skills
}

// turnsOf numbers each event by the prompts before it. A prompt is text in the user's role that follows the model's work.
func turnsOf(events []adapters.Event) []int {
	turns := make([]int, len(events))
	turn, hasAnswered := 0, false
	for i, event := range events {
		switch role := roleOf(event); {
		case role == compaction.RoleUser && event.Message.Parts[0].Type == compaction.TypeText:
			if hasAnswered {
				turn++
			}
			hasAnswered = false
		case role != "":
			isResult := func(part *compaction.Part) bool { return part.Type == compaction.TypeToolResult }
			hasAnswered = !slices.ContainsFunc(event.Message.Parts, isResult)
		}
		turns[i] = turn
	}
	return turns
}

// skillAt returns the name that a skill has from the path of its file, or "" if the path shows no folder.
func skillAt(file string) string {
	name := host.SkillIn(path.Dir(strings.ReplaceAll(file, `\`, "/")))
	if name == "." || name == ".." || strings.ContainsAny(name, "*?${") {
		return ""
	}
	return name
}

var (
	// printing matches a shell command that prints files, up to where their names end.
	printing = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[\s"'(;&|` + "`" + `])(?:cat|sed|head|tail|nl|bat|type|Get-Content)\s[^|;&<>\n]*`)
	})
	skillFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\s"']*` + regexp.QuoteMeta(files.SkillFile)) })
)

// skillFilesRead returns the skills' files that a call shows to the model, one to a line.
func skillFilesRead(call *compaction.Part) string {
	if !bytes.Contains(call.Input, []byte(files.SkillFile)) || strings.Contains(call.Name, "patch") {
		return ""
	}
	input := rawjson.Parse(call.Input)
	if strings.EqualFold(call.Name, "read") || call.Name == "read_file" {
		if file := rawjson.First(input, "file_path", "filePath", "path").Str; files.KindOf(file) == files.Skill {
			return file
		}
		return ""
	}
	// An input that is a string is a script, with commands inside.
	script := []string{input.Str}
	for _, word := range rawjson.First(input, "command", "cmd").Array() {
		script = append(script, word.Str)
	}
	var files []string
	for _, command := range printing().FindAllString(strings.Join(script, " "), -1) {
		if !strings.Contains(command, "sed -i") {
			files = append(files, skillFile().FindAllString(command, -1)...)
		}
	}
	return strings.Join(files, "\n")
}
