package compaction

import "fmt"

// A Result is a compacted transcript, and the report on it.
type Result struct {
	// Messages shares every untouched message and part with the input.
	Messages  []*Message `json:"messages"`
	Decisions []Decision `json:"decisions"`
	Stats     Stats      `json:"stats"`
	// Notes are for the user, one line each: a scorer fell back, or the budget cannot be met.
	Notes []string `json:"notes,omitempty"`
	// Repeated says that Options.Trigger only made again the cuts of an earlier request.
	Repeated bool `json:"-"`

	replaced  map[*Part]*Part
	marks     map[*Part]*Part // by the result of the input that each follows
	archive   Archive
	originals []Original // what the marks in Messages stand for, until it is stored
}

// Store puts what was cut into the archive of the options. It does nothing
// if there is no archive, if nothing changed, or if it has succeeded before.
func (r *Result) Store() error {
	if r.archive == nil || len(r.originals) == 0 {
		return nil
	}
	if err := r.archive.Put(withListed(r.originals, r.archive)); err != nil {
		return fmt.Errorf("storing what is cut: %w", err)
	}
	r.originals = nil
	return nil
}

// MarkAfter returns the text that stands for removed calls and follows a part of the input, or nil.
// That part is the last result of its turn, and may itself be removed. Write the mark in the user's
// role: a model imitates its own messages, and would write such marks in place of making calls.
func (r *Result) MarkAfter(part *Part) *Part { return r.marks[part] }

// Replacement returns what became of a part of the input: the same part, a copy with another
// Output, or nil if it was removed. A host's notice and an earlier mark can get another Text.
func (r *Result) Replacement(part *Part) *Part {
	if replacement, ok := r.replaced[part]; ok {
		return replacement
	}
	return part
}

// An Action is what happened to a pair.
type Action string

// The actions.
const (
	Keep           Action = "keep"
	TruncateResult Action = "truncate_result"
	DropCall       Action = "drop_call"
)

// A Decision reports on one pair. Characters are UTF-16 units.
type Decision struct {
	ID           string  `json:"id"`
	CallID       string  `json:"callId"`
	Name         string  `json:"name"`
	InputPreview string  `json:"inputPreview"`      // one line, with secrets masked
	Subject      string  `json:"subject,omitempty"` // its path, command, pattern or address, likewise
	ResultChars  int     `json:"resultChars"`
	SavedChars   int     `json:"savedChars"`
	KeepCall     float64 `json:"keepCall"`
	KeepResult   float64 `json:"keepResult"`
	Action       Action  `json:"action"`
	Reason       string  `json:"reason"` // pinned, kept, result_truncated or call_dropped
	ResultTokens int     `json:"resultTokens"`
	SavedTokens  int     `json:"savedTokens"`
	RecallID     string  `json:"recallId,omitempty"`
}

// Stats adds up a compaction. Tokens are cl100k_base, and characters are UTF-16 units.
type Stats struct {
	MessagesBefore   int    `json:"messagesBefore"`
	MessagesAfter    int    `json:"messagesAfter"`
	CharsBefore      int    `json:"charsBefore"`
	CharsAfter       int    `json:"charsAfter"`
	TokensBefore     int    `json:"tokensBefore"`
	TokensAfter      int    `json:"tokensAfter"`
	Budget           int    `json:"budget"` // 0 if the threshold alone decided
	OverBudget       bool   `json:"overBudget"`
	Calls            int    `json:"calls"`
	Kept             int    `json:"kept"` // without the pinned
	ResultsTruncated int    `json:"resultsTruncated"`
	CallsDropped     int    `json:"callsDropped"`
	Pinned           int    `json:"pinned"`
	Scorer           string `json:"scorer"`
	StateTokens      int    `json:"stateTokens"`
	StateStage       string `json:"stateStage"`
	Requests         int    `json:"requests"`
	Milliseconds     int64  `json:"ms"`
}

// Reduction returns the share of the tokens that went.
func (s Stats) Reduction() float64 {
	return float64(s.TokensBefore-s.TokensAfter) / float64(max(s.TokensBefore, 1))
}
