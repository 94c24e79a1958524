package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// A transcript is all that happened in a session, one part to a message.
type transcript struct {
	format   string
	messages []*compaction.Message
	requests []window.Request // if it has its bills
}

// readCorpus reads each .json and .jsonl file under dir, also if it is gzipped.
func readCorpus(dir string) ([]transcript, error) {
	var corpus []transcript
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(strings.TrimSuffix(path, ".gz")); err != nil || ext != ".json" && ext != ".jsonl" {
			return err
		}
		t, err := readTranscript(path)
		if err != nil {
			return err
		}
		corpus = append(corpus, t)
		return nil
	})
	return corpus, err
}

func readTranscript(path string) (transcript, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return transcript{}, err
	}
	session, err := adapters.Read(data, path, "")
	if err != nil {
		return transcript{}, fmt.Errorf("%s: %w", path, err)
	}
	t := transcript{format: session.Format, requests: host.Requests(session)}
	for _, m := range session.History() {
		for _, part := range m.Parts {
			if part.Type != compaction.TypeOpaque {
				t.messages = append(t.messages, &compaction.Message{Role: m.Role, Parts: []*compaction.Part{part}})
			}
		}
	}
	return t, nil
}
