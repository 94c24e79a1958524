package dashboard

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
)

func listRuns(t *testing.T, h http.Handler) []run {
	t.Helper()
	return getJSON[struct{ Runs []run }](t, h, "/page/runs").Runs
}

func TestRunsAreSentOnlyWhenTheyChange(t *testing.T) {
	dir := t.TempDir()
	h := newHandler(dir, testSecret)
	poll := request("/page/runs")
	for want := range 3 {
		if got := len(listRuns(t, h)); got != want {
			t.Fatalf("got %d runs, want %d", got, want)
		}
		poll.Header.Set("If-None-Match", answer(t, h, poll, http.StatusOK).Header().Get("ETag"))
		answer(t, h, poll, http.StatusNotModified)
		add(t, dir, runs.Record{})
	}
}

func TestEachRunOpensItsOwnRecord(t *testing.T) {
	dir := t.TempDir()
	for i, session := range []string{"first", "日本語", strings.Repeat("long", 50_000), "last"} {
		add(t, dir, runs.Record{SessionID: session, CreatedAt: time.Unix(1e9, 0).AddDate(0, 0, i/2)})
	}
	h := newHandler(dir, testSecret)
	listed := listRuns(t, h)
	if len(listed) != 4 {
		t.Fatalf("got %d runs", len(listed))
	}
	for _, r := range listed {
		if got := getJSON[runs.Record](t, h, "/page/run?id="+r.ID); got.SessionID != r.SessionID {
			t.Errorf("%.20s opens %.20s", r.SessionID, got.SessionID)
		}
	}
	file, _, _ := strings.Cut(listed[0].ID, "-")
	for _, id := range []string{"", "gone-0", file + "-1", file + "--1", file + "-99999999"} {
		answer(t, h, request("/page/run?id="+id), http.StatusNotFound)
	}
}

func TestARunInThePlaceOfADeletedOneIsAnother(t *testing.T) {
	dir := t.TempDir()
	h := newHandler(dir, testSecret)
	add(t, dir, runs.Record{SessionID: "one", CreatedAt: time.Unix(1e9, 0)})
	old := listRuns(t, h)[0].ID
	must(t, os.RemoveAll(filepath.Join(dir, "history")))
	add(t, dir, runs.Record{SessionID: "another", CreatedAt: time.Unix(1e9, 0)})
	if listRuns(t, h)[0].ID == old {
		t.Error("both runs have one id")
	}
	answer(t, h, request("/page/run?id="+old), http.StatusNotFound)
}

func TestAnOlderRecordGetsItsSubjects(t *testing.T) {
	for preview, want := range map[string]string{
		`{"file_path":"/src/tax.go","old_string":"func roun…`: "/src/tax.go",
		`{"cmd":"npm test"}`:                        "npm test",
		`{"todos":[{"cont…`:                         "",
		`{"command":"git commit -m \"Round the ta…`: "",
	} {
		dir := t.TempDir()
		add(t, dir, runs.Record{Decisions: []compaction.Decision{{InputPreview: preview}}})
		h := newHandler(dir, testSecret)
		if got := getJSON[runs.Record](t, h, "/page/run?id="+listRuns(t, h)[0].ID).Decisions[0].Subject; got != want {
			t.Errorf("%s: got %q, want %q", preview, got, want)
		}
	}
}

func TestRecallNamesAFolderThatItWouldNotFind(t *testing.T) {
	for _, variable := range []string{"XDG_DATA_HOME", "LOCALAPPDATA"} {
		t.Setenv(variable, t.TempDir())
	}
	usual, err := datadir.Default()
	must(t, err)
	if got := dataDirFlag(usual); got != "" {
		t.Errorf("the usual folder gives %q", got)
	}
	if got, want := dataDirFlag("/my data/$x"), ` --data-dir '/my data/$x'`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	t.Setenv("TOKENSTAMP_DATA_DIR", t.TempDir())
	if dataDirFlag(usual) == "" {
		t.Error("the variable leads elsewhere, and the usual folder is not named")
	}
}

func TestSummarize(t *testing.T) {
	stats := compaction.Stats{TokensBefore: 100, TokensAfter: 30, CharsBefore: 1000, CharsAfter: 200}
	decisions := []compaction.Decision{
		{Name: "Bash", Action: compaction.TruncateResult, SavedTokens: 50, SavedChars: 600},
		{Name: "Read", Action: compaction.Keep},
		{Name: "Bash", Action: compaction.DropCall, SavedTokens: 20, SavedChars: 200},
	}
	size := func(tokens, chars int) runs.Size { return runs.Size{Tokens: tokens, Chars: chars} }
	bash := func(tokens int) []toolCut { return []toolCut{{Name: "Bash", Results: 2, Tokens: tokens, Chars: 800}} }
	for name, c := range map[string]struct {
		record runs.Record
		want   run
	}{
		"a saving": {
			runs.Record{},
			run{Kept: size(30, 200), Cut: size(70, 800), Tools: bash(70)},
		},
		"a fallback saves nothing": {
			runs.Record{Fallback: "no room"},
			run{Fallback: "no room"},
		},
		"a chosen moment that failed": {
			runs.Record{Chosen: "pause", Fallback: "disk full"},
			run{Fallback: "disk full", Skipped: true},
		},
		"Codex got less than was kept": {
			runs.Record{Restored: size(10, 50), LeftOut: size(90, 950)},
			run{Restores: true, Kept: size(10, 50), Cut: size(90, 950), Unscored: 20, Tools: bash(70)},
		},
		"a hand-over restores, on any host": {
			runs.Record{Fallback: "no room", HandedOver: true, Restored: size(10, 50), LeftOut: size(70, 950)},
			run{Restores: true, HandOverReason: "no room", Kept: size(10, 50), Cut: size(70, 950), Tools: bash(70)},
		},
		"a failure after the choice restores nothing": {
			runs.Record{Fallback: "disk full", Restored: size(10, 50)},
			run{Fallback: "disk full"},
		},
		"save-token-jev counted no tokens": {
			runs.Record{Imported: true},
			run{Imported: true, Restores: true, Kept: size(50, 200), Cut: size(200, 800), Tools: bash(200)},
		},
	} {
		c.record.Stats, c.record.Decisions = stats, decisions
		if got := summarize("", c.record); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
