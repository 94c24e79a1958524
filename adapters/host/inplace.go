package host

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// A LiveHistory is what a host is about to send, if its plugin can edit single messages. A compaction
// that the plugin chooses is then a list of edits, and the host's own session keeps the originals.
//
// The unit of an edit is the step: one response of the model, with the results of its calls.
type LiveHistory struct {
	// Messages have the id of their step if they are a response, or the mark that an earlier edit put after one.
	Messages []*compaction.Message
	Window   window.Window
	Model    string
	API      string // the host's name for the way in which it talks to the model
}

// An Edit changes one step.
type Edit struct {
	DropsThinking bool `json:"dropsThinking,omitempty"`
	// Results has, by the id of a call, its shorter result, or null if call and result go.
	Results map[string]json.RawMessage `json:"results,omitempty"`
	// Mark follows the step in the user's role, and takes the place of an earlier one.
	Mark string `json:"mark"`
}

// An EditReply answers a compaction that the plugin chose. If it is skipped, there are no edits.
type EditReply struct {
	Reply
	Edits map[string]*Edit `json:"edits,omitempty"` // by the id of the step
}

// EditInPlace compacts a history at a moment that the plugin chose.
func (r *Run) EditInPlace(ctx context.Context, h LiveHistory) (EditReply, error) {
	bindsThinking := h.bindsThinking()
	messages, thinks := editable(h.Messages, bindsThinking)
	outcome, err := r.Replace(ctx, window.Conversation{Messages: messages, Window: h.Window})
	if outcome.IsTooEarly {
		outcome.Notice = ""
	}
	if err != nil || outcome.Result == nil {
		return EditReply{Reply: outcome.Reply}, err
	}
	return EditReply{outcome.Reply, editsOf(messages, outcome.Result, thinks, bindsThinking)}, nil
}

// bindsThinking reports whether the provider refuses all thinking that follows an edit. A model that we
// do not know is taken to, but only on Anthropic's protocol: OpenAI's refuses a call without its reasoning.
func (h LiveHistory) bindsThinking() bool {
	where := strings.ToLower(h.Model + " " + h.API)
	isAnthropics := strings.Contains(where, "claude") || strings.Contains(where, "anthropic") || strings.Contains(where, "bedrock")
	return isAnthropics && window.ModelNamed(h.Model).BindsThinking
}

// editable returns the messages without their thinking, and with each part saying what an edit may do to it.
// It also returns the steps that had thinking.
//
// Bound thinking all goes. Any other counts with the first call of its step, and goes with it. Providers tie
// it to that call, and want it for the calls that follow too, so the first of several calls has to stay.
func editable(history []*compaction.Message, bindsThinking bool) (messages []*compaction.Message, thinks map[string]bool) {
	thinks = map[string]bool{}
	for _, m := range history {
		kept, thinking := &compaction.Message{ID: m.ID, Role: m.Role}, &compaction.Message{}
		var calls []*compaction.Part
		for _, original := range m.Parts {
			part := *original
			part.Required, part.Bound = false, false
			switch kind := gjson.GetBytes(part.Value, "type").Str; {
			case kind == "thinking" || kind == "reasoning":
				thinking.Parts, thinks[m.ID] = append(thinking.Parts, &part), true
				continue
			case part.Type == compaction.TypeToolCall:
				calls = append(calls, &part)
			case part.Type == compaction.TypeToolResult:
				part.Pinned = part.Pinned || m.Role == compaction.RoleAssistant // the provider ran that tool itself
			case isMark(m):
				part.FromHost = true
			case part.Type == compaction.TypeText:
				part.Pinned = true
			}
			kept.Parts = append(kept.Parts, &part)
		}
		if len(calls) > 0 && !bindsThinking {
			calls[0].ExtraTokens, calls[0].Required = compaction.Tokens(thinking), len(calls) > 1
		}
		messages = append(messages, kept)
	}
	return messages, thinks
}

func isMark(m *compaction.Message) bool {
	return m.Role == compaction.RoleUser && m.ID != "" && len(m.Parts) == 1 && compaction.IsMark(m.Parts[0].Text)
}

// editsOf returns the edits that turn some messages into a result of compacting them.
func editsOf(messages []*compaction.Message, result *compaction.Result, thinks map[string]bool, bindsThinking bool) map[string]*Edit {
	e := &editor{result: result, edits: map[string]*Edit{}, isChanged: map[string]bool{}}
	for _, m := range messages {
		if m.Role == compaction.RoleAssistant || isMark(m) {
			e.step = m.ID
		}
		if m.Role == compaction.RoleAssistant && thinks[e.step] {
			first := slices.IndexFunc(m.Parts, func(p *compaction.Part) bool { return p.Type == compaction.TypeToolCall })
			e.edit(e.step).DropsThinking = bindsThinking || first >= 0 && result.Replacement(m.Parts[first]) == nil
		}
		for _, part := range m.Parts {
			e.addPart(m, part)
		}
	}
	maps.DeleteFunc(e.edits, func(step string, edit *Edit) bool {
		return !e.isChanged[step] && !edit.DropsThinking && len(edit.Results) == 0
	})
	return e.edits
}

// An editor goes through a history in order, and enters what became of each part.
type editor struct {
	result    *compaction.Result
	edits     map[string]*Edit
	isChanged map[string]bool // by step
	step      string
	// last is a copy of the newest part that stays, if that is a result, and lastStep is its step.
	last     *compaction.Part
	lastStep string
}

func (e *editor) edit(step string) *Edit {
	if e.edits[step] == nil {
		e.edits[step] = &Edit{Results: map[string]json.RawMessage{}}
	}
	return e.edits[step]
}

func (e *editor) addPart(m *compaction.Message, part *compaction.Part) {
	now := e.result.Replacement(part)
	if now != part {
		e.isChanged[e.step] = true
	}
	switch isResult := part.Type == compaction.TypeToolResult; {
	case isResult && now == nil:
		e.edit(e.step).Results[part.CallID] = nil
	case isResult:
		if now != part {
			e.edit(e.step).Results[part.CallID] = now.Output
		}
		kept := *now
		e.last, e.lastStep = &kept, e.step
	case now != nil:
		e.last = nil
		if isMark(m) {
			e.addMark(now.Text)
		}
	}
	if mark := e.result.MarkAfter(part); mark != nil {
		e.isChanged[e.step] = true
		e.addMark(mark.Text)
	}
}

// addMark puts a mark after the step. Several providers refuse the user's text
// right after a result, so a mark that would stand there ends that result instead.
func (e *editor) addMark(text string) {
	if e.last != nil {
		e.last.Output = withLastLines(e.last.Output, text)
		e.edit(e.lastStep).Results[e.last.CallID] = e.last.Output
		return
	}
	edit := e.edit(e.step)
	edit.Mark = strings.TrimPrefix(edit.Mark+"\n"+text, "\n")
}

// withLastLines adds to a result, which is a list of blocks or else is sent as a text.
func withLastLines(output json.RawMessage, lines string) json.RawMessage {
	if value := gjson.ParseBytes(output); !value.IsArray() {
		return compaction.ToolResult("", value.String()+"\n"+lines).Output
	}
	output, _ = sjson.SetBytes(output, "-1", map[string]string{"type": "text", "text": lines}) // it is a list
	return output
}
