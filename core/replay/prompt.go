package replay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// preamble opens every prompt. Changing a word of the prompt changes its hash,
// and a run that was begun with the old words can then no longer be resumed.
const preamble = `This is a rehearsal of one skill on a made-up task. Follow the skill below as you
would in real use, and write out in full whatever it would hand to the user.

You have no tools here. What a tool would have shown you is written in the context
and in the task: take it as given. Where the skill would ask for approval or act on
the outside world, stop and show what you propose. Never say that you ran, sent or
saved anything. If a fact that you need is missing, name it instead of guessing.
`

// A scenario is a case with all that its prompt is made of.
type scenario struct {
	corpusCase
	sources *sources
	context string
}

func (s *scenario) prompt() string {
	var out strings.Builder
	out.WriteString(preamble)
	section := func(title, text string) {
		fmt.Fprintf(&out, "\n===== %s =====\n%s", title, text)
		if !strings.HasSuffix(text, "\n") {
			out.WriteByte('\n')
		}
	}
	for _, file := range s.sources.files {
		section("File "+file.path, file.text)
	}
	if s.context != "" {
		section("Context", s.context)
	}
	section("Task", s.Input)
	return out.String()
}

func (s *scenario) promptHash() string {
	return hash([]byte(s.prompt()))
}

// context lays out the common context in one way, however the file was indented.
func (c *corpus) context() string {
	var out bytes.Buffer
	if json.Indent(&out, c.Common, "", "  ") != nil {
		return "" // there is none
	}
	return out.String()
}
