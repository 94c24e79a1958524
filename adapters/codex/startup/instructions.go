package startup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

var instructionNames = []string{"AGENTS.override.md", "AGENTS.md"}

func (s *session) loadInstructions() {
	for _, name := range instructionNames {
		if s.addUserFile(name) {
			break
		}
	}
	s.loadProjectFiles()
	if s.config.Features.Memories {
		s.addUserFile("memories/memory_summary.md")
	}
}

// addUserFile reports whether a file of the user's own has any text. Those have no cap.
func (s *session) addUserFile(name string) bool {
	doc := s.Read(loading.Join(s.user, name))
	if doc == nil || strings.TrimSpace(doc.Text) == "" {
		return false
	}
	s.Add(doc.Item(loading.Instructions, s.Short(doc.Path)).Whole(strings.TrimSpace(doc.Text)))
	return true
}

// loadProjectFiles spends one allowance from the root down, so it is the nearest file that is cut.
func (s *session) loadProjectFiles() {
	docs := s.findProjectFiles()
	needed := 0
	for _, doc := range docs {
		needed += len(doc.Text)
	}
	room := max(s.config.MaxDocBytes, 0)
	tooLong := loading.Cause{
		Reason: fmt.Sprintf("the project's instructions have %s bytes and Codex reads %s", show.Comma(needed), show.Comma(room)),
		Remedy: fmt.Sprintf("cut %s bytes, or set project_doc_max_bytes to %d in config.toml", show.Comma(needed-room), needed),
	}
	for _, doc := range docs {
		item := doc.Item(loading.Instructions, s.Short(doc.Path))
		switch {
		case s.trust == "untrusted":
			s.Add(item.Omit(loading.Intended("the project is marked as untrusted")))
		case len(doc.Text) <= room:
			s.Add(item.Whole(doc.Text))
		case room == 0:
			item.StopsAtLine = 1
			s.Add(item.Omit(tooLong))
		default:
			item.StopsAtLine = 1 + strings.Count(doc.Text[:room], "\n")
			s.Add(item.Cut(loading.Shortened, strings.ToValidUTF8(doc.Text[:room], "\uFFFD"), tooLong))
		}
		room = max(room-len(doc.Text), 0)
	}
}

// findProjectFiles takes the first file that exists in each folder, even if it is empty and so hides the next.
func (s *session) findProjectFiles() []*loading.Document {
	var docs []*loading.Document
	for _, folder := range s.folders {
		var first *loading.Document
		for _, name := range slices.Concat(instructionNames, s.config.Fallbacks) {
			switch doc := s.Read(loading.Join(folder, name)); {
			case doc == nil:
			case first == nil:
				first = doc
			case doc.File != first.File:
				s.Add(doc.Item(loading.Instructions, s.Short(doc.Path)).Omit(loading.Intended(s.Short(first.Path) + " takes its place")))
			}
		}
		if first != nil && strings.TrimSpace(first.Text) != "" {
			docs = append(docs, first)
		}
	}
	return docs
}
