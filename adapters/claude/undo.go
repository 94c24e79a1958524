package claude

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// Claude Code's /rewind restores code from restore points, which its log files under the id of each prompt.
// A compaction writes the prompts that stay once more, under new ids, and so cuts them off from their points.
// All that came before is still in the log, and the backups are still on disk. That allows two remedies:
// mendRestore files each point under the new id too, and Undo makes a session of the log's uncut part.

const (
	maxLogSize = 2048 * files.MiB
	// maxRestorePoints is how many Claude Code keeps.
	maxRestorePoints = 100
	// undoneVersion is the version in the UUID of a session that Undo has made. Claude Code's own have a 4.
	undoneVersion = 8
)

// A sessionLog is the records of one session, oldest first.
type sessionLog []gjson.Result

func readLog(path string) (log sessionLog, isWhole bool, err error) {
	data, err := files.Read(path, maxLogSize)
	if err != nil {
		return nil, false, err
	}
	if _, err = rawjson.Lines(data, func(record *rawjson.Record) { log = append(log, record.Result) }); err != nil {
		return nil, false, fmt.Errorf("%s: %w", path, err)
	}
	return log, bytes.HasSuffix(data, []byte("\n")), nil
}

// lastCompaction returns the index of the record that begins the newest compaction, or -1.
func (log sessionLog) lastCompaction() int {
	for i, record := range slices.Backward(log) {
		if rawjson.String(record, "subtype") == "compact_boundary" {
			return i
		}
	}
	return -1
}

// folder returns where the session was started. Later records have the folder that the agent's shell has moved to.
func (log sessionLog) folder() string {
	for _, record := range log {
		if folder := rawjson.String(record, "cwd"); folder != "" {
			return folder
		}
	}
	return ""
}

// A restorePoint has the backup of each tracked file, by its path, as it was before a prompt.
type restorePoint struct {
	Prompt  string         `json:"messageId"`
	Backups map[string]any `json:"trackedFileBackups"`
	Time    string         `json:"timestamp"`
}

// restorePoints are in the order of their prompts.
type restorePoints []*restorePoint

func (points restorePoints) of(prompt string) *restorePoint {
	for _, point := range slices.Backward(points) {
		if point.Prompt == prompt {
			return point
		}
	}
	return nil
}

// restorePoints adds up the log's records: a point is written at its prompt, and again with each file that is first edited after it.
func (log sessionLog) restorePoints() restorePoints {
	var points restorePoints
	for _, record := range log {
		switch rawjson.String(record, "type") {
		case "file-history-snapshot":
			snapshot := record.Get("snapshot")
			point := points.of(snapshot.Get("messageId").Str)
			if point == nil {
				point = &restorePoint{Prompt: snapshot.Get("messageId").Str, Time: snapshot.Get("timestamp").Str, Backups: map[string]any{}}
				points = append(points, point)
			}
			for path, backup := range snapshot.Get("trackedFileBackups").ForEach {
				point.Backups[path.Str] = backup.Value()
			}
		case "file-history-delta":
			if point := points.of(record.Get("snapshotMessageId").Str); point != nil {
				point.Backups[record.Get("trackingPath").Str] = record.Get("backup").Value()
			}
		}
	}
	return points
}

// forCopies returns the points that the log's copied prompts lack, or have only in part.
func (points restorePoints) forCopies(log sessionLog) restorePoints {
	var added restorePoints
	for _, record := range log[log.lastCompaction()+1:] {
		original := points.of(rawjson.String(record, "copyOf"))
		if original == nil {
			continue
		}
		point := restorePoint{Prompt: rawjson.String(record, "uuid"), Backups: maps.Clone(original.Backups), Time: original.Time}
		// After a resume, Claude Code adds to the point of an earlier copy.
		for _, other := range points {
			if other.Time == original.Time {
				maps.Copy(point.Backups, other.Backups)
			}
		}
		added = append(added, &point)
	}
	added = added[max(len(added)-maxRestorePoints, 0):]
	return slices.DeleteFunc(added, func(point *restorePoint) bool {
		filed := points.of(point.Prompt)
		return filed != nil && len(filed.Backups) == len(point.Backups)
	})
}

// write adds the points to a log, as Claude Code spells them.
func (points restorePoints) write(log *bytes.Buffer) error {
	for _, point := range points {
		record := struct {
			Type     string        `json:"type"`
			Prompt   string        `json:"messageId"`
			Point    *restorePoint `json:"snapshot"`
			IsUpdate bool          `json:"isSnapshotUpdate"`
		}{Type: "file-history-snapshot", Prompt: point.Prompt, Point: point}
		if err := rawjson.WriteLine(log, record, json.Deterministic(true)); err != nil {
			return err
		}
	}
	return nil
}

// mendRestore appends to a log the restore points of its copied prompts. Claude Code reads them when it resumes.
func mendRestore(path string) error {
	log, isWhole, err := readLog(path)
	if err != nil || !isWhole {
		return err // Claude Code is in the middle of a record, and the plugin asks again
	}
	var records bytes.Buffer
	if err := log.restorePoints().forCopies(log).write(&records); err != nil || records.Len() == 0 {
		return err
	}
	return appendWhole(path, records.Bytes())
}

