package compaction

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	// attachmentTokens is the flat allowance for an image or a document that is not text. What
	// a provider charges depends on its pixels, and not at all on its base64.
	attachmentTokens = 1500
	// encryptedBytesPerToken estimates text that only the provider can read: four characters
	// to a token, in base64, with some overhead.
	encryptedBytesPerToken = 6
	// maxDepth is how far a value is taken apart. gjson scans it again at each level.
	maxDepth = 8
)

// blockTokens counts what the model reads of a block that is no text, call or result of ours:
// thinking, a server tool's call or result, a document, a list of tools.
func blockTokens(value gjson.Result, depth int) int {
	switch {
	case value.Type == gjson.String:
		return tokens.Count(value.Str)
	case value.Type != gjson.JSON:
		return 0
	case depth >= maxDepth:
		return tokens.Count(value.Raw)
	case isAttachment(value):
		return attachmentSize(value, depth)
	}
	kind, total := value.Get("type").Str, 0
	value.ForEach(func(key, child gjson.Result) bool {
		switch name := strings.ToLower(strings.ReplaceAll(key.Str, "_", "")); {
		case name == "encryptedcontent" && !strings.Contains(kind, "reasoning"):
			total += len(child.Str) / encryptedBytesPerToken
		case isBookkeeping(name), name == "data" && child.Type == gjson.String:
		case isData(name):
			total += tokens.Count(valueText(json.RawMessage(child.Raw)))
		default:
			total += blockTokens(child, depth+1)
		}
		return true
	})
	return total
}

// isBookkeeping tells the members that are for the provider alone. The name is in lower case, without underscores.
func isBookkeeping(name string) bool {
	switch name {
	case "type", "role", "status", "format", "cachecontrol", "cachepoint", "metadata", "providermetadata", "provideroptions", "redactedcontent":
		return true
	}
	return strings.HasSuffix(name, "id") || strings.HasSuffix(name, "signature") || strings.HasPrefix(name, "encrypted")
}

// isData tells the members that the model reads as JSON, names and all.
func isData(name string) bool {
	switch name {
	case "input", "arguments", "args", "tools", "parameters", "inputschema", "json":
		return true
	}
	return false
}

func isAttachment(block gjson.Result) bool {
	if !block.IsObject() {
		return false
	}
	switch kind := block.Get("type").Str; kind {
	case "document", "file", "input_file", "media", "file-data", "file-url":
		return true
	case "": // Gemini and Bedrock name the kind of a block by its only member
		return rawjson.First(block, "inlineData", "inline_data", "fileData", "file_data", "image", "document", "video").IsObject()
	default:
		return strings.Contains(kind, "image") || strings.Contains(kind, "screenshot") || strings.Contains(kind, "audio")
	}
}

// attachmentSize counts the text of an attachment that is text, and gives any other the flat allowance.
func attachmentSize(block gjson.Result, depth int) int {
	if block.Get("source.type").Str == "text" {
		return tokens.Count(block.Get("source.data").Str)
	}
	if content := rawjson.First(block, "source.content", "document.source.text", "document.source.content"); content.Exists() {
		return blockTokens(content, depth+1)
	}
	media := rawjson.First(block, "source.media_type", "mediaType", "inlineData.mimeType", "inline_data.mime_type", "document.format").Str
	data := rawjson.First(block, "source.data", "data", "file_data", "file.file_data", "url", "inlineData.data", "inline_data.data", "document.source.bytes").Str
	if rest, isURL := strings.CutPrefix(data, "data:"); isURL {
		media, data, _ = strings.Cut(rest, ";base64,")
	}
	if isTextMedia(media) {
		if text, err := base64.StdEncoding.DecodeString(data); err == nil && len(text) > 0 {
			return tokens.Count(string(text))
		}
	}
	return attachmentTokens
}

func isTextMedia(media string) bool {
	switch media {
	case "txt", "md", "csv", "html", "application/json": // the first four are Bedrock's
		return true
	}
	return strings.HasPrefix(media, "text/")
}
