package usage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A logFile is a file that may hold a session.
type logFile struct {
	path   string
	state  fileState
	format string // or "" to detect it
	// isNamed says that the user named the file itself, and not a folder.
	isNamed bool
}

// A fileState stands for a file's content. It is zero for a pipe, which is never cached.
type fileState struct{ Size, Modified int64 }

// unpackedSize guesses how much text a file holds.
func (f logFile) unpackedSize() int64 {
	const usualCompression = 8
	if ending := filepath.Ext(f.path); ending == ".zst" || ending == ".gz" {
		return usualCompression * f.state.Size
	}
	return f.state.Size
}

// isHarmless reports whether a file that gave no session is not worth a warning. Hosts keep other JSON
// files beside their logs, and Claude Code leaves many logs that have only its own bookkeeping.
func (f logFile) isHarmless(err error) bool {
	if f.isNamed {
		return false
	}
	if !strings.Contains(filepath.Base(f.path), ".jsonl") {
		return errors.Is(err, errNotASession)
	}
	data, err := files.Read(f.path, files.MiB)
	if err != nil || bytes.Contains(data, []byte(`"usage"`)) {
		return false
	}
	for line := range bytes.Lines(data) {
		if len(bytes.TrimSpace(line)) > 0 && !json.Valid(line) {
			return false
		}
	}
	return true
}

// A search collects logs, each once.
type search struct {
	files    []logFile
	seen     map[string]bool
	problems []Problem
}

// findLogs searches the paths or, if there are none, the hosts' own folders.
func findLogs(paths []string, known []host.Host) (*search, error) {
	s := &search{seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, files.Cause(err))
		}
		if info.IsDir() {
			s.walk(path, "", ".jsonl", ".jsonl.zst", ".jsonl.gz", ".json", ".json.gz")
		} else {
			s.add(logFile{path: datadir.RealPath(path), isNamed: true}, info)
		}
	}
	if len(paths) > 0 {
		return s, nil
	}
	target, err := install.NewTarget(false)
	if err != nil {
		return nil, err
	}
	for _, h := range known {
		if h.Logs.Folders == nil {
			continue
		}
		for _, folder := range h.Logs.Folders(target) {
			s.walk(folder, h.Logs.Format, ".jsonl", ".jsonl.zst")
		}
	}
	return s, nil
}

func (s *search) walk(folder, format string, endings ...string) {
	_ = filepath.WalkDir(datadir.RealPath(folder), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && !slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(path, ending) }) {
			return nil
		}
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			s.problems = append(s.problems, Problem{path, files.Cause(err).Error(), true})
		case info.Mode().IsRegular() && info.Size() > 0: // a host leaves an empty log when nothing was said
			s.add(logFile{path: path, format: format}, info)
		}
		return nil
	})
}

func (s *search) add(file logFile, info fs.FileInfo) {
	if info.Mode().IsRegular() {
		file.state = fileState{info.Size(), info.ModTime().UnixNano()}
	}
	if !s.seen[file.path] {
		s.seen[file.path], s.files = true, append(s.files, file)
	}
}
