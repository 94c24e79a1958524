package startup

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// loadMemory adds the index of what Claude Code has noted for itself about the repository.
func (s *session) loadMemory() {
	folder := loading.Join(s.user, "projects", slug(s.MainCheckout()), "memory")
	if moved := s.settings.MemoryFolder; moved != "" {
		folder = s.personal(s.Resolve(s.Folder, moved))
	}
	doc := s.Read(loading.Join(folder, "MEMORY.md"))
	if doc == nil || stripped(doc.Text) == "" {
		return
	}
	item := doc.Item(loading.Instructions, "MEMORY.md (auto memory)")
	if isOn := s.settings.AutoMemory; isOn != nil && !*isOn || s.isOn("CLAUDE_CODE_DISABLE_AUTO_MEMORY") {
		s.Add(item.Omit(loading.Intended("auto memory is turned off")))
		return
	}

	lines := strings.Split(stripped(doc.Text), "\n")
	kept, chars := 0, -1 // the last line has no line end
	for _, line := range lines[:min(len(lines), maxMemoryLines)] {
		if chars += len(utf16.Encode([]rune(line))) + 1; chars > maxMemoryChars {
			break
		}
		kept++
	}
	text := "> " + strings.Join(lines[:kept], "\n> ")
	if kept == len(lines) {
		s.Add(item.Whole(text))
		return
	}
	if kept == 0 {
		text += clip(lines[0], maxMemoryChars, "")
	}
	// Counted from the end, since what was stripped is mostly at the start.
	item.StopsAtLine = strings.Count(strings.TrimRight(doc.Text, " \t\r\n"), "\n") + 2 - (len(lines) - kept)
	s.Add(item.Cut(loading.Shortened, text, loading.Cause{
		Reason: fmt.Sprintf("memory is read up to %d lines and %s characters", maxMemoryLines, show.Comma(maxMemoryChars)),
		Remedy: "move details into other files of that folder",
	}))
}

// slug returns the name of a project's folder under ~/.claude/projects.
func slug(path string) string {
	var name strings.Builder
	for _, r := range path {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			name.WriteRune(r)
		} else {
			name.WriteString(strings.Repeat("-", utf16.RuneLen(r)))
		}
	}
	return name.String()
}

// loadOutputStyle adds the style that the settings select, if it is one of the user's or of a plugin.
func (s *session) loadOutputStyle(plugins []plugin) {
	wanted := s.settings.OutputStyle
	if wanted == "" {
		return
	}
	folders := append(s.projectFolders("output-styles"), loading.Join(s.user, "output-styles"))
	for _, p := range plugins {
		if name, isIts := strings.CutPrefix(s.settings.OutputStyle, p.name+":"); isIts {
			wanted, folders = name, []string{loading.Join(p.folder, "output-styles")}
		}
	}
	for _, styles := range folders {
		for _, doc := range s.Find(styles, loading.Search{Takes: loading.IsMarkdown}) {
			if front := dialect.Parse(doc.Text); cmp.Or(front.Text("name"), doc.Relative(styles)) == wanted {
				s.Add(doc.Item(loading.Instructions, s.Short(doc.Path)).Whole(strings.TrimSpace(front.Body)))
				return
			}
		}
	}
}
