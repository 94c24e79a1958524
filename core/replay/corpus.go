package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

const maxCorpusSize = 16 * files.MiB

// corpusPlaces are where a corpus is looked for under the root. The second is Apache Magpie's.
var corpusPlaces = []string{"replay.json", "tools/skill-token-count/benchmarks/replay-v1.json"}

type corpus struct {
	Common json.RawMessage `json:"common"` // captured context, which every case gets
	Cases  []corpusCase    `json:"cases"`

	path, hash string
}

type corpusCase struct {
	ID       string `json:"id"`
	Mode     string `json:"mode"`
	Skill    string `json:"skill"`    // a folder under skills/, or the end of the path of a configured one
	Workload string `json:"workload"` // a label for the report
	Input    string `json:"input"`
}

func findCorpus(root string) (string, error) {
	for _, place := range corpusPlaces {
		path := filepath.Join(root, place)
		if files.Exists(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("no corpus: %s has no %s; name one with --corpus", root, strings.Join(corpusPlaces, " and no "))
}

func readCorpus(path string) (*corpus, error) {
	c := &corpus{path: path}
	saved, err := readJSON(path, maxCorpusSize, c)
	if err == nil {
		err = c.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("corpus %s: %w", path, err)
	}
	c.hash = hash(saved)
	return c, nil
}

func (c *corpus) validate() error {
	if len(c.Cases) == 0 {
		return errors.New(`it has no "cases"`)
	}
	if len(c.Cases) > maxCalls {
		return errTooManyCalls()
	}
	seen := map[string]bool{}
	for i, each := range c.Cases {
		// The mode may be absent, for a skill that declares none.
		key := firstBlank(field{"id", each.ID}, field{"skill", each.Skill}, field{"workload", each.Workload}, field{"input", each.Input})
		if key != "" {
			return fmt.Errorf("case %d has no %q", i+1, key)
		}
		if seen[each.ID] {
			return fmt.Errorf("case %d has the duplicate id %q", i+1, each.ID)
		}
		seen[each.ID] = true
	}
	return nil
}

type field struct{ key, value string }

// firstBlank returns the key of the first field that has no text, or "".
func firstBlank(fields ...field) string {
	for _, f := range fields {
		if strings.TrimSpace(f.value) == "" {
			return f.key
		}
	}
	return ""
}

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
