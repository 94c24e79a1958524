package compaction

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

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
	cited     []string   // the ids in earlier marks that stay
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
	for _, id := range r.cited {
		_, _ = r.archive.Get(id) // a use renews a text, and one that has expired cannot be helped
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

// The reasons of decisions.
const (
	reasonPinned    = "pinned"
	reasonKept      = "kept"
	reasonTruncated = "result_truncated"
	reasonDropped   = "call_dropped"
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
	// CallRecallID names the stored call, if that was removed too.
	CallRecallID string `json:"callRecallId,omitempty"`
	// MoreFiles are the names of files in the part of a long command that Subject leaves out.
	MoreFiles []string `json:"moreFiles,omitempty"`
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

// result carries out the plan.
func (p *plan) result() *Result {
	r := &Result{Decisions: make([]Decision, len(p.pairs)), Stats: p.stats, replaced: map[*Part]*Part{}, marks: map[*Part]*Part{}}
	r.Notes = slices.Clone(p.notes)
	after := p.before
	for i, c := range p.pairs {
		r.Decisions[i] = r.decide(c)
		after = after.minus(size{r.Decisions[i].SavedTokens, r.Decisions[i].SavedChars})
	}
	for _, n := range p.notices {
		if n.isCut {
			r.replaced[n.part] = n.part.withText(n.short)
			after = after.minus(n.saved())
		}
	}
	for _, g := range p.gaps {
		g.writeList(p.options.Archive)
		r.placeMark(g)
		after = after.plus(g.added)
	}
	if stale := p.staleThinking(); len(stale) > 0 {
		for _, t := range stale {
			r.replaced[t.part] = nil
		}
		after = after.minus(sizeOfThoughts(stale))
		r.Notes = append(r.Notes, "removed "+show.Plural(len(stale), "thinking block")+" that the provider would refuse after this edit")
	}
	r.Messages = r.rewrite(p.history.Messages)
	r.archive = p.options.Archive
	if len(r.replaced) > 0 {
		r.originals, r.cited = p.originals(), p.citedIDs()
	}

	s := &r.Stats
	s.MessagesBefore, s.MessagesAfter = len(p.history.Messages), len(r.Messages)
	s.TokensBefore, s.TokensAfter = p.before.tokens, after.tokens
	s.CharsBefore, s.CharsAfter = p.before.chars, after.chars
	s.countReasons(r.Decisions)
	s.OverBudget = s.Budget > 0 && s.TokensAfter > s.Budget
	if s.OverBudget {
		r.Notes = append(r.Notes, s.overBudgetNote())
	}
	return r
}

func (s Stats) overBudgetNote() string {
	return fmt.Sprintf("what cannot be cut has %s, which exceeds the budget of %s", show.Plural(s.TokensAfter, "token"), show.Comma(s.Budget))
}

func (s *Stats) countReasons(decisions []Decision) {
	reasons := map[string]int{}
	for _, d := range decisions {
		reasons[d.Reason]++
	}
	s.Calls, s.Pinned, s.Kept = len(decisions), reasons[reasonPinned], reasons[reasonKept]
	s.ResultsTruncated, s.CallsDropped = reasons[reasonTruncated], reasons[reasonDropped]
}

// placeMark puts a gap's mark after its last result, or in place of the earlier mark that ends it.
func (r *Result) placeMark(g *gap) {
	for _, old := range g.oldMarks {
		r.replaced[old.part] = nil
	}
	if g.end.Type == TypeText {
		r.replaced[g.end] = g.end.withText(g.text())
	} else {
		r.marks[g.end] = &Part{Type: TypeText, Text: g.text(), FromHost: true}
	}
}

// decide records what becomes of one pair.
func (r *Result) decide(c *choice) Decision {
	d := Decision{
		ID: c.ID, CallID: c.Call.ID, Name: c.Call.Name, InputPreview: c.preview, Subject: c.subject,
		MoreFiles:   activity.MoreFiles(c.Call.Input, c.subject),
		ResultChars: c.size.chars, ResultTokens: c.size.tokens,
		KeepCall: c.score.Call, KeepResult: c.score.Result,
	}
	if c.Pinned {
		d.Action, d.Reason, d.KeepCall, d.KeepResult = Keep, reasonPinned, 1, 1
		return d
	}
	switch {
	case c.removed:
		d.Action, d.Reason, d.RecallID = DropCall, reasonDropped, c.cutMark.id
		if d.RecallID != "" {
			d.CallRecallID = RecallID(c.callText())
		}
	case c.isCut():
		d.Action, d.Reason, d.RecallID = TruncateResult, reasonTruncated, c.cutMark.id
	default:
		d.Action, d.Reason = Keep, reasonKept
	}
	if c.removed {
		r.replaced[c.Call], r.replaced[c.Result] = nil, nil
	} else if c.isChanged() {
		part := *c.Result
		part.Output = c.output.withText(c.now.String()).raw
		r.replaced[c.Result] = &part
	}
	d.SavedTokens, d.SavedChars = c.saved().tokens, c.saved().chars
	return d
}

// rewrite copies the messages that change, and leaves out those that lose every part. A new mark is a message of its own.
func (r *Result) rewrite(messages []*Message) []*Message {
	kept := make([]*Message, 0, len(messages))
	for _, m := range messages {
		var parts []*Part
		finish := func() {
			if slices.Equal(parts, m.Parts) {
				kept = append(kept, m)
			} else if len(parts) > 0 {
				rewritten := *m
				rewritten.Parts = parts
				kept = append(kept, &rewritten)
			}
			parts = nil
		}
		for _, part := range m.Parts {
			if replacement := r.Replacement(part); replacement != nil {
				parts = append(parts, replacement)
			}
			if mark := r.MarkAfter(part); mark != nil {
				finish()
				kept = append(kept, &Message{Role: RoleTool, Parts: []*Part{mark}})
			}
		}
		finish()
	}
	return kept
}

func (p *Part) withText(text string) *Part {
	changed := *p
	changed.Text = text
	return &changed
}

// originals returns what the marks of the output stand for. Marks of an earlier
// compaction are among them, so that what is still referred to does not expire.
func (p *plan) originals() []Original {
	var originals []Original
	outdated := p.outdated()
	for _, c := range p.old {
		if !c.removed && !c.isCut() && c.found.cut.line == "" {
			continue
		}
		result := c.cutMark.stored(c.label(), RoleTool)
		result.Call = CallFacts{
			Step: p.calls - c.Age, Kind: c.Activity.Kind, File: c.file(),
			Failed: c.Result.IsError || c.failure != nil, Outdated: outdated[c],
		}
		originals = append(originals, result)
		if c.removed {
			call := Original{Text: c.callText(), Label: result.Label, Role: RoleTool, Call: result.Call}
			call.ID, call.Call.IsInput = RecallID(call.Text), true
			originals = append(originals, call)
		}
	}
	for _, n := range p.notices {
		if n.isCut {
			originals = append(originals, n.mark.stored("notice "+n.subject, RoleTool))
		}
	}
	for _, g := range p.gaps {
		if g.list.line != "" && len(g.listed) > 0 {
			list := g.list.stored(g.label(), RoleAssistant)
			list.Call.IsList = true
			originals = append(originals, list)
		}
	}
	return append(originals, p.earlierLists()...)
}

// earlierLists returns the lists of calls that earlier compactions removed.
func (p *plan) earlierLists() []Original {
	var originals []Original
	for _, c := range p.old {
		if c.found.removal.id != "" {
			originals = append(originals, c.found.removal.stored("", RoleAssistant))
		}
	}
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			if old := p.oldMarks[part]; old != nil && old.list.id != "" && p.options.Archive != nil {
				if list, err := p.options.Archive.Get(old.list.id); err == nil {
					originals = append(originals, Original{ID: old.list.id, Text: list, Role: RoleAssistant})
				}
			}
		}
	}
	return originals
}

