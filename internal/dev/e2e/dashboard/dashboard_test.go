//go:build e2e

// Package dashboard looks at the dashboard in Chromium.
package dashboard

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func dataDir(u *harness.User) string { return filepath.Join(u.Home, ".local/share/tokenstamp") }

// serve starts a dashboard, and returns its address and its process id.
func serve(t *testing.T, u *harness.User, flags ...string) (url string, pid int) {
	t.Helper()
	cmd := u.Command(harness.Binary(), append([]string{"dashboard"}, flags...)...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		t.Cleanup(func() { _ = cmd.Wait() })
		url, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(url), cmd.Process.Pid
}

// browse runs one of the scenarios in the .cjs files, and hands it what it needs to know.
func browse(t *testing.T, u *harness.User, scenario, url string, given any) {
	t.Helper()
	job, err := json.Marshal(map[string]any{
		"scenario": scenario, "url": url, "given": given, "screenshot": harness.Screenshot(t, "dashboard"),
	})
	if err != nil {
		t.Fatal(err)
	}
	// Chromium puts a socket in the temporary folder, and the path of the user's is too long for that.
	u.Run("env", "TMPDIR="+os.TempDir(), harness.Node(), harness.Checkout("internal/dev/e2e/dashboard/browse.cjs"), string(job))
}

func TestLightAndDark(t *testing.T) {
	u := harness.NewUser(t)
	records := sampleRuns(64, 21)
	writeHistory(t, u, records)
	url, _ := serve(t, u)
	browse(t, u, "sample", url, totalsByHost(records))
	browse(t, u, "filters", url, nil)
}

func TestTenThousandRuns(t *testing.T) {
	u := harness.NewUser(t)
	records := sampleRuns(10_000, 88)
	writeHistory(t, u, records)
	url, _ := serve(t, u)
	browse(t, u, "many", url, totalsByHost(records))

	wanted := records[1234]
	browse(t, u, "find", url, map[string]any{
		"session": wanted.SessionID, "project": wanted.Project, "day": wanted.CreatedAt.Format(time.DateOnly),
		"inProject": count(records, func(r runs.Record) bool { return r.Project == wanted.Project }),
		"thatDay": count(records, func(r runs.Record) bool {
			return r.Project == wanted.Project && r.CreatedAt.Format(time.DateOnly) == wanted.CreatedAt.Format(time.DateOnly)
		}),
	})
}

func count(records []runs.Record, test func(runs.Record) bool) (n int) {
	for _, record := range records {
		if test(record) {
			n++
		}
	}
	return n
}

func TestANewRunDisturbsNothing(t *testing.T) {
	u := harness.NewUser(t)
	u.Env = append(u.Env, "TOKENSTAMP_DASHBOARD=off")
	writeHistory(t, u, sampleRuns(64, 21))
	url, _ := serve(t, u)
	browse(t, u, "undisturbed", url, map[string]any{"event": eventWithoutTranscript, "history": filepath.Join(dataDir(u), "history")})
}

func TestFromACallToItsText(t *testing.T) {
	u := harness.NewUser(t)
	project := "/home/someone/" + strings.Repeat("a-long-folder/", 5) + "shop"
	record := sampleRuns(2, 1)[0]
	record.Project, record.RecallID = project, "340734981447231"
	record.LeftOut.Tokens += 12_345
	record.Decisions[0].Name, record.Decisions[0].KeepResult = "Read", 0.00042
	record.Decisions[0].InputPreview = `{"file_path":"` + project + `/src/invoice.go"}`
	record.Fallback, record.HandedOver = "the words do not fit", true
	writeHistory(t, u, []runs.Record{record})

	folder := filepath.Join(u.Home, "it's elsewhere")
	if err := os.Rename(dataDir(u), folder); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(folder, "recall"), os.DirFS(harness.Checkout("testdata/stored/format-1/recall"))); err != nil {
		t.Fatal(err)
	}
	url, _ := serve(t, u, "--data-dir", folder)
	browse(t, u, "calls", url, u.Run(harness.Binary(), "recall", record.RecallID, "--data-dir", folder))
}

