package compaction

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// An output is a result's value, split into the text that can be cut and the rest.
type output struct {
	raw  json.RawMessage
	text string
	// blocks is set for a list of typed blocks, such as text beside an image.
	blocks []block
}

type block struct {
	raw    json.RawMessage
	isText bool
}

// OutputText returns what a result says: a string as it is, the text
// of a list of blocks, and any other value as compact JSON.
func (p *Part) OutputText() string {
	return readOutput(p.Output).text
}

func readOutput(raw json.RawMessage) output {
	if !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) {
		return output{raw: raw, text: valueText(raw)}
	}
	o := output{raw: raw}
	var texts []string
	hasText, allTyped := false, true
	for _, value := range gjson.ParseBytes(raw).Array() {
		kind, text := value.Get("type").Str, value.Get("text")
		b := block{json.RawMessage(value.Raw), strings.HasSuffix(kind, "text") && text.Type == gjson.String}
		if b.isText {
			texts = append(texts, unquote([]byte(text.Raw)))
		}
		hasText, allTyped = hasText || b.isText, allTyped && kind != ""
		o.blocks = append(o.blocks, b)
	}
	if isData := o.blocks == nil || !hasText && !allTyped; isData {
		return output{raw: raw, text: valueText(raw)}
	}
	o.text = strings.Join(texts, "\n")
	return o
}

// isAllText reports whether the text is all that there is to archive.
func (o output) isAllText() bool {
	return !slices.ContainsFunc(o.blocks, func(b block) bool { return !b.isText })
}

// withText returns the output with other text. In a list it takes the place of the first text block.
func (o output) withText(text string) output {
	if o.blocks == nil {
		return output{raw: quote(text), text: text}
	}
	changed := output{text: text}
	var values [][]byte
	placed := false
	for _, b := range o.blocks {
		if b.isText && placed {
			continue
		}
		if b.isText {
			b.raw, _ = sjson.SetRawBytes(b.raw, "text", quote(text)) // the block has that key
			placed = true
		}
		changed.blocks = append(changed.blocks, b)
		values = append(values, b.raw)
	}
	changed.raw = slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
	return changed
}

func (o output) size() size {
	if o.blocks == nil {
		return sizeOfText(o.text)
	}
	whole := valueText(o.raw)
	if !slices.ContainsFunc(o.blocks, func(b block) bool { return isAttachment(b.raw) }) {
		return sizeOfText(whole)
	}
	s := size{sizeOfText(o.text).tokens, utf16Len(whole)}
	for _, b := range o.blocks {
		if !b.isText {
			s.tokens += Opaque(b.raw).size().tokens
		}
	}
	return s
}
