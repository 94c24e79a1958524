package compaction

import (
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

const (
	goalTexts = 3
	goalChars = 500
	// maskedChars is how much of a text is masked. It reaches well past what is kept, so that a secret at that edge is seen whole.
	maskedChars = 16 << 10
)

// findGoal returns the newest words that the user typed, with secrets masked. A scorer may send them elsewhere.
func findGoal(messages []*Message) string {
	var texts []string
	for _, m := range slices.Backward(messages) {
		for _, part := range slices.Backward(m.Parts) {
			if m.Role != RoleUser || len(texts) == goalTexts {
				break
			}
			if words := redact.UserWords(part.Text); words != "" && !part.FromHost && !isFromHost(words) {
				texts = append(texts, head(redact.Text(head(words, maskedChars)), goalChars))
			}
		}
	}
	slices.Reverse(texts)
	return strings.Join(texts, "\n")
}

// isFromHost tells what a host sends in the user's role that is neither tool output nor the user's wish.
func isFromHost(text string) bool {
	wrapped := strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
	return wrapped || strings.HasPrefix(text, "# AGENTS.md instructions") || strings.HasPrefix(text, "[Request interrupted")
}
