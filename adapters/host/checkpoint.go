package host

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// checkpointVersion is the format of a checkpoint, which lives on in hosts' sessions.
const checkpointVersion = 1

// A Checkpoint is for a host that takes the history as one text, in place of its summary. It holds the messages
// that the text spells out. The host hands it back with the next compaction, which can therefore score them again.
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
