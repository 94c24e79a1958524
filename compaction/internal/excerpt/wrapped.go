package excerpt

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// Many agents wrap what a command printed in JSON, as in {"stdout":"a\nb","exit_code":1}, where all its lines are one.

const escapedBreak = `\n`

// outputMember matches what stands before such output, also as Python prints a dictionary.
var outputMember = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`["'](?:stdout|stderr|output)["']: ?["']`)
})

// keptStatus matches the status in an excerpt of such output: at a gap, at the object's end, or before more output.
var keptStatus = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|[,{] ?)"(?:exit_?|return_?)[cC]ode": ?(-?\d+)(?:$|\}+\z|, ?"(?:stdout|stderr|output)")`)
})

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
		f.lines = slices.Insert(f.lines, i+1, line{span: span{at, at, l.end}})
	}
}
