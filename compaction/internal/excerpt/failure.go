package excerpt

import (
	"iter"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A Failure says where a result tells that its call failed, and why.
type Failure struct {
	text   string
	lines  []line
	status int   // the index of a line
	causes []int // likewise, the most telling first
	// isCertain is false if only a line such as "FAIL" tells of it. The commands after that one may have worked.
	isCertain bool
}

// IsCertain reports whether the call as a whole has failed. It is false for a nil Failure.
func (f *Failure) IsCertain() bool { return f != nil && f.isCertain }

// FindFailure returns nil unless a result tells of a failure: because the host says that it is an error,
// by an exit status, or, if it is a command's output, by a line such as "FAIL" or "Traceback".
func FindFailure(text string, isError, isCommand bool) *Failure {
	status, code := findStatus(text)
	if code == "" || code == "0" {
		status = -1
		if isCommand || isError {
			status = findVerdict(text)
		}
		if status < 0 && !isError {
			return nil
		}
	}
	f := &Failure{text: text, lines: split(text)}
	if len(f.lines) == 0 {
		return f
	}
	causes := findCauses(text)
	for _, cause := range causes {
		f.isolate(cause)
	}
	if code != "" && code != "0" {
		f.isolateStatus(status, code)
	}
	if status < 0 && len(causes) > 0 {
		status = causes[0].start
	}
	f.status = f.lineAt(status)
	verdict := text[f.lines[f.status].start:]
	f.isCertain = isError || code != "" && code != "0" || strings.HasPrefix(verdict, "fatal: ") || strings.HasPrefix(verdict, "error: ")
	for _, cause := range causes {
		for i := f.lineAt(cause.start); i <= f.lineAt(cause.start+min(len(cause.text), longestCause)-1); i++ {
			if i != f.status && !slices.Contains(f.causes, i) {
				f.causes = append(f.causes, i)
			}
		}
	}
	return f
}

func (f *Failure) lineAt(offset int) int {
	return sort.Search(len(f.lines)-1, func(i int) bool { return int(f.lines[i].end) > offset })
}

// Status returns the excerpt that only says that the call failed. It is empty for a nil Failure.
func (f *Failure) Status() string {
	if f == nil || len(f.lines) == 0 {
		return ""
	}
	keep := make([]bool, len(f.lines))
	keep[f.status] = true
	return join(f.text, f.lines, keep, nil)
}

// Account returns the excerpt with the status, the causes and the lines that start within the first headBytes.
func (f *Failure) Account(headBytes int) string {
	keep := make([]bool, len(f.lines))
	for i, l := range f.lines {
		keep[i] = int(l.start) < headBytes || i == f.status || slices.Contains(f.causes, i)
	}
	return join(f.text, f.lines, keep, nil)
}

// statusPattern matches the ways in which hosts report an exit status: on a line of its own, or as a member in JSON.
var statusPattern = sync.OnceValue(func() *regexp.Regexp {
	const sentence = `(?:the )?(?:process|command|script) \w+ with (?:exit )?(?:code|status)`
	return regexp.MustCompile(`(?im)(?:^[\[(<]?(?:` + sentence + `|exit[ _]?(?:code|status)|returncode)|["'](?:exit_?|return_?)code["'])[:=> ]+(-?\d+)`)
})

// findStatus returns an exit status and its offset. Hosts put it before or after the output, so what lies between is not searched.
func findStatus(text string) (offset int, code string) {
	const edge = 300
	for _, start := range []int{0, max(len(text)-edge, 0)} {
		part := text[start:min(start+edge, len(text))]
		if lower := strings.ToLower(part); !strings.Contains(lower, "code") && !strings.Contains(lower, "status") {
			continue
		}
		for _, match := range statusPattern().FindAllStringSubmatchIndex(part, -1) {
			if at := start + match[0]; at == 0 || text[at] == '"' || text[at] == '\'' || text[at-1] == '\n' {
				return start + match[2], part[match[2]:match[3]]
			}
		}
	}
	return statusMember(text)
}

// findVerdict returns the offset of the first line by which a program says that it failed, or -1.
func findVerdict(text string) int {
	verdicts := []string{"FAIL", "--- FAIL", "Traceback (most recent", "panic: ", "fatal: ", "error: ", "error[", "Error: ", "npm ERR!", "npm error", "make: ***", "(fail) "}
	for l := range rawLines(text) {
		line := l.plain()
		if _, code, _ := strings.Cut(line, " failed with exit code "); code != "" && isDigit(code[0]) {
			return l.start
		}
		line = strings.TrimPrefix(line, " ") // with more it is indented like code
		if slices.ContainsFunc(verdicts, func(verdict string) bool { return strings.HasPrefix(line, verdict) }) {
			return l.start
		}
		if _, message, hasColumn := cutPlace(line); hasColumn && isComplaint(message) {
			return l.start
		}
	}
	return -1
}

// A rawLine is a whole line, without its line break.
type rawLine struct {
	start int
	text  string
}

var colours = lazy.Regexp("\x1b\\[[0-9;]*m")

// plain returns the start of the line without colours, and without the "[task] " that a task runner puts first.
func (l rawLine) plain() string {
	line := l.text[:min(len(l.text), longestCause)]
	if strings.Contains(line, "\x1b") {
		line = colours().ReplaceAllString(line, "")
	}
	if strings.HasPrefix(line, "[") {
		if task, rest, _ := strings.Cut(line, " "); strings.HasSuffix(task, "]") && !tellsOfFailure(task) {
			return rest
		}
	}
	return line
}

// wrapperEnd returns where the output starts, after the lines that a host puts before it: an id, a time, a status.
func wrapperEnd(text string) int {
	const heading, longestWrapper = "\nOutput:\n", 200
	if i := strings.Index(text[:min(len(text), longestWrapper)], heading); i >= 0 {
		return i + len(heading)
	}
	return 0
}

const (
	// longestCause is how many bytes of a line are taken as its message.
	longestCause = 300
	// firstCauses is how many different messages are kept from the start. A compiler's first
	// error tends to cause the others. The last message is kept too, since it ends a traceback.
	firstCauses = 3
)

// findCauses returns the lines of a failed call's output that say why it failed, the most telling first.
// Those are messages of a compiler, an assertion or an exception, else any lines on a failure, else the first and the last line.
func findCauses(text string) []rawLine {
	var lines []rawLine
	from := wrapperEnd(text)
	for l := range rawLines(text) {
		if l.start >= from && strings.TrimSpace(l.text) != "" {
			lines = append(lines, rawLine{l.start, l.text[:min(len(l.text), longestCause)]})
		}
	}
	lines = slices.DeleteFunc(lines, func(l rawLine) bool { return isRemark(l.text) })
	alarms := make([]bool, len(lines))
	for i, l := range lines {
		alarms[i] = tellsOfFailure(l.plain())
	}
	firstAlarm := slices.Index(alarms, true)
	const reach = 4 // lines, from a test's message to its verdict
	isNearAlarm := func(i int) bool { return slices.Contains(alarms[max(i-reach, 0):min(i+reach+1, len(alarms))], true) }

	for _, tells := range []func(i int) bool{
		func(i int) bool {
			return isMessage(lines[i].plain()) || isTestMessage(lines[i].plain()) && isNearAlarm(i)
		},
		// A tool that we do not know tends to say what is wrong just before it says that it has failed.
		func(i int) bool { return alarms[i] || i == firstAlarm-1 && strings.Contains(lines[i].text, ": ") },
		func(i int) bool { return i == 0 || i == len(lines)-1 },
	} {
		if causes := firstAndLast(lines, tells); len(causes) > 0 {
			return causes
		}
	}
	return nil
}

// firstAndLast returns the first few and the last of the lines that pass a test, without those that
// repeat a message for another place. A line that ends in a colon brings the next one along.
func firstAndLast(lines []rawLine, test func(i int) bool) []rawLine {
	var picked []int
	var messages []string
	for i, l := range lines {
		if !test(i) {
			continue
		}
		_, message, _ := cutPlace(strings.TrimSpace(l.plain()))
		if slices.Contains(messages, message) {
			continue
		}
		keep := min(len(picked), firstCauses)
		picked, messages = append(picked[:keep], i), append(messages[:keep], message)
	}
	var causes []rawLine
	for _, i := range picked {
		causes = append(causes, lines[i])
		if strings.HasSuffix(strings.TrimSpace(lines[i].text), ":") && i+1 < len(lines) {
			causes = append(causes, lines[i+1])
		}
	}
	return causes
}

// isRemark tells a host's own lines around an output, and the marks of an earlier excerpt.
func isRemark(line string) bool {
	if _, code := findStatus(line); code != "" && len(line) < 60 {
		return true
	}
	return isGap(line) || strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") && !tellsOfFailure(line)
}

// isMessage tells what a compiler, an exception or an assertion says.
func isMessage(line string) bool {
	if hasPlace, message, _ := cutPlace(line); hasPlace {
		return isComplaint(message)
	}
	for _, words := range []string{": No such file or directory", ": command not found", ": Permission denied", " panicked at ", "npm ERR! ", "npm error "} {
		if strings.Contains(line, words) {
			return true
		}
	}
	if strings.HasPrefix(line, "E   ") { // pytest
		return strings.TrimSpace(line[1:]) != ""
	}
	label, message, _ := strings.Cut(strings.TrimSpace(line), ":")
	if i := strings.IndexAny(label, "[("); i >= 0 {
		label = label[:i] // as in "error[E0425]" or "CONFLICT (content)"
	}
	switch label = strings.TrimSpace(label); strings.ToLower(label) {
	case "error", "fatal", "fatal error", "panic", "conflict", "expected", "received":
		return strings.TrimSpace(message) != "" && !strings.Contains(message, "exited with code")
	}
	isException := strings.HasSuffix(label, "Error") || strings.HasSuffix(label, "Exception")
	return isException && !strings.Contains(label, " ") && message != ""
}

// isTestMessage tells what a test prints. One that passes may do so too.
func isTestMessage(line string) bool {
	line = strings.TrimSpace(line)
	if hasPlace, message, _ := cutPlace(line); hasPlace {
		return message == "" || isComplaint(message)
	}
	word, _, _ := strings.Cut(strings.ToLower(line), " ")
	switch strings.TrimSuffix(word, ":") {
	case "expected", "received", "actual", "want", "got", "assertion", "left", "right":
		return strings.Contains(line, ":")
	}
	return false
}

// isComplaint tells an error from a warning or a frame of a traceback, by what follows its place.
func isComplaint(message string) bool {
	word, _, isSentence := strings.Cut(message, " ")
	word = strings.ToLower(strings.TrimSuffix(word, ":"))
	return isSentence && word != "in" && word != "note" && !strings.HasSuffix(word, "warning")
}

// cutPlace takes "main.go:12:3: ", "main.py:12: ", "main.ts:12:3 - " or "main.ts(12,3): " off a line.
// Without a place the message is the whole line.
func cutPlace(line string) (hasPlace bool, message string, hasColumn bool) {
	place, message, _ := strings.Cut(line, " ")
	if rest, ok := strings.CutPrefix(message, "- "); ok {
		place, message = place+":", rest
	}
	if !strings.HasSuffix(place, ":") {
		return false, line, false
	}
	file := strings.TrimRight(place, "0123456789:(),")
	numbers := strings.FieldsFunc(place[len(file):], func(r rune) bool { return r < '0' || r > '9' })
	if len(numbers) == 0 || !strings.Contains(file, ".") || !strings.ContainsAny(place[len(file):len(place)-1], ":(") {
		return false, line, false
	}
	return true, strings.TrimSpace(message), len(numbers) > 1
}

func tellsOfFailure(line string) bool {
	for word := range words(line) {
		switch word {
		case "error", "Error", "ERROR", "FAIL", "FAILED", "FAILURE", "failed", "Failed", "fatal", "FATAL", "panic", "Traceback":
			return true
		}
		if strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception") {
			return true
		}
	}
	return false
}

