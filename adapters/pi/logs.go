package pi

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction"
)

// reservedTokens is how much of the window is still free when pi compacts.
const reservedTokens = 16_384

func logs() host.Logs {
	return host.Logs{
		Format:     "pi-jsonl",
		Folders:    logFolders,
		Skills:     loggedSkills,
		Threshold:  func(window int) int { return window - reservedTokens },
		ComesFirst: true,
		Setting: func(threshold, window int) string {
			return fmt.Sprintf("compaction.reserveTokens = %d in settings.json, if the window is %d", window-threshold, window)
		},
	}
}

// logFolders returns every place that pi may have used, since older logs stay where they were written.
func logFolders(t install.Target) []string {
	folders := []string{filepath.Join(settingsFolder(t, ""), "sessions")}
	chosen := []string{os.Getenv("PI_CODING_AGENT_SESSION_DIR")}
	for _, project := range []string{"", t.Project} {
		settings, _ := readSettings(settingsFile(t, project)) // pi goes on without a file that it cannot read
		chosen = append(chosen, settings.Get("sessionDir").Str)
	}
	for _, folder := range chosen {
		switch underHome, isUnderHome := strings.CutPrefix(folder, "~/"); {
		case isUnderHome:
			folders = append(folders, filepath.Join(t.Home, underHome))
		case filepath.IsAbs(folder):
			folders = append(folders, folder)
		case folder != "":
			folders = append(folders, filepath.Join(t.Project, folder))
		}
	}
	return folders
}

// loggedSkills finds the listing in the system prompt, and the prompts that began with /skill:NAME, which pi stores expanded.
func loggedSkills(events []adapters.Event) host.Skills {
	const invoked = `<skill name="`
	var found host.Skills
	for i, part := range host.Parts(events) {
		switch role := events[i].Message.Role; {
		case role == compaction.RoleSystem:
			found.Listed = append(found.Listed, listedSkills(i, gjson.Get(events[i].Raw, "message.sections.skills").Str)...)
		case role == compaction.RoleUser && strings.HasPrefix(part.Text, invoked):
			use := host.SkillUse{Event: i, Name: host.Between(part.Text, invoked, `"`), Body: []*compaction.Part{part}}
			found.Uses = append(found.Uses, use)
		}
	}
	return found
}

func listedSkills(event int, section string) []host.ListedSkill {
	var listed []host.ListedSkill
	for piece := range strings.SplitAfterSeq(section, "</skill>") {
		if entry := host.Between(piece, "<skill>", "</skill>"); entry != "" {
			listed = append(listed, host.ListedSkill{
				Event: event,
				Name:  html.UnescapeString(host.Between(entry, "<name>", "</name>")),
				Path:  html.UnescapeString(host.Between(entry, "<location>", "</location>")),
				Entry: "  <skill>" + entry + "</skill>\n",
			})
		}
	}
	return listed
}
