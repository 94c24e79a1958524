package window

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

func message(role compaction.Role, part *compaction.Part) *compaction.Message {
	return &compaction.Message{Role: role, Parts: []*compaction.Part{part}}
}

// readStep reads a file of about 1,500 tokens.
func readStep(n int) (call, result *compaction.Message) {
	var file strings.Builder
	for i := range 60 {
		fmt.Fprintf(&file, "func handleCase%dOf%d(w io.Writer) error {\n\treturn write(w, %d)\n}\n\n", i, n, i*n)
	}
	id := fmt.Sprint("call", n)
	input := json.RawMessage(fmt.Sprintf(`{"file_path":"/src/file%d.go"}`, n))
	return message(compaction.RoleAssistant, compaction.ToolCall(id, "Read", input)), message(compaction.RoleTool, compaction.ToolResult(id, file.String()))
}

// conversation has about so many tokens of the assistant's words, and 120,000 of work.
func conversation(w Window, words int) Conversation {
	messages := []*compaction.Message{
		message(compaction.RoleUser, compaction.Text("Never touch the schema.")),
		message(compaction.RoleAssistant, compaction.Text(strings.Repeat("word ", words))),
	}
	for n := range 80 {
		call, result := readStep(n)
		messages = append(messages, call, result)
	}
	return Conversation{Messages: messages, Window: w, Leaving: func() []*compaction.Message { return messages }}
}

func shrink(t *testing.T, c Conversation) (Billed, error) {
	t.Helper()
	_, left, err := c.Shrink(t.Context(), compaction.DefaultOptions(local.Scorer{}))
	return left, err
}

func TestUnseenThinkingIsNotChargedToWhatStays(t *testing.T) {
	// A session of 500,000 billed tokens, of which we see 130,000, resumed with a threshold of 167,000.
	w := Window{Size: 167_000, Fixed: 35_000, Rate: opus.RateFor(500_000, 130_000)}
	left, err := shrink(t, conversation(w, 25_000))
	if err != nil || left > w.Size*3/4 || left < w.Filled(25_000+4000) {
		t.Errorf("%d would stay, %v", left, err)
	}
}

func TestWhatStaysDoesNotGrowWithTheWindow(t *testing.T) {
	small, err1 := shrink(t, conversation(Window{Size: 200_000, Fixed: 30_000, Rate: opus.Rate}, 5000))
	large, err2 := shrink(t, conversation(Window{Size: 967_000, Fixed: 30_000, Rate: opus.Rate}, 5000))
	if err := errors.Join(err1, err2); err != nil || small != large || large > 90_000 {
		t.Errorf("%d stay in the small window and %d in the large, %v", small, large, err)
	}
}

func TestEveryWindowIsLeftRoomOrRefused(t *testing.T) {
	refused := 0
	for size := Billed(20_000); size <= 200_000; size += 20_000 {
		left, err := shrink(t, conversation(Window{Size: size, Fixed: 10_000, Rate: opus.Rate}, 15_000))
		switch {
		case errors.Is(err, ErrNoRoom) && size < 100_000:
			refused++
		case err != nil || left > size*3/4:
			t.Errorf("in a window of %d, %d would stay, %v", size, left, err)
		}
	}
	if refused == 0 {
		t.Error("words of 28,000 billed tokens fit into a window of 20,000")
	}
}

func TestAHandoverHasRoomHoweverFullTheWindowIs(t *testing.T) {
	c := conversation(Window{Size: 120_000, Fixed: 400_000, Rate: opus.Rate}, 90_000)
	h := c.HandOver(t.Context(), compaction.DefaultOptions(local.Scorer{}))
	_, newest := readStep(79)
	if !strings.Contains(h.Text, "Never touch the schema.") || !strings.Contains(h.Text, newest.Parts[0].OutputText()) {
		t.Errorf("the user's words or the newest result are missing from %d tokens", h.Tokens)
	}
	if c.Window.Rate.Of(h.Tokens) > c.Window.Size/4 {
		t.Errorf("the hand-over has %d tokens", h.Tokens)
	}
}

func TestMoreStaysWhereMoreWasEdited(t *testing.T) {
	leftAfter := func(edits int) Billed {
		c := conversation(Window{Size: 967_000, Fixed: 30_000, Rate: opus.Rate}, 5000)
		for n := range edits {
			id := fmt.Sprint("edit", n)
			input := json.RawMessage(fmt.Sprintf(`{"file_path":"/src/file%d.go","old_string":"a","new_string":"b"}`, n%80))
			c.Messages = append(c.Messages,
				message(compaction.RoleAssistant, compaction.ToolCall(id, "Edit", input)), message(compaction.RoleTool, compaction.ToolResult(id, "Done.")))
		}
		left, err := shrink(t, c)
		if err != nil {
			t.Fatal(err)
		}
		return left
	}
	few, many, most := leftAfter(5), leftAfter(60), leftAfter(1000)
	if many < few+15_000 || most <= many || most > 115_000 {
		t.Errorf("after 5, 60 and 1,000 edits, %d, %d and %d stay", few, many, most)
	}
}
