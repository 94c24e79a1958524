package compaction

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// An Attachment is an image or a file that leaves the context. It is stored
// like any text, and recall gives it back as an image or a file.
type Attachment struct {
	Name      string `json:"name"` // may be empty
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// An attachment is stored as a data URL. Our own parameter tells it from a data URL that a tool printed:
//
//	data:image/png;tokenstamp-name=shot.png;base64,iVBORw0K...
const (
	attachmentScheme = "data:"
	attachmentName   = ";tokenstamp-name="
	attachmentData   = ";base64,"
)

// Original returns what to put in an Archive.
func (a Attachment) Original() Original {
	text := attachmentScheme + a.bareType() + attachmentName + url.QueryEscape(a.Name) +
		attachmentData + base64.StdEncoding.EncodeToString(a.Data)
	return Original{ID: RecallID(text), Text: text, Label: redact.Line(a.String()), Role: RoleAttachment}
}

// Mark returns the line that stands for the attachment, such as
// [image shot.png (image/png, 12 KB): tokenstamp recall ID]. With a nil archive it says "not stored".
// The caller stores Original.
func (a Attachment) Mark(archive Archive) string {
	if archive == nil {
		return a.markWith(notStored)
	}
	return a.markWith(RecallCommand + a.Original().ID)
}

func (a Attachment) markWith(where string) string { return "[" + a.String() + ": " + where + "]" }

// IsImage reports whether a model can be shown the attachment as a picture. Every provider takes these four types.
func (a Attachment) IsImage() bool {
	switch a.bareType() {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return true
	}
	return false
}

// IsText reports whether the attachment can be read as it is, whatever its type says.
func (a Attachment) IsText() bool {
	return !a.IsImage() && a.bareType() != "application/pdf" && utf8.Valid(a.Data) && !bytes.Contains(a.Data, []byte{0})
}

// String names the attachment on one line.
func (a Attachment) String() string {
	const longestName = 120
	what := "file"
	if a.IsImage() {
		what = "image"
	}
	name := strings.Join(strings.FieldsFunc(a.Name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if name != "" {
		what += " " + redact.Clip(name, longestName)
	}
	return fmt.Sprintf("%s (%s, %d KB)", what, a.bareType(), (len(a.Data)+999)/1000)
}

// bareType returns the media type without its parameters.
func (a Attachment) bareType() string {
	bare, _, _ := strings.Cut(a.MediaType, ";")
	bare = strings.ToLower(strings.TrimSpace(bare))
	if strings.ContainsFunc(bare, func(r rune) bool { return r <= ' ' || r > '~' }) {
		bare = ""
	}
	return cmp.Or(bare, "application/octet-stream")
}

// ParseAttachment returns the attachment that a stored text holds, if it is one.
func ParseAttachment(text string) (Attachment, bool) {
	rest, isURL := strings.CutPrefix(text, attachmentScheme)
	if !isURL {
		return Attachment{}, false
	}
	head, encoded, hasData := strings.Cut(rest, attachmentData)
	mediaType, escapedName, isOurs := strings.Cut(head, attachmentName)
	if !hasData || !isOurs {
		return Attachment{}, false
	}
	name, nameErr := url.QueryUnescape(escapedName)
	data, dataErr := base64.StdEncoding.DecodeString(encoded)
	return Attachment{Name: name, MediaType: mediaType, Data: data}, nameErr == nil && dataErr == nil
}

// RoleAttachment is the role of an Original that holds an attachment. No message has it.
const RoleAttachment Role = "attachment"

// NameAttachments returns messages with a mark in place of each image and file, and what the caller
// has to store for those marks. With a nil archive they say "not stored". It does not change messages.
func NameAttachments(messages []*Message, archive Archive) ([]*Message, []Original) {
	messages = slices.Clone(messages)
	var originals []Original
	inputs := map[string][]byte{} // by the id of their call
	for at, m := range messages {
		for i, part := range m.Parts {
			if part.Type == TypeToolCall {
				inputs[part.ID] = part.Input
			}
			named, stored := part.withAttachmentsNamed(inputs[part.CallID], archive)
			if named == part {
				continue
			}
			originals = append(originals, stored...)
			if messages[at] == m {
				messages[at] = &Message{ID: m.ID, Role: m.Role, Parts: slices.Clone(m.Parts)}
			}
			messages[at].Parts[i] = named
		}
	}
	return messages, originals
}

// withAttachmentsNamed returns the part itself if it has none. For a result, input is that of its call, whose path may name an image.
func (p *Part) withAttachmentsNamed(input []byte, archive Archive) (*Part, []Original) {
	var marks []string
	var originals []Original
	for _, a := range p.Attachments() {
		if file := activity.Path(input); a.Name == "" && file != "" && p.Type == TypeToolResult {
			a.Name = path.Base(activity.CleanPath(file))
		}
		if archive == nil || a.Data == nil { // without data, the host has only an address of it
			marks = append(marks, a.Mark(nil))
			continue
		}
		original := a.Original()
		marks = append(marks, a.markWith(RecallCommand+original.ID))
		originals = append(originals, original)
	}
	switch text := strings.Join(marks, "\n"); {
	case text == "":
		return p, nil
	case p.Type == TypeToolResult:
		named := ToolResult(p.CallID, strings.TrimPrefix(p.OutputText()+"\n"+text, "\n"))
		named.IsError = p.IsError
		return named, originals
	default:
		return Text(text), originals
	}
}