// Many agents wrap what a command printed in JSON, as in {"stdout":"a\nb","exit_code":1}, where all its lines are one.

const escapedBreak = `\n`

// outputMember matches what stands before such output, also as Python prints a dictionary.
var outputMember = lazy.Regexp(`["'](?:stdout|stderr|output)["']: ?["']`)

// keptStatus matches the status in an excerpt of such output: at a gap, at the object's end, or before more output.
var keptStatus = lazy.Regexp(`(?m)(?:^|[,{] ?)"(?:exit_?|return_?)[cC]ode": ?(-?\d+)(?:$|\}+\z|, ?"(?:stdout|stderr|output)")`)

// statusInExcerpt returns the place of the status in an earlier excerpt of wrapped output, or nil.
func statusInExcerpt(text string) []int {
	if !strings.Contains(text, Gap+"\n") || !strings.Contains(text, `ode":`) {
		return nil
	}
	if match := keptStatus().FindStringSubmatchIndex(text); match != nil {
		return match[2:]
	}
	return nil
}

// rawLines yields the lines of a text, and takes wrapped output apart.
func rawLines(text string) iter.Seq[rawLine] {
	isOneObject := strings.HasPrefix(text, "{") && !strings.Contains(strings.TrimSpace(text), "\n")
	isWrapped := isOneObject || statusInExcerpt(text) != nil
	return func(yield func(rawLine) bool) {
		for l := range (rawLine{0, text}).split("\n") {
			members := l.outputMembers()
			if !isWrapped && len(members) == 0 {
				if !yield(l) {
					return
				}
				continue
			}
			from := 0
			for _, member := range append(members, []int{len(l.text), len(l.text)}) {
				for inner := range (rawLine{l.start + from, l.text[from:member[0]]}).split(escapedBreak) {
					if !yield(inner) {
						return
					}
				}
				from = member[1]
			}
		}
	}
}

