package adapters

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// What most formats share: a role, and content that is a string or a list of typed blocks.

// messageOf returns a message with the id and the role of an item.
func messageOf(item gjson.Result, parts ...*compaction.Part) *compaction.Message {
	role := compaction.Role(rawjson.String(item, "role"))
	switch role {
	case compaction.RoleSystem, compaction.RoleDeveloper, compaction.RoleUser, compaction.RoleAssistant, compaction.RoleTool:
	default:
		role = compaction.RoleUnknown
	}
	return &compaction.Message{ID: rawjson.String(item, "id"), Role: role, Parts: parts}
}

// typeOf returns the type of a block or an item.
func typeOf(block gjson.Result) string { return rawjson.String(block, "type") }

// hasBlock reports whether content holds a block of one of the types.
func hasBlock(content gjson.Result, types ...string) bool {
	for _, block := range rawjson.Elements(content) {
		if slices.Contains(types, typeOf(block)) {
			return true
		}
	}
	return false
}

// partsOf returns one part for each block of content, in order. Read maps a block.
func partsOf(content gjson.Result, read func(block gjson.Result) *compaction.Part) []*compaction.Part {
	switch {
	case content.Type == gjson.Null:
		return nil
	case content.Type == gjson.String:
		return []*compaction.Part{compaction.Text(rawjson.Text(content))}
	case !content.IsArray():
		return []*compaction.Part{opaquePart(content)}
	}
	var parts []*compaction.Part
	for _, block := range rawjson.Elements(content) {
		parts = append(parts, read(block))
	}
	return parts
}

// plainPart maps a block that is no call and no result: to text, or else to an opaque part.
func plainPart(block gjson.Result) *compaction.Part {
	if text, ok := textOf(block); ok {
		return compaction.Text(rawjson.Text(text))
	}
	return opaquePart(block)
}

// opaquePart returns the part that carries a value along as it was written.
func opaquePart(value gjson.Result) *compaction.Part {
	part := compaction.Opaque(rawjson.Bytes(value))
	part.Layout, part.Unsent = blockLayout{}, isAnyOf(known.unsent, value)
	return part
}

// joinedParts is partsOf for the OpenAI formats, where neighbouring texts become one, a line apart, and an empty text is none.
func joinedParts(content gjson.Result) []*compaction.Part {
	var parts []*compaction.Part
	var texts []string
	flush := func() {
		if text := strings.Join(texts, "\n"); text != "" {
			parts = append(parts, compaction.Text(text))
		}
		texts = nil
	}
	for _, part := range partsOf(content, plainPart) {
		if part.Type == compaction.TypeText {
			texts = append(texts, part.Text)
			continue
		}
		flush()
		parts = append(parts, part)
	}
	flush()
	return parts
}

// textOf returns the text of a block as it is spelled.
func textOf(block gjson.Result) (text gjson.Result, ok bool) {
	switch typeOf(block) {
	case "text", "input_text", "output_text":
		text = rawjson.Spelled(block, "text")
	}
	return text, text.Type == gjson.String
}

// parseArguments returns the input of a call that OpenAI spells as JSON inside a string.
// If the model broke that JSON, the input is the string.
func parseArguments(arguments gjson.Result) json.RawMessage {
	if inner := []byte(strings.TrimSpace(rawjson.Text(arguments))); len(inner) > 0 && rawjson.Check(inner) == nil {
		return inner
	}
	return rawjson.Bytes(arguments)
}

// resultPart returns the part that answers a call. A list of nothing but text blocks becomes one string.
// Blocks stay apart if joining them would lose a cache breakpoint, which only the last one can keep.
func resultPart(callID string, output gjson.Result, isError bool) *compaction.Part {
	part := &compaction.Part{Type: compaction.TypeToolResult, CallID: callID, Output: rawjson.Bytes(output), IsError: isError}
	layout := blockLayout{InResult: true}
	if output.IsArray() && hasBreakpoint(output.Raw) {
		list := output.Array()
		_, isAllText := flatten(output)
		layout.KeepsTextsApart = !isAllText || slices.ContainsFunc(list[:len(list)-1], func(block gjson.Result) bool { return hasBreakpoint(block.Raw) })
	}
	if text, ok := flatten(output); ok && !layout.KeepsTextsApart {
		part.Output = text
	}
	part.Layout = layout
	return part
}

// flatten joins the strings as they are spelled, so that no escape changes.
func flatten(output gjson.Result) (json.RawMessage, bool) {
	if output.Exists() && !output.IsArray() {
		return nil, false
	}
	var text gjson.Result
	var spellings []string
	for _, block := range rawjson.Elements(output) {
		var ok bool
		if text, ok = textOf(block); !ok {
			return nil, false
		}
		spellings = append(spellings, text.Raw[1:len(text.Raw)-1])
	}
	if len(spellings) == 1 {
		return rawjson.Bytes(text), true // the usual case, so spare the copy
	}
	return []byte(`"` + strings.Join(spellings, `\n`) + `"`), true
}

// setOutput returns an object whose named member holds a new output.
// Where resultPart had made a string of text blocks, it goes into the last of them.
func setOutput(object gjson.Result, name string, output json.RawMessage) string {
	var last gjson.Result
	for _, block := range rawjson.Elements(object.Get(name)) {
		last = block
	}
	value := string(output)
	if _, ok := textOf(last); ok && strings.HasPrefix(value, `"`) {
		value = "[" + rawjson.Set(last, "text", value) + "]"
	}
	return rawjson.Set(object, name, value)
}

// hasBreakpoint reports whether JSON marks the end of a cached prefix, in the spelling of any API.
// Inside a string the closing quote would be escaped, so only names match.
func hasBreakpoint(raw string) bool {
	for piece := range strings.SplitSeq(raw, `"`) {
		if slices.Contains(known.breakpoints, piece) {
			return true
		}
	}
	return false
}

// hideCallsByCode makes opaque parts of some calls and their results. Code that the model wrote made
// them, so they never enter its context, and the provider needs them whole to run that code again.
func hideCallsByCode(messages []*compaction.Message, ids map[string]bool) {
	for _, message := range messages {
		for i, part := range message.Parts {
			if isCall(part) && ids[part.ID] || isResult(part) && ids[part.CallID] {
				value, _ := part.MarshalJSON() // its JSON has been checked
				message.Parts[i] = compaction.Opaque(value)
				message.Parts[i].Unsent = true
			}
		}
	}
}

// markFromHost marks the texts among parts as ones that the user did not type, and returns the parts.
func markFromHost(parts []*compaction.Part) []*compaction.Part {
	for _, part := range parts {
		part.FromHost = part.Type == compaction.TypeText
	}
	return parts
}

// requireCalls marks the calls among parts as ones that must stay.
func requireCalls(parts []*compaction.Part) {
	for _, part := range parts {
		if part.Type == compaction.TypeToolCall {
			part.Required = true
		}
	}
}
