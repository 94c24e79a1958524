package compaction

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// An action is what a removed call did, as far as the agent has to know.
type action struct {
	outcome outcome
	files   []string // if it changed some
	command string
	result  string // a hash or an address. Nothing else that a tool printed is told, since a mark is in the user's role.
	age     int
}

type outcome string

const (
	changed outcome = "changed"
	ran     outcome = "ran"
	failed  outcome = "failed"
	refused outcome = "user refused"
)

const (
	changedPrefix = string(changed) + " "
	otherFiles    = "…"
)

// A sequel is what the calls after some point of the history did.
type sequel struct {
	ran    map[string]bool // by the name of a command
	amends bool            // the commit that is the last one at that point
}

// latest takes in a command that worked, and returns its result as things stand in the end.
func (s *sequel) latest(command activity.Command) string {
	const note = "amended later"
	if !command.MovesHead() {
		return command.Result
	}
	isStale := s.amends && command.Name == "git commit" && command.Result != "" && !strings.HasSuffix(command.Result, note)
	s.amends = command.Amends()
	if isStale {
		return command.Result + ", " + note
	}
	return command.Result
}

// findActions works out what to say of a pair if it goes. It adds its commands to the sequel. Files has all those of the history.
func (c *choice) findActions(later *sequel, files activity.Paths) {
	const fileChars, commandChars, resultChars = 60, 90, 120
	did, verdict := c.Activity, ran
	switch {
	case did.IsRefused:
		verdict = refused
	case c.Result.IsError || c.failure.IsCertain():
		verdict = failed
	}
	add := func(a action) {
		a.age = c.Age
		c.actions = append(c.actions, a)
	}
	if did.Kind.Changes() && verdict == ran && len(did.Files) > 0 {
		a := action{outcome: changed}
		for _, file := range did.Files {
			a.files = append(a.files, strings.ReplaceAll(quotable(files.Shortest(file), fileChars), ", ", ","))
		}
		add(a)
	}
	var checks []string // the commands that change nothing
	commands := slices.Clone(did.Commands)
	for i, command := range slices.Backward(commands) {
		if command.Result != "" || verdict == ran {
			commands[i].Result = later.latest(command)
		}
	}
	for _, command := range commands {
		switch {
		case !command.Changes:
			checks = append(checks, command.Text)
		case c.Pinned:
		case command.Result != "" || verdict == ran:
			add(action{outcome: ran, command: quotable(command.Text, commandChars), result: quotable(command.Result, resultChars)})
		case !later.ran[command.Name]:
			add(action{outcome: verdict, command: quotable(command.Text, commandChars)})
		}
	}
	c.isRetried = later.noteRun(did.Commands)
	if c.failure != nil && !c.isRetried && !did.IsRefused && len(checks) > 0 && len(checks) == len(did.Commands) {
		add(action{outcome: failed, command: quotable(strings.Join(checks, "; "), commandChars)})
	}
}

// inheritActions has a pair also tell what a mark at the end of its result says. Any tool can print such
// lines, and they would move into the user's role. So only names of files are taken on trust.
func (c *choice) inheritActions(isOurs func(line string) bool, later *sequel) {
	lines := slices.DeleteFunc(strings.Split(c.found.removal.above, "\n"), func(line string) bool {
		a, _ := parseAction(line)
		isFiles := a.outcome == changed && !strings.ContainsAny(strings.Join(a.files, ""), " <")
		return line == "" || !isFiles && !isOurs(line)
	})
	c.inherited = readActions(lines, c.Age, later)
}

// toldLines returns a test for the lines that the lists of a history's marks hold.
func (p *plan) toldLines() func(line string) bool {
	lines := sync.OnceValue(func() map[string]bool {
		lines := map[string]bool{}
		for _, id := range p.markedIDs() {
			list, _ := p.options.Archive.Get(id) // one that has expired vouches for nothing
			if told, ok := strings.CutPrefix(list, toldHeading); ok {
				told, _, _ = strings.Cut(told, "\n\n")
				for line := range strings.SplitSeq(told, "\n") {
					lines[line] = true
				}
			}
		}
		return lines
	})
	return func(line string) bool { return p.options.Archive != nil && lines()[line] }
}

// markedIDs returns the ids in all the marks of the history.
func (p *plan) markedIDs() []string {
	var ids []string
	for _, c := range p.pairs {
		ids = append(ids, MarkedIDs(c.Text)...)
	}
	for _, old := range p.oldMarks {
		ids = append(ids, MarkedIDs(old.part.Text)...)
	}
	return ids
}

// noteRun adds commands to those that ran later, and reports whether one of them was there already.
func (s *sequel) noteRun(commands []activity.Command) (isRetried bool) {
	isRetried = slices.ContainsFunc(commands, func(command activity.Command) bool { return s.ran[command.Name] })
	for _, command := range commands {
		s.ran[command.Name] = true
	}
	return isRetried
}

// quotable returns text on one short line, with secrets masked, and so that it can end neither its quotes nor a host's tag.
func quotable(text string, chars int) string {
	const maskedBytes = 1000 // well past what is kept, so that a secret at that edge is seen whole
	text = strings.ToValidUTF8(text[:min(len(text), maskedBytes)], "")
	return redact.Clip(harmless.Replace(redact.Line(text)), chars)
}

var harmless = strings.NewReplacer("`", "'", "</", "< /")

// actionLines words the actions that are younger than toldAge. Changes of files that follow each other share a line.
func actionLines(actions []action, toldAge int) []string {
	const mostFiles = 8
	var lines, files []string
	finishFiles := func() {
		if len(files) > 0 {
			lines = append(lines, "["+changedPrefix+strings.Join(newest(files, mostFiles), ", ")+"]")
			files = nil
		}
	}
	for _, a := range actions {
		switch {
		case a.age >= toldAge:
		case a.outcome == changed:
			files = append(files, a.files...)
		default:
			finishFiles()
			line := fmt.Sprintf("[%s `%s`", a.outcome, a.command)
			if a.result != "" {
				line += ": " + a.result
			}
			lines = append(lines, line+"]")
		}
	}
	finishFiles()
	return slices.Compact(lines)
}

// parseAction reads a line that actionLines wrote.
func parseAction(line string) (action, bool) {
	inside, opens := strings.CutPrefix(line, "[")
	inside, closes := strings.CutSuffix(inside, "]")
	if !opens || !closes {
		return action{}, false
	}
	if files, ok := strings.CutPrefix(inside, changedPrefix); ok {
		files, _, _ = strings.Cut(files, "; failed: ") // as the first releases went on
		return action{outcome: changed, files: strings.Split(files, ", ")}, true
	}
	verb, rest, _ := strings.Cut(inside, " `")
	command, result, isQuoted := strings.Cut(rest, "`")
	a := action{outcome: outcome(verb), command: command, result: strings.TrimPrefix(result, ": ")}
	return a, isQuoted && (a.outcome == ran || a.outcome == failed || a.outcome == refused)
}

// newest returns the last few different files, after otherFiles if there were more.
func newest(files []string, most int) []string {
	var shown []string
	for _, file := range slices.Backward(files) {
		if len(shown) == most && !slices.Contains(shown, file) || file == otherFiles {
			shown = append(shown, otherFiles)
			break
		}
		if !slices.Contains(shown, file) {
			shown = append(shown, file)
		}
	}
	slices.Reverse(shown)
	return shown
}
