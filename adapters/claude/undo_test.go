package claude

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

const sessionID = "11111111-2222-4333-8444-555555555555"

// compactedLog has two prompts and a compaction. The second prompt's turn edits b.txt only after that.
const compactedLog = `{"type":"file-history-snapshot","snapshot":{"messageId":"p1","trackedFileBackups":{},"timestamp":"1"}}
{"type":"user","uuid":"p1","cwd":"/shop","sessionId":"` + sessionID + `"}
{"type":"file-history-delta","snapshotMessageId":"p1","trackingPath":"a.txt","backup":{"backupFileName":"a@v1"}}
{"type":"file-history-snapshot","snapshot":{"messageId":"p2","trackedFileBackups":{"a.txt":{"backupFileName":"a@v2"}},"timestamp":"2"}}
{"type":"user","uuid":"p2","sessionId":"` + sessionID + `"}
{"type":"queue-operation","content":"/compact"}
{"type":"system","subtype":"compact_boundary","cwd":"/shop/src"}
{"type":"user","uuid":"c1","copyOf":"p1"}
{"type":"user","uuid":"c2","copyOf":"p2"}
{"type":"file-history-delta","snapshotMessageId":"p2","trackingPath":"b.txt","backup":{"backupFileName":"b@v1"}}
`

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// backupsAt returns the names of the backups in the last restore point that a log has for a prompt.
func backupsAt(log, prompt string) string {
	names := ""
	for line := range strings.Lines(log) {
		if point := gjson.Get(line, "snapshot"); point.Get("messageId").Str == prompt {
			names = point.Get("trackedFileBackups|@values|#.backupFileName").Raw
		}
	}
	return names
}

func TestCopiedPromptsGetTheirRestorePoints(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	mend := func(log string) string {
		writeFile(t, path, log)
		hooktest.Answer(t, Host(), map[string]any{"mendRestore": path}, t.TempDir())
		return readText(t, path)
	}
	mended := mend(compactedLog)
	if !strings.HasPrefix(mended, compactedLog) || backupsAt(mended, "c1") != `["a@v1"]` || backupsAt(mended, "c2") != `["a@v2","b@v1"]` {
		t.Errorf("the log is now:\n%s", mended)
	}
	for _, log := range []string{mended, compactedLog + `{"type":"assis`} {
		if after := mend(log); after != log {
			t.Errorf("a log that is mended, or being written, has got %s", after[len(log):])
		}
	}
}

func TestUndo(t *testing.T) {
	_, target := claudeIn(t, t.TempDir())
	user := claudeFolder(target, "")
	logs := filepath.Join(user, "projects", slug(target.Project))
	writeFile(t, filepath.Join(logs, sessionID+".jsonl"), compactedLog)
	backup := filepath.Join(user, "file-history", sessionID, "a@v1")
	writeFile(t, backup, "a script")
	if err := os.Chmod(backup, 0o750); err != nil {
		t.Fatal(err)
	}

	u, err := Undo(target, "")
	if err != nil {
		t.Fatal(err)
	}
	if u.Folder != "/shop" {
		t.Errorf("the session is to be resumed in %s", u.Folder)
	}
	log := readText(t, filepath.Join(logs, u.Session+".jsonl"))
	hooktest.Counts(t, log, 0, sessionID, "compact", "copyOf")
	hooktest.Counts(t, log, 2, u.Session)
	if got := backupsAt(log, "p2"); got != `["a@v2","b@v1"]` {
		t.Errorf("the last prompt restores %s", got)
	}
	copied, err := os.Stat(filepath.Join(user, "file-history", u.Session, "a@v1"))
	if err != nil || runtime.GOOS != "windows" && copied.Mode().Perm() != 0o750 {
		t.Errorf("the backup's copy is %v, %v", copied, err)
	}

	for id, isOff := range map[string]bool{sessionID: false, u.Session: true} {
		advice := hooktest.Answer(t, Host(), map[string]any{"advise": map[string]int{"tokens": 1}, "sessionId": id}, t.TempDir())
		if advice.Get("off").Exists() != isOff {
			t.Errorf("session %s is advised %s", id, advice.Raw)
		}
	}
	for id, want := range map[string]string{u.Session: "nothing to undo", "../*": "not a session's id", "9" + sessionID[1:]: "no session"} {
		if _, err := Undo(target, id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("undo %s: %v, want %q", id, err, want)
		}
	}
}