// citedIDs returns the ids in the marks that originals does not cover: those of attachments and notices, and those in pinned results.
func (p *plan) citedIDs() []string {
	var ids []string
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			switch c := p.byPart[part]; {
			case part.Type == TypeText && p.oldMarks[part] == nil:
				ids = append(ids, MarkedIDs(part.Text)...)
			case c != nil && part == c.Result && c.Pinned:
				ids = append(ids, MarkedIDs(c.Text)...)
			case c != nil && part == c.Result:
				ids = append(ids, MarkedIDs(c.found.body+c.found.removal.above)...)
			}
		}
	}
	return ids
}

// callText returns a removed call as it is stored.
func (c *choice) callText() string {
	result := c.cutMark.original
	if len(result) > ShortResult {
		result = c.cutMark.line
	}
	return c.Call.Name + "\n" + rawjson.InputText(c.Call.Input) + ResultHeading + strings.TrimSuffix(result, "\n") + "\n"
}

// file returns the path that a call reads or changes, if its input names one.
func (c *choice) file() string {
	if len(c.Activity.Files) != 1 {
		return ""
	}
	return activity.Path(c.Call.Input)
}

// outdated tells the calls whose file a later call has changed.
func (p *plan) outdated() map[*choice]bool {
	outdated, changed := map[*choice]bool{}, activity.Paths{}
	for _, c := range slices.Backward(p.pairs) {
		outdated[c] = changed.HasAny(c.Activity.Files)
		if c.Activity.Kind.Changes() && !c.Result.IsError {
			changed.Add(c.Activity.Files...)
		}
	}
	return outdated
}

// label names the call that gave a result, with its subject even if the preview ends before that.
func (c *choice) label() string {
	if strings.HasSuffix(c.preview, "…") && !strings.Contains(c.preview, strings.Trim(c.subject, "…")) {
		return c.Call.Name + " " + c.subject
	}
	return c.Call.Name + " " + c.preview
}

func (m mark) stored(label string, role Role) Original {
	return Original{ID: m.id, Text: m.original, Label: label, Role: role}
}

// withListed returns each original once, followed by what the lists of removed calls among
// them lead to. So a text stays in the archive for as long as a session can reach it.
func withListed(originals []Original, archive Archive) []Original {
	var all []Original
	seen := map[string]bool{}
	// Of two calls with the same result, the later gives the label.
	newestFirst := func(a, b Original) int { return b.Call.Step - a.Call.Step }
	for _, o := range slices.SortedStableFunc(slices.Values(originals), newestFirst) {
		if !seen[o.ID] {
			seen[o.ID] = true
			all = append(all, o)
		}
	}
	slices.SortStableFunc(all, func(a, b Original) int { return newestFirst(b, a) })
	for i := 0; i < len(all); i++ {
		if all[i].Role != RoleAssistant {
			continue
		}
		for line := range strings.SplitSeq(all[i].Text, "\n") {
			listed := parseMark(line)
			if listed.id == "" || seen[listed.id] {
				continue
			}
			seen[listed.id] = true
			role := RoleTool
			if listed.calls > 0 {
				role = RoleAssistant
			}
			// One that has expired already cannot be renewed.
			if text, err := archive.Get(listed.id); err == nil {
				all = append(all, Original{ID: listed.id, Text: text, Role: role})
			}
		}
	}
	return all
}
