package compaction

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// AttachmentTokens is the flat allowance for an image or a file that is not text. What
// a provider charges depends on its pixels or pages, and not at all on its base64.
const AttachmentTokens = 1500

// A Layout is what a format knows of the JSON in a part. Compaction itself
// knows only strings, and blocks such as {"type": "text", "text": "…"}.
type Layout interface {
	// Block returns the strings that may be cut in a result's object, or in an element of its list.
	// Each keeps its place. It returns false for a value that is mere data, and no block.
	Block(value gjson.Result) (texts []gjson.Result, ok bool)
	// Tokens counts what the model reads of a block or of an opaque value.
	Tokens(block gjson.Result) int
	// Attachment returns the image or the file that a block is. It has no Data if the block only refers to it.
	Attachment(block gjson.Result) (Attachment, bool)
}

// unknownLayout is for a part that was made by hand. It takes any long word for an encoded image.
type unknownLayout struct{}

func (unknownLayout) Block(value gjson.Result) ([]gjson.Result, bool) {
	return nil, rawjson.String(value, "type") != ""
}

func (unknownLayout) Attachment(gjson.Result) (Attachment, bool) { return Attachment{}, false }

func (unknownLayout) Tokens(block gjson.Result) int {
	const longestWord = 1000
	total := 0
	for piece := range strings.SplitSeq(block.Raw, `"`) {
		if len(piece) > longestWord && !strings.ContainsAny(piece, ` \`) {
			total += min(len(piece), AttachmentTokens)
		} else if strings.Trim(piece, "{}[]:, ") != "" {
			total += tokens.Count(piece)
		}
	}
	return total
}

func (p *Part) layout() Layout {
	if p.Layout == nil {
		return unknownLayout{}
	}
	return p.Layout
}

// OutputText returns what a result says: a string as it is, the text
// of a list of blocks, and any other value as compact JSON.
func (p *Part) OutputText() string {
	return p.readOutput().text
}

// Attachments returns the image or the file that an opaque part is, or those that a result holds.
func (p *Part) Attachments() []Attachment {
	values := []gjson.Result{rawjson.Parse(p.Value)}
	if p.Type == TypeToolResult && bytes.HasPrefix(p.Output, []byte("[")) {
		values = rawjson.Parse(p.Output).Array()
	}
	var attachments []Attachment
	for _, value := range values {
		if attachment, ok := p.layout().Attachment(value); ok {
			attachments = append(attachments, attachment)
		}
	}
	return attachments
}

// An output is a result's value, split into the text that can be cut and the rest.
type output struct {
	raw  json.RawMessage
	text string
	// blocks is set for a list of blocks, such as text beside an image, and for an object that is one.
	blocks []block
	isList bool
	layout Layout
}

type block struct {
	value   gjson.Result
	texts   []gjson.Result
	isPlain bool // it is nothing but its one text, so it can be joined with others
}

func (p *Part) readOutput() output { return readOutput(p.Output, p.layout()) }

func readOutput(raw json.RawMessage, layout Layout) output {
	o := output{raw: raw, layout: layout}
	trimmed := bytes.TrimSpace(raw)
	var values []gjson.Result
	if o.isList = bytes.HasPrefix(trimmed, []byte("[")); o.isList {
		values = rawjson.Parse(trimmed).Array()
	} else if bytes.HasPrefix(trimmed, []byte("{")) {
		values = []gjson.Result{rawjson.Parse(trimmed)}
	}
	var texts []string
	allKnown := o.isList
	for _, value := range values {
		value.Index = 0 // so that its texts have offsets into its own JSON
		inner, isKnown := layout.Block(value)
		b := block{value: value, texts: inner}
		if b.texts == nil && o.isList && isKnown && strings.HasSuffix(rawjson.String(value, "type"), "text") {
			if text := rawjson.Spelled(value, "text"); text.Type == gjson.String {
				b.texts, b.isPlain = []gjson.Result{text}, true
			}
		}
		for _, text := range b.texts {
			texts = append(texts, unquote(rawjson.Bytes(text)))
		}
		allKnown = allKnown && isKnown
		o.blocks = append(o.blocks, b)
	}
	if isData := o.blocks == nil || texts == nil && !allKnown; isData {
		return output{raw: raw, text: valueText(raw), layout: layout}
	}
	o.text = strings.Join(texts, "\n")
	return o
}

// isAllText reports whether the text is all that there is to archive.
func (o output) isAllText() bool {
	return !slices.ContainsFunc(o.blocks, func(b block) bool { return !b.isPlain })
}

// withText returns the output with an excerpt in place of its text.
func (o output) withText(text string) output {
	if o.blocks == nil {
		return output{raw: quote(text), text: text, layout: o.layout}
	}
	var values []string
	shares := o.spread(text)
	for _, b := range o.blocks {
		if len(b.texts) > len(shares) {
			continue // a plain block, whose text went into the first one
		}
		values = append(values, b.withTexts(shares[:len(b.texts)]))
		shares = shares[len(b.texts):]
	}
	raw := strings.Join(values, ",")
	if o.isList {
		raw = "[" + raw + "]"
	}
	return readOutput([]byte(raw), o.layout)
}

// spread returns a share of an excerpt for each text that keeps one. Plain blocks become one. Where a
// block gives its text a meaning, such as its source, each line stays in the text that it came from.
func (o output) spread(text string) []string {
	if !slices.ContainsFunc(o.blocks, func(b block) bool { return b.texts != nil && !b.isPlain }) {
		return []string{text}
	}
	var originals []string
	for _, b := range o.blocks {
		for _, original := range b.texts {
			originals = append(originals, unquote(rawjson.Bytes(original)))
		}
	}
	return excerpt.Spread(text, originals)
}

// withTexts returns the block's JSON with other strings in place of its texts.
func (b block) withTexts(texts []string) string {
	var raw strings.Builder
	end := 0
	for i, old := range b.texts {
		raw.WriteString(b.value.Raw[end:old.Index])
		raw.Write(quote(texts[i]))
		end = old.Index + len(old.Raw)
	}
	return raw.String() + b.value.Raw[end:]
}

func (o output) size() size {
	if o.blocks == nil {
		return sizeOfText(o.text)
	}
	s := size{chars: utf16Len(valueText(o.raw))}
	for _, b := range o.blocks {
		if b.isPlain {
			s.tokens += sizeOfText(unquote(rawjson.Bytes(b.texts[0]))).tokens
		} else {
			s.tokens += o.layout.Tokens(b.value)
		}
	}
	return s
}