func TestFromEmptyToStopped(t *testing.T) {
	u := harness.NewUser(t)
	u.Env = append(u.Env, "TOKENSTAMP_DASHBOARD=off", "TOKENSTAMP_DATA_DIR="+filepath.Join(u.Home, "my data"))
	url, pid := serve(t, u)
	browse(t, u, "live", url, map[string]any{"event": eventWithoutTranscript, "pid": pid})
}

func TestTextStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror="document.title='ran'"><b>&amp; 日本語`
	const secret = "hunter2hunter2"
	withSecret := markup + " password=" + secret
	decisions := []compaction.Decision{{
		Name: markup, InputPreview: withSecret + strings.Repeat(" long", 500), Action: compaction.TruncateResult, SavedTokens: 1, RecallID: markup,
	}}
	record := runs.Record{
		Version: 1, CreatedAt: time.Now(), Host: markup, SessionID: markup, Trigger: markup,
		Notes: []string{withSecret}, Stats: compaction.Stats{Scorer: markup}, Decisions: decisions,
	}
	fellBack := record
	fellBack.Fallback = withSecret + strings.Repeat("w", 500)

	u := harness.NewUser(t)
	writeHistory(t, u, []runs.Record{record, fellBack})
	url, _ := serve(t, u)
	browse(t, u, "markup", url, map[string]string{"markup": markup, "secret": secret})
}

func TestHistoryOfSaveTokenJev(t *testing.T) {
	u := harness.NewUser(t)
	temp := t.TempDir()
	u.Env = append(u.Env, "TMPDIR="+temp)
	// The user has copied it into the data folder too, and it counts once.
	for _, folder := range []string{filepath.Join(temp, "save-token-jev"), dataDir(u)} {
		if err := os.CopyFS(folder, os.DirFS(harness.Checkout("testdata/stored/save-token-jev"))); err != nil {
			t.Fatal(err)
		}
	}
	url, _ := serve(t, u)
	browse(t, u, "imported", url, nil)
}

// Such a run falls back, and is recorded all the same.
const eventWithoutTranscript = `{"hook_event_name":"PreCompact","session_id":"ephemeral","trigger":"manual"}`

// The namespace ends the dashboards that these hooks leave running.
func TestCodexHookStartsIt(t *testing.T) {
	var printed string // by the first user's hook, with its secret
	link := func(u *harness.User, variable string) string {
		cmd := u.Command(harness.Binary(), "--compact")
		cmd.Env = append(cmd.Environ(), variable)
		cmd.Stdin = strings.NewReader(eventWithoutTranscript)
		reply, err := cmd.Output() // fails if the dashboard holds on to the hook's output
		if err != nil {
			t.Fatal(err)
		}
		printed = cmp.Or(printed, regexp.MustCompile(`http://[\d.:]+/\?token=\w+`).FindString(string(reply)))
		return regexp.MustCompile(`http://[\d.:]+|shows another data folder`).FindString(string(reply))
	}
	u, other := harness.NewUser(t), harness.NewUser(t)
	for _, step := range []struct {
		user           *harness.User
		variable, want string
	}{
		{other, "SAVE_TOKEN_JEV_DASHBOARD=off", ""},
		{u, "STEP=starts it", "http://127.0.0.1:43127"},
		{u, "STEP=finds it", "http://127.0.0.1:43127"},
		{other, "STEP=finds the port taken", "shows another data folder"},
		{other, "SAVE_TOKEN_JEV_DASHBOARD_PORT=43128", "http://127.0.0.1:43128"},
	} {
		if got := link(step.user, step.variable); got != step.want {
			t.Fatalf("%s: got %q, want %q", step.variable, got, step.want)
		}
	}
	browse(t, u, "fallbacks", printed, 2)
}
