package adapters

import (
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A vocabulary is what a format has beside texts, calls and results. Each format declares its own.
type vocabulary struct {
	// lists are the paths at which a body holds its messages.
	lists []string
	// bareRequests are the valid bodies that have no such list.
	bareRequests []selector

	// carried blocks are passed on as they are, and the model reads their strings.
	carried []selector
	// unsent blocks never reach the model.
	unsent []selector
	// thinking is Claude's, which is signed.
	thinking    []selector
	attachments []attachmentKind
	sources     []sourceKind

	// breakpoints are the names of the members that end a cached prefix.
	breakpoints []string
	// unread and structured are names of members, in lower case and without underscores.
	// The model is sent nothing of the first kind, and the second as JSON, names and all.
	unread, structured []string
	// textMedia are the format's own names for media that are text.
	textMedia []string
}

// An attachmentKind is a block that is an image or a file, with the paths to what it says of that.
type attachmentKind struct {
	block       selector
	name, media string
	mediaPrefix string // for a format that gives only the subtype
	data        string // base64, or a data URL
	text        string // a string, or blocks
}

// A sourceKind is a block of a result that gives its text a source, with the path to that text.
// The path may lead to a string, or to a list of text blocks.
type sourceKind struct {
	block selector
	text  string
}

// known joins the vocabularies of all formats, because gateways, hosts and reports carry the blocks of others.
var known vocabulary

func init() {
	for _, f := range formats {
		v := f.vocabulary
		known.lists = append(known.lists, v.lists...)
		known.carried = append(known.carried, v.carried...)
		known.unsent = append(known.unsent, v.unsent...)
		known.thinking = append(known.thinking, v.thinking...)
		known.attachments = append(known.attachments, v.attachments...)
		known.sources = append(known.sources, v.sources...)
		known.breakpoints = append(known.breakpoints, v.breakpoints...)
		known.unread = append(known.unread, v.unread...)
		known.structured = append(known.structured, v.structured...)
		known.textMedia = append(known.textMedia, v.textMedia...)
	}
}

// A selector names a kind of block, as TYPE, TYPE.PATH or TYPE.PATH=VALUE:
//
//	"*_tool_result"              any block whose type ends so
//	".inlineData"                one with no type and that member, as Gemini and Bedrock have them
//	"document.source.type=text"  a document whose source has the type text
type selector string

// matches is given the block's type, which a caller looks up once for many selectors.
func (s selector) matches(kind string, block gjson.Result) bool {
	pattern, condition, _ := strings.Cut(string(s), ".")
	if pattern != kind {
		if !strings.Contains(pattern, "*") {
			return false
		}
		if isMatch, _ := path.Match(pattern, kind); !isMatch {
			return false
		}
	}
	if condition == "" {
		return true
	}
	member, want, hasValue := strings.Cut(condition, "=")
	value := valueAt(block, member)
	return value.Type != gjson.Null && (!hasValue || value.Raw == `"`+want+`"`)
}

func isAnyOf(selectors []selector, block gjson.Result) bool {
	kind := typeOf(block)
	return slices.ContainsFunc(selectors, func(s selector) bool { return s.matches(kind, block) })
}

// valueAt follows names that are joined by dots. Unlike Get it is quick to pass over an image, and does not decode a string.
func valueAt(value gjson.Result, path string) gjson.Result {
	for name := range strings.SplitSeq(path, ".") {
		value = rawjson.Spelled(value, name)
	}
	return value
}

func textAt(value gjson.Result, path string) string { return rawjson.Text(valueAt(value, path)) }

// isKnownBlock reports whether some format declares a block.
func isKnownBlock(block gjson.Result) bool {
	return isAnyOf(known.thinking, block) || isAttachment(block) || isAnyOf(known.carried, block) || isAnyOf(known.unsent, block)
}

func isAttachment(block gjson.Result) bool {
	_, ok := attachmentKindOf(block)
	return ok
}

// attachmentKindOf prefers a kind that finds the content, since formats give one type different members.
func attachmentKindOf(block gjson.Result) (found attachmentKind, ok bool) {
	blockType := typeOf(block)
	for _, kind := range known.attachments {
		if !kind.block.matches(blockType, block) {
			continue
		}
		if valueAt(block, kind.data).Type == gjson.String || valueAt(block, kind.text).Exists() {
			return kind, true
		}
		if !ok {
			found, ok = kind, true
		}
	}
	return found, ok
}

// describe returns the attachment without its Data, and that as base64 if the block has it so.
func (kind attachmentKind) describe(block gjson.Result) (attachment compaction.Attachment, encoded string) {
	attachment = compaction.Attachment{Name: textAt(block, kind.name), MediaType: kind.mediaPrefix + textAt(block, kind.media)}
	encoded = textAt(block, kind.data)
	if rest, isDataURL := strings.CutPrefix(encoded, "data:"); isDataURL {
		attachment.MediaType, encoded, _ = strings.Cut(rest, ";base64,")
	} else if isAddress := strings.Contains(encoded, ":"); isAddress {
		attachment.Name, encoded = cmp.Or(attachment.Name, encoded), ""
	}
	return attachment, encoded
}

// tokens counts the text of an attachment that is text, and gives any other the flat allowance.
func (kind attachmentKind) tokens(block gjson.Result, depth int) int {
	if text := valueAt(block, kind.text); text.Exists() {
		return blockTokens(gjson.Parse(text.Raw), depth+1)
	}
	attachment, encoded := kind.describe(block)
	media := attachment.MediaType
	if strings.HasPrefix(media, "text/") || media == "application/json" || slices.Contains(known.textMedia, media) {
		if text, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(text) > 0 {
			return tokens.Count(string(text))
		}
	}
	return compaction.AttachmentTokens
}

const (
	// encryptedBytesPerToken estimates text that only the provider can read: four characters
	// to a token, in base64, with some overhead.
	encryptedBytesPerToken = 6
	// maxBlockDepth is how far a block is taken apart. gjson scans it again at each level.
	maxBlockDepth = 8
)

// blockTokens counts what the model reads of thinking, a server tool's call or result, a document, a list of tools.
func blockTokens(value gjson.Result, depth int) int {
	switch {
	case value.Type == gjson.String:
		return tokens.Count(value.Str)
	case value.Type != gjson.JSON:
		return 0
	case depth >= maxBlockDepth:
		return tokens.Count(value.Raw)
	}
	if kind, ok := attachmentKindOf(value); ok {
		return kind.tokens(value, depth)
	}
	isReasoning, total := strings.Contains(typeOf(value), "reasoning"), 0
	value.ForEach(func(key, child gjson.Result) bool {
		switch name := strings.ToLower(strings.ReplaceAll(key.Str, "_", "")); {
		case name == "encryptedcontent" && !isReasoning:
			total += len(child.Str) / encryptedBytesPerToken
		case isForProvider(name), name == "data" && child.Type == gjson.String:
		case slices.Contains(known.structured, name):
			total += dataTokens(child)
		default:
			total += blockTokens(child, depth+1)
		}
		return true
	})
	return total
}

// isForProvider tells the members that the model is not sent. The name is in lower case, without underscores.
func isForProvider(name string) bool {
	return slices.Contains(known.unread, name) ||
		strings.HasSuffix(name, "id") || strings.HasSuffix(name, "signature") || strings.HasPrefix(name, "encrypted")
}

// dataTokens counts a string as it is, and any other value as compact JSON.
func dataTokens(value gjson.Result) int {
	if value.Type == gjson.String {
		return tokens.Count(value.Str)
	}
	return tokens.Count(value.Get("@ugly").Raw)
}

// blockLayout is the compaction.Layout of the blocks that the formats declare.
type blockLayout struct {
	// InResult is set for the blocks of a result, where an unknown one is sent as JSON.
	InResult bool
	// KeepsTextsApart is set for a result whose text blocks must not be joined.
	KeepsTextsApart bool
}

func (l blockLayout) Block(value gjson.Result) ([]gjson.Result, bool) {
	if text, ok := textOf(value); ok && l.KeepsTextsApart {
		return []gjson.Result{text}, true
	}
	blockType := typeOf(value)
	for _, kind := range known.sources {
		if kind.block.matches(blockType, value) {
			return textsIn(valueAt(value, kind.text)), true
		}
	}
	return nil, blockType != "" || isAttachment(value)
}

func (blockLayout) Attachment(block gjson.Result) (compaction.Attachment, bool) {
	kind, ok := attachmentKindOf(block)
	if !ok {
		return compaction.Attachment{}, false
	}
	attachment, encoded := kind.describe(block)
	if data, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(data) > 0 {
		attachment.Data = data
	}
	for _, text := range textsIn(valueAt(block, kind.text)) {
		attachment.MediaType = cmp.Or(attachment.MediaType, "text/plain")
		attachment.Data = append(attachment.Data, rawjson.Text(text)...)
	}
	return attachment, true
}

func (l blockLayout) Tokens(block gjson.Result) int {
	if _, ok := textOf(block); l.InResult && !ok && !isKnownBlock(block) {
		return dataTokens(block)
	}
	return blockTokens(block, 0)
}

// textsIn returns a string itself, or the texts of a list of blocks.
func textsIn(value gjson.Result) []gjson.Result {
	if value.Type == gjson.String {
		return []gjson.Result{value}
	}
	var texts []gjson.Result
	for _, block := range rawjson.Elements(value) {
		if text, ok := textOf(block); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// dataLayout is for a result that is JSON of the tool's own, even if it has members named type.
type dataLayout struct {
	// IsCommand is set for the output of a command, which keeps its shape when it is cut.
	IsCommand bool
}

func (l dataLayout) Block(value gjson.Result) ([]gjson.Result, bool) {
	if l.IsCommand {
		return commandTexts(value, 0), true
	}
	return nil, false
}

func (dataLayout) Tokens(block gjson.Result) int { return dataTokens(block) }

func (dataLayout) Attachment(gjson.Result) (compaction.Attachment, bool) {
	return compaction.Attachment{}, false
}
