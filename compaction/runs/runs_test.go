package runs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func add(t *testing.T, dir, session string, day int, limits store.Limits) (path string) {
	t.Helper()
	at := noon.AddDate(0, 0, day)
	must(t, Append(dir, Record{CreatedAt: at, Host: "claude", SessionID: session}, limits))
	return filepath.Join(dir, datadir.HistoryFolder, at.Format(datadir.DayFileLayout))
}

func checkSessions(t *testing.T, dir string, want ...string) {
	t.Helper()
	records, err := Read(dir)
	must(t, err)
	var got []string
	for _, record := range records {
		got = append(got, record.SessionID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got sessions %.20q, want %.20q", got, want)
	}
}

func writeImported(t *testing.T, dir, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(dir, "codex"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "codex", "history.jsonl"), []byte(text), 0o600))
}

func TestLast(t *testing.T) {
	dir := t.TempDir()
	add(t, dir, "first", 0, store.Limits{})
	add(t, dir, "second", 0, store.Limits{})
	must(t, Append(dir, Record{Host: "codex", Fallback: "no key\n\xff"}, store.Limits{}))

	if last, ok := Last(dir, "claude"); !ok || last.SessionID != "second" {
		t.Errorf("claude: got %+v", last)
	}
	if last, ok := Last(dir, "codex"); !ok || last.Fallback != "no key\n\uFFFD" || time.Since(last.CreatedAt) > time.Hour {
		t.Errorf("codex: got %+v", last)
	}
	if last, ok := Last(dir, "opencode"); ok {
		t.Errorf("opencode: got %+v", last)
	}
}

func TestUnfinishedLineIsReplaced(t *testing.T) {
	for _, before := range [][]string{nil, {"before"}} {
		dir := t.TempDir()
		for _, session := range before {
			add(t, dir, session, 0, store.Limits{})
		}
		path := add(t, dir, strings.Repeat("killed", 3000), 0, store.Limits{})
		must(t, os.Truncate(path, 10_000))
		checkSessions(t, dir, before...)

		add(t, dir, "after", 0, store.Limits{})
		checkSessions(t, dir, append(before, "after")...)
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "killed") {
			t.Error("the unfinished line is still there")
		}
	}
}

func TestLimitsRemoveWholeDays(t *testing.T) {
	dir := t.TempDir()
	old := add(t, dir, "old", 0, store.Limits{})
	info, err := os.Stat(add(t, dir, "aaa", 1, store.Limits{}))
	must(t, err)
	must(t, os.Chtimes(old, time.Time{}, time.Now().Add(-2*time.Hour)))

	add(t, dir, "bbb", 2, store.Limits{MaxAge: time.Hour})
	checkSessions(t, dir, "aaa", "bbb")
	add(t, dir, "ccc", 3, store.Limits{MaxBytes: 2 * info.Size() * 4})
	checkSessions(t, dir, "bbb", "ccc")
	add(t, dir, "ddd", 4, store.Limits{MaxBytes: 1})
	checkSessions(t, dir, "ddd")
}

func TestImportedFileAsItIsFound(t *testing.T) {
	dir := t.TempDir()
	add(t, dir, "ours", 0, store.Limits{})
	writeImported(t, dir, "\uFEFF"+strings.Join([]string{
		`{"version":1,"createdAt":"2026-03-09T00:00:00.000Z","sessionId":"first"}`,
		``,
		`{"version":1,"createdAt":"2026-03-09T00:00:00.000Z","sessi`,
		`null`,
		`{"version":1,"sessionId":"no time"}`,
		`{"version":2,"createdAt":"2026-03-09T00:00:00.000Z","sessionId":"unknown version"}`,
		`{"version":1,"createdAt":"2026-03-11T00:00:00+02:00","sessionId":"last","decisions":[{"inputPreview":"\ud83d"}]}`,
	}, "\r\n"))
	checkSessions(t, dir, "first", "ours", "last")
}

func TestOnlyTheDefaultFolderImportsFromTheTemporaryOne(t *testing.T) {
	chosen, temp := t.TempDir(), t.TempDir()
	for _, variable := range []string{"XDG_DATA_HOME", "LOCALAPPDATA", "TMPDIR", "TMP"} {
		t.Setenv(variable, temp)
	}
	writeImported(t, filepath.Join(temp, "save-token-jev"), `{"version":1,"createdAt":"2026-03-09T00:00:00Z","sessionId":"theirs"}`)
	usual, err := datadir.Default()
	must(t, err)
	checkSessions(t, usual, "theirs")
	checkSessions(t, chosen)
}

func TestACopyOfTheImportedFileCountsOnce(t *testing.T) {
	temp := t.TempDir()
	for _, variable := range []string{"XDG_DATA_HOME", "LOCALAPPDATA", "TMPDIR", "TMP"} {
		t.Setenv(variable, temp)
	}
	usual, err := datadir.Default()
	must(t, err)
	const copied = `{"version":1,"createdAt":"2026-03-09T00:00:00Z","sessionId":"copied"}`
	writeImported(t, usual, copied+"\r\n"+copied)
	writeImported(t, filepath.Join(temp, "save-token-jev"), copied+"\n"+`{"version":1,"createdAt":"2026-03-09T01:00:00Z","sessionId":"copied"}`)
	checkSessions(t, usual, "copied", "copied")
}

func TestAnotherUsersImportedFileIsLeftOut(t *testing.T) {
	if os.Getuid() <= 0 {
		t.Skip("modes stop neither root nor Windows")
	}
	dir := t.TempDir()
	add(t, dir, "ours", 0, store.Limits{})
	writeImported(t, dir, `{"version":1,"createdAt":"2026-03-09T00:00:00Z","sessionId":"theirs"}`)
	must(t, os.Chmod(filepath.Join(dir, "codex", "history.jsonl"), 0))
	checkSessions(t, dir, "ours")
}
