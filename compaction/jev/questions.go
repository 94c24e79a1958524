package jev

import (
	"fmt"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A question's id is one of these and the id of a pair.
const (
	callPrefix   = "call_"
	resultPrefix = "result_"
)

const questionInputChars = 120

// questions returns the two questions about a call, by id. Jev sees neither the ids nor
// the other questions, and the state may be abridged, so each names its call in full.
func (c call) questions() map[string]Question {
	subject := fmt.Sprintf("The call is %s in `history`: %s %s", c.ID, c.Tool, redact.Clip(c.Input, questionInputChars))
	return map[string]Question{
		callPrefix + c.ID: {
			Type:         "noul",
			Instructions: "To go on with `goal`, does the agent need to remember making this tool call? " + subject,
			Criteria: Criteria{
				True:  "It changed something, showed that an approach fails, or belongs to unfinished work.",
				False: "It was a look around or a detour, or a later call repeats it.",
			},
		},
		resultPrefix + c.ID: {
			Type:         "noul",
			Instructions: "To go on with `goal`, will the agent use details from the output of this tool call? " + subject,
			Criteria: Criteria{
				True:  "It shows code still being worked on, an open error, instructions, or facts that unfinished work rests on.",
				False: "Its step is finished, a later call made it out of date, or it only confirms success.",
			},
		},
	}
}