func (l rawLine) split(separator string) iter.Seq[rawLine] {
	return func(yield func(rawLine) bool) {
		start := l.start
		for text := range strings.SplitSeq(l.text, separator) {
			if !yield(rawLine{start, text}) {
				return
			}
			start += len(text) + len(separator)
		}
	}
}

// outputMembers returns the places of outputMember in a line that starts like JSON.
func (l rawLine) outputMembers() [][]int {
	if start := strings.TrimLeft(l.text, " \t["); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, `"`) {
		return nil
	}
	return outputMember().FindAllStringIndex(l.text, -1)
}

// statusMember returns the exit status of a JSON object or an excerpt of one, wherever it stands among the members.
func statusMember(text string) (offset int, code string) {
	if place := statusInExcerpt(text); place != nil {
		return place[0], text[place[0]:place[1]]
	}
	if !strings.HasPrefix(text, "{") {
		return -1, ""
	}
	status := rawjson.First(gjson.Parse(text), "exit_code", "exitCode", "returncode", "return_code", "returnCode")
	if status.Type != gjson.Number {
		return -1, ""
	}
	return status.Index, status.Raw
}

// isolateStatus makes a piece of the member whose value is at an offset, unless its line is short.
func (f *Failure) isolateStatus(offset int, code string) {
	const shortLine = 80
	l := f.lines[f.lineAt(offset)]
	name := strings.TrimRight(f.text[:offset], ": ")
	if l.end-l.start <= shortLine || !strings.HasSuffix(name, `"`) && !strings.HasSuffix(name, "'") {
		return
	}
	f.breakAt(strings.LastIndexAny(name[:len(name)-1], `"'`))
	f.breakAt(offset + len(code))
}

// isolate makes a piece of a line of wrapped output, so that keeping it costs no more than the line.
func (f *Failure) isolate(l rawLine) {
	f.breakAt(l.start)
	if end := l.start + len(l.text); strings.HasPrefix(f.text[end:], escapedBreak) {
		f.breakAt(end)
	}
}

// breakAt lets a piece start at an offset.
func (f *Failure) breakAt(offset int) {
	i, at := f.lineAt(offset), int32(offset)
	if l := f.lines[i]; l.start < at && at < l.end {
		f.lines[i].end = at
		f.lines = slices.Insert(f.lines, i+1, line{start: at, body: at, end: l.end})
	}
}