// appendWhole adds records as Claude Code does, by one write in append mode, so that neither can land inside the other's.
// What a full disk leaves of them is taken off again, since Claude Code's next record would join that line and be lost.
func appendWhole(path string, records []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	written, err := file.Write(records)
	if err == nil || written == 0 {
		return err
	}
	end, seekErr := file.Seek(0, io.SeekCurrent)
	if seekErr != nil {
		return err
	}
	return errors.Join(err, os.Truncate(path, end-int64(written)))
}

// An Undone is a new session that Undo has made.
type Undone struct {
	From, Session string
	Folder        string    // where the session was started
	Compacted     time.Time // when the compaction was that it lacks
}

// Undo makes a new session, as one was before its newest compaction. With no id, that is the project's newest session.
func Undo(t install.Target, id string) (Undone, error) {
	path, err := findLog(t, id)
	if err != nil {
		return Undone{}, err
	}
	log, _, err := readLog(path)
	if err != nil {
		return Undone{}, err
	}
	from := strings.TrimSuffix(filepath.Base(path), ".jsonl")
	end := log.lastCompaction()
	if end < 0 {
		return Undone{}, fmt.Errorf("session %s has not been compacted, so there is nothing to undo; to undo another, give its id", from)
	}
	newID := uuid.New()
	newID[6] = newID[6]&0x0f | undoneVersion<<4
	u := Undone{From: from, Session: newID.String(), Folder: log.folder(), Compacted: log[end].Get("timestamp").Time()}

	var uncut bytes.Buffer
	for _, record := range log[:end] {
		switch {
		case rawjson.String(record, "type") == "queue-operation": // a waiting /compact would run again
		case rawjson.Has(record, "sessionId"):
			fmt.Fprintln(&uncut, rawjson.Set(record, "sessionId", rawjson.Quote(u.Session)))
		default:
			fmt.Fprintln(&uncut, record.Raw)
		}
	}
	if err := log.pointsBefore(end).write(&uncut); err != nil {
		return Undone{}, err
	}
	// The backups, the list of tasks, and the sub-agents' logs and long outputs. The log comes last, so no session is left half made.
	user := claudeFolder(t, "")
	for _, folder := range []string{filepath.Join(user, "file-history"), filepath.Join(user, "tasks"), filepath.Dir(path)} {
		if err := copyFolder(filepath.Join(folder, from), filepath.Join(folder, u.Session)); err != nil {
			return Undone{}, err
		}
	}
	return u, files.Replace(filepath.Join(filepath.Dir(path), u.Session+".jsonl"), uncut.Bytes(), 0o600)
}

// pointsBefore returns the restore points to add to the records before end, so that they can restore all the code.
func (log sessionLog) pointsBefore(end int) restorePoints {
	points := log[:end].restorePoints()
	if len(points) == 0 {
		return nil
	}
	// A file that was first edited later is in no earlier point. Its first backup is how it was all along.
	last := slices.MaxFunc(points, func(a, b *restorePoint) int { return strings.Compare(a.Time, b.Time) })
	for _, later := range log.restorePoints() {
		for path, backup := range later.Backups {
			if _, isTracked := last.Backups[path]; !isTracked && later.Time >= last.Time {
				last.Backups[path] = backup
			}
		}
	}
	return append(points.forCopies(log[:end]), last)
}

// findLog returns the log of a session, or with no id the project's newest.
func findLog(t install.Target, id string) (string, error) {
	root := filepath.Join(claudeFolder(t, ""), "projects")
	var patterns []string
	if id == "" {
		for _, folder := range install.ProjectFolders(t.Project) {
			patterns = append(patterns, slug(folder)+"/*.jsonl")
		}
	} else if parsed, err := uuid.Parse(id); err == nil {
		patterns = []string{"*/" + parsed.String() + ".jsonl"}
	} else {
		return "", fmt.Errorf("%q is not a session's id; /status in Claude Code shows it", id)
	}

	newest, changed := "", time.Time{}
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(root), pattern) // the pattern is valid
		for _, name := range names {
			path := filepath.Join(root, name)
			if info, err := os.Stat(path); err == nil && info.ModTime().After(changed) {
				newest, changed = path, info.ModTime()
			}
		}
	}
	switch {
	case newest != "":
		return newest, nil
	case id != "":
		return "", fmt.Errorf("there is no session %s in %s", id, root)
	default:
		return "", fmt.Errorf("there is no session of Claude Code for %s; run this in the session's folder, or give its id", t.Project)
	}
}

// copyFolder copies the plain files of a folder, if there is one. They keep their modes, which a restore gives to the
// user's files, and their times, since a restore passes over a file that is older than its backup.
func copyFolder(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(path, from)
		if entry.IsDir() {
			return os.Mkdir(target, 0o700)
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(target, data, 0o600); err != nil {
			return err
		}
		return errors.Join(os.Chmod(target, info.Mode().Perm()), os.Chtimes(target, time.Time{}, info.ModTime()))
	})
}

// timing keeps the plugin from cutting again what the user has just asked to have back.
func timing(r *host.Run) (threshold window.Billed, off string) {
	if id, err := uuid.Parse(r.Event.Get("sessionId").Str); err == nil && id.Version() == undoneVersion {
		return 0, "tokenstamp undo has made this session"
	}
	return 0, ""
}
