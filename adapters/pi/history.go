package pi

import (
	"bytes"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A history is pi's context when it compacts.
type history struct {
	// leaving is what the summary is to stand for, as far as text can hold it. An earlier
	// summary or hand-over of ours is taken apart again, and one of pi's is the system's.
	leaving []*compaction.Message
	kept    []*compaction.Message // pinned
	// sentTokens is our count of all that as the model was sent it.
	sentTokens int
}

func readHistory(event map[string]gjson.Result) (*history, error) {
	earlier, err := readEarlier(event)
	if err != nil {
		return nil, fmt.Errorf("the last compaction cannot be read: %w", err)
	}
	newer, err := decode(event["messages"])
	if err != nil {
		return nil, err
	}
	h := &history{leaving: earlier}
	if h.kept, err = decode(event["kept"]); err != nil {
		return nil, err
	}
	for _, m := range newer {
		h.leaving = append(h.leaving, host.ForSummary(m)...)
	}
	for _, m := range h.kept {
		for _, part := range m.Parts {
			// pi sends them as they are, so none can go either.
			part.Pinned, part.Bound = true, false
		}
	}
	summary := host.Says(compaction.RoleUser, event["previousSummary"].Str+event["handover"].Str)
	h.sentTokens = compaction.Tokens(summary) + compaction.Tokens(newer...) + compaction.Tokens(h.kept...)
	return h, nil
}

// readEarlier returns what the last compaction left, if there was one.
func readEarlier(event map[string]gjson.Result) ([]*compaction.Message, error) {
	if saved := event["checkpoint"]; saved.IsObject() {
		return host.ReadCheckpoint(saved)
	}
	var messages []*compaction.Message
	if summary := event["previousSummary"].Str; summary != "" {
		messages = append(messages, host.Says(compaction.RoleSystem, summary))
	}
	handedOver, _ := compaction.ParseContext(event["handover"].Str) // there may be none
	return append(messages, handedOver...), nil
}

// decode reads a list of pi's messages, by writing them as the entries of a session.
func decode(list gjson.Result) ([]*compaction.Message, error) {
	var session bytes.Buffer
	for _, message := range rawjson.Elements(list) {
		switch line := message.Get("@ugly"); line.Get("role").Str {
		case "system": // pi's prompt, which it sends again
		case "branchSummary":
			fmt.Fprintln(&session, rawjson.Set(line, "type", `"branch_summary"`))
		default:
			fmt.Fprintf(&session, `{"type":"message","message":%s}`+"\n", line.Raw)
		}
	}
	if session.Len() == 0 {
		return nil, nil
	}
	transcript, err := adapters.Decode(append([]byte(`{"type":"session"}`+"\n"), session.Bytes()...), logs().Format)
	if err != nil {
		return nil, fmt.Errorf("the messages cannot be read: %w", err)
	}
	return transcript.Messages, nil
}
