// Package count counts the files that a user names, and finds tiktoken's cache.
package count

import (
	"fmt"
	"io"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const maxSize = 128 * files.MiB

// File counts the text at a path, or on stdin if that is "-". A skill is read as it is for its stamp.
func File(path string, stdin io.Reader, count func(string) (int, error)) (n int, err error) {
	var data []byte
	var text string
	if path == "-" {
		path = "standard input"
		data, err = files.ReadAll(stdin, maxSize)
	} else {
		data, err = files.Read(path, maxSize)
	}
	if err == nil {
		text, err = countedText(path, data)
	}
	if err == nil {
		n, err = count(text)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", show.OneLine(path), files.Cause(err))
	}
	return n, nil
}

func countedText(path string, data []byte) (string, error) {
	if files.KindOf(path) == files.Skill {
		s, err := skill.Parse(string(data))
		if err != nil {
			return "", err
		}
		return s.Counted(), nil
	}
	text, err := files.DecodeStrictly(data)
	return string(text), err
}
