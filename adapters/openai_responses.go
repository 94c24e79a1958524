package adapters

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/adapters/internal/responses"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// openAIResponses is the Responses API.
type openAIResponses struct{}

func (openAIResponses) name() string { return "openai-responses" }

func (openAIResponses) fit(item gjson.Result) fit {
	switch kind := blocks.Type(item); {
	case strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_call_output"):
		return certain
	case kind == "message" && item.Get("role").Exists(), kind == "reasoning", kind == "item_reference":
		return likely
	case blocks.Has(rawjson.Spelled(item, "content"), "input_text", "input_image", "output_text"):
		return likely
	}
	return fitOfChat(item)
}

func (openAIResponses) read(items []gjson.Result) []*compaction.Message {
	// The API refuses a reasoning item without the items that came with it, up to the next input.
	reasoned := false
	return readEach(items, func(item gjson.Result) *compaction.Message {
		message := responses.Message(item)
		switch message.Role {
		case compaction.RoleUnknown:
			// A reference does not say what it refers to, and need not even say that it is one.
			kind := blocks.Type(item)
			reasoned = reasoned || kind == "reasoning" || kind == "item_reference" || kind == ""
		case compaction.RoleAssistant:
			if reasoned {
				blocks.Require(message.Parts)
			}
		default:
			reasoned = false
		}
		return message
	})
}

func (openAIResponses) write(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	name := "output"
	if item.Get(name).Type == gjson.Null && item.Get("result").Exists() {
		name = "result"
	}
	return blocks.SetOutput(item, name, result.Replacement(parts[0]).Output)
}
