package compaction

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

// A priority says which results are kept whole before any others get room. Higher goes first.
type priority int

const (
	obsolete     priority = iota - 1 // a list of tasks that a newer one has replaced
	ordinary                         // competes unit by unit
	report                           // a plan or a sub-agent's report, and what the agent has just had to recall
	pointedAt                        // what the user named, such as an issue or a review
	instructions                     // a skill, an instruction file, an answer of the user
	openTasks
)

const (
	// recentCalls is for how many calls a recalled text or a notice counts as just received.
	recentCalls = 20
	// reportCalls is for how many calls a report or a plan counts as the one being worked from.
	reportCalls = 40
)

// setPriorities ranks the pairs that are more than ordinary work.
func (p *plan) setPriorities() {
	p.rankTasks()
	for _, c := range p.pairs {
		switch did := c.Activity; {
		case did.Kind == activity.Guidance && !activity.IsReport(c.Call.Name):
			c.priority = instructions
		case did.Kind == activity.Guidance, did.Kind == activity.Recall && c.Age < recentCalls:
			c.priority = report
		}
	}
	for _, c := range p.pointedAt() {
		c.priority = max(c.priority, pointedAt)
	}
}

// rankTasks keeps the calls that say which tasks are open. Of a list that is kept task by task, an open task needs
// its first call and its newest. If it is not begun and the newest listing shows it, its first call is ordinary work.
func (p *plan) rankTasks() {
	closers := map[string]*choice{} // all three are by task
	isUpdated, isListed := map[string]bool{}, map[string]bool{}
	hasListing := false
	for _, c := range slices.Backward(p.pairs) {
		did := c.Activity
		if did.Kind != activity.Tasks || c.Result.IsError {
			continue
		}
		c.priority = obsolete
		if did.OpenTasks != nil {
			if !hasListing && slices.ContainsFunc(did.OpenTasks, func(task string) bool { return closers[task] == nil }) {
				c.priority = openTasks
				for _, task := range did.OpenTasks {
					isListed[task] = true
					if closer := closers[task]; closer != nil {
						closer.priority = openTasks // or the listing would be the last word on it
					}
				}
			}
			hasListing = true
			continue
		}
		switch creates := did.Task != "" && strings.HasPrefix(c.Text, "Task #"); {
		case closers[did.Task] != nil:
		case did.ClosesTask:
			closers[did.Task] = c
		case creates && isListed[did.Task] && !isUpdated[did.Task]:
			c.priority = ordinary
		case creates || !isUpdated[did.Task]:
			c.priority = openTasks
		}
		isUpdated[did.Task] = true
	}
}

// pointedAt returns the pairs that fetched what the user named in the first prompt that names anything, and in the
// newest: a call soon after the prompt, whose input has an address, a file or an issue's number from it.
func (p *plan) pointedAt() []*choice {
	const soon, reasonableTokens = 5, 6000
	var byPrompt [][]*choice
	var references []string
	promptAge := -1 // of the first call after the prompt
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			if m.Role == RoleUser && part.Type == TypeText {
				if words := typedWords(part); words != "" {
					references, promptAge = referencesIn(head(words, maskedChars)), -1
					byPrompt = append(byPrompt, nil)
				}
			}
			c := p.byPart[part]
			if c == nil || part != c.Call || len(references) == 0 {
				continue
			}
			promptAge = max(promptAge, c.Age)
			fetches := c.Activity.Kind == activity.Read || c.Activity.Kind <= activity.Fetch
			if fetches && promptAge-c.Age < soon && c.failure == nil && c.Tokens <= reasonableTokens && c.mentions(references) {
				byPrompt[len(byPrompt)-1] = append(byPrompt[len(byPrompt)-1], c)
			}
		}
	}
	byPrompt = slices.DeleteFunc(byPrompt, func(pairs []*choice) bool { return len(pairs) == 0 })
	if len(byPrompt) == 0 {
		return nil
	}
	return slices.Concat(byPrompt[0], byPrompt[len(byPrompt)-1])
}

// referencesIn returns the names of files in a prompt, the last step of each address, and each number after a # or a word such as "ticket".
func referencesIn(prompt string) []string {
	var references []string
	previous := ""
	for word := range strings.FieldsSeq(prompt) {
		word = strings.TrimFunc(word, func(r rune) bool { return r != '#' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if strings.Contains(word, "://") {
			word, _, _ = strings.Cut(word, "#")
			word, _, _ = strings.Cut(word, "?")
		}
		last := word[strings.LastIndexAny(word, `/\#`)+1:]
		hasDigit := strings.ContainsAny(last, "0123456789")
		isNumbered := strings.Contains(word, "#") || slices.Contains([]string{"issue", "pr", "ticket", "request"}, previous)
		isFile := strings.Contains(last, ".") && unicode.IsLetter(rune(last[len(last)-1]))
		if last != "" && (strings.Contains(word, "://") || isNumbered && hasDigit || isFile) {
			references = append(references, last)
		}
		previous = strings.ToLower(word)
	}
	return references
}

// mentions reports whether a word of what the call is about, or a step of its path, is among the references.
func (c *choice) mentions(references []string) bool {
	about := c.subject
	if about == "" {
		about = c.preview
	}
	steps := strings.FieldsFunc(about, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`/\"'#?:,;{}`, r) })
	return slices.ContainsFunc(steps, func(step string) bool { return slices.Contains(references, step) })
}
