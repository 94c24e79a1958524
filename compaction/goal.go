package compaction

import (
	"slices"
	"strings"
)

const (
	goalTexts = 3
	goalChars = 500
)

// findGoal returns the newest words that the user typed.
func findGoal(messages []*Message) string {
	var texts []string
	for _, m := range slices.Backward(messages) {
		for _, part := range slices.Backward(m.Parts) {
			text := strings.TrimSpace(part.Text)
			if m.Role == RoleUser && text != "" && !isFromHost(text) && len(texts) < goalTexts {
				texts = append(texts, head(text, goalChars))
			}
		}
	}
	slices.Reverse(texts)
	return strings.Join(texts, "\n")
}

// isFromHost tells the reminders, command echoes and notifications that hosts
// send in the user's role. They come wrapped in a tag, or as an instruction file.
func isFromHost(text string) bool {
	wrapped := strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
	return wrapped || strings.HasPrefix(text, "# AGENTS.md instructions") || strings.HasPrefix(text, "[Request interrupted")
}
