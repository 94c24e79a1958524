package host

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A SummaryReply answers a host that takes the history as one text, in place of its summary.
type SummaryReply struct {
	Result any `json:"result"` // that text, in the form that the host wants
	Reply
}

// SummaryTokens is Conversation.Size for a host that takes the history as one text.
func SummaryTokens(result *compaction.Result) int {
	return tokens.Count(compaction.Context(result.Messages))
}

// AsText returns messages as far as a text can hold them. Reasoning is left out. Each image
// or file is stored in the archive, and a mark that names it takes its place.
//
// What the host has put into a message becomes a message of the role "tool". A checkpoint keeps
// only the role, so in the next round that text would pass for the user's words, and reach Jev.
func AsText(messages []*compaction.Message, archive compaction.Archive) ([]*compaction.Message, error) {
	messages, originals := compaction.NameAttachments(messages, archive)
	var plain []*compaction.Message
	for _, message := range messages {
		var last *compaction.Message
		for _, part := range message.Parts {
			if part = window.Plain(part); part == nil {
				continue
			}
			renew(part, archive)
			role := message.Role
			if part.FromHost || role == compaction.RoleUser && compaction.IsMark(part.Text) {
				role = compaction.RoleTool
			}
			if last == nil || last.Role != role {
				last = &compaction.Message{Role: role}
				plain = append(plain, last)
			}
			last.Parts = append(last.Parts, part)
		}
	}
	if len(originals) == 0 {
		return plain, nil
	}
	if err := archive.Put(originals); err != nil {
		return nil, fmt.Errorf("storing the images and files: %w", err)
	}
	return plain, nil
}

// renew keeps what an earlier summary names from expiring, since reading a text counts as a use.
func renew(part *compaction.Part, archive compaction.Archive) {
	if archive == nil {
		return
	}
	for _, id := range compaction.MarkedIDs(part.Text + string(part.Output)) {
		_, _ = archive.Get(id) // one that is new or gone needs no renewing
	}
}

// Says returns a message of one text.
func Says(role compaction.Role, text string) *compaction.Message {
	return &compaction.Message{Role: role, Parts: []*compaction.Part{compaction.Text(text)}}
}

// checkpointVersion is the format of a checkpoint, which lives on in hosts' sessions.
const checkpointVersion = 1

// A Checkpoint holds the messages that a summary of ours spells out. The host
// hands it back with the next compaction, which can therefore score them again.
type Checkpoint struct {
	Version  int                   `json:"version"`
	Messages []*compaction.Message `json:"messages"`
}

// NewCheckpoint returns a checkpoint of the current format.
func NewCheckpoint(messages []*compaction.Message) Checkpoint {
	return Checkpoint{checkpointVersion, messages}
}

// ReadCheckpoint returns the messages of a checkpoint that a host has handed back.
func ReadCheckpoint(saved gjson.Result) ([]*compaction.Message, error) {
	if version := saved.Get("version"); version.Int() != checkpointVersion {
		return nil, fmt.Errorf("it has format version %s, and this release knows %d", version.Raw, checkpointVersion)
	}
	transcript, err := adapters.Decode(rawjson.Bytes(saved.Get("messages")), "generic")
	if err != nil {
		return nil, err
	}
	return transcript.Messages, nil
}
