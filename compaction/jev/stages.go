package jev

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A stage is one degree of abridging the history. Each shows less than the one before.
type stage int

const (
	full stage = iota
	shortInputs
	shorterInputs
	textsAbridged
	oldMessagesCollapsed
	oldCallsCompacted
	oldMessagesLeftOut
	stageCount
)

// stageNames are those of a report's stateStage.
var stageNames = [stageCount]string{
	"full", "inputs<=200", "inputs<=60", "texts abridged", "old messages collapsed", "old calls compacted", "old messages left out",
}

// show returns an entry as it appears at this stage, or false if it does not.
func (s stage) show(e entry) (entry, bool) {
	e.Text = abridge(e.Text, s.textBytes(e.isOld))
	e.Calls = slices.Clone(e.Calls)
	for i, c := range e.Calls {
		c.Input = redact.Clip(c.Input, s.inputChars(e.isOld))
		if e.isOld && s >= oldCallsCompacted {
			c.Result, _, _ = strings.Cut(c.Result, ",")
		}
		e.Calls[i] = c
	}
	return e, e.Text != "" || len(e.Calls) > 0
}

func (s stage) textBytes(isOld bool) int {
	switch {
	case isOld && s >= oldMessagesLeftOut:
		return 0
	case isOld && s >= oldMessagesCollapsed:
		return 100
	case s >= textsAbridged:
		return 600
	}
	return math.MaxInt
}

func (s stage) inputChars(isOld bool) int {
	switch {
	case isOld && s >= oldCallsCompacted:
		return 30
	case s >= shorterInputs:
		return 60
	case s >= shortInputs:
		return 200
	}
	return maxInputChars
}

// abridge returns the start and the end of a text within a size, cut between characters.
func abridge(text string, size int) string {
	const gap = " […] "
	if len(text) <= size {
		return text
	}
	if size <= len(gap) {
		return ""
	}
	size -= len(gap)
	head, tail := size-size/3, len(text)-size/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + gap + text[tail:]
}
