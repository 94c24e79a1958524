package settings

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/compaction/jev"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// load reads the settings from a line such as "JEV_MODEL=a --budget=5", and from nothing else.
func load(t *testing.T, line string) (*Settings, error) {
	t.Helper()
	for _, setting := range defaults().table() {
		for _, variable := range setting.variables() {
			t.Setenv(variable, "")
		}
	}
	for _, p := range providers {
		t.Setenv(p.keyVariable, "")
	}
	t.Setenv(typeSafeURLVariable, "")
	t.Setenv(typeSafeModelVariable, "")
	for _, variable := range []string{"XDG_DATA_HOME", "LOCALAPPDATA"} {
		t.Setenv(variable, filepath.Join(os.TempDir(), "never-made"))
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(strings.Fields(line)); err != nil {
		t.Fatal(err)
	}
	for _, assignment := range flags.Args() {
		variable, text, _ := strings.Cut(assignment, "=")
		t.Setenv(variable, text)
	}
	return Load(flags)
}

func mustLoad(t *testing.T, line string) *Settings {
	t.Helper()
	s, err := load(t, line)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEverySpellingSetsItsField(t *testing.T) {
	relative, _ := filepath.Abs("data")
	for _, c := range []struct {
		flag, inherited, text string
		change                func(*Settings)
	}{
		{"scorer", "SAVE_TOKEN_JEV_SCORER", "Jev", func(s *Settings) { s.Scorer, s.scorerIsSet = ScorerJev, true }},
		{"timing", "SAVE_TOKEN_JEV_TIMING", "host", func(s *Settings) { s.Timing = TimingHost }},
		{"budget", "SAVE_TOKEN_JEV_BUDGET", "900", func(s *Settings) { s.Budget = 900 }},
		{"keep-tool", "SAVE_TOKEN_JEV_KEEP_TOOL", "plan,todo", func(s *Settings) { s.KeepTools = "plan,todo" }},
		{"goal", "SAVE_TOKEN_JEV_GOAL", "ship", func(s *Settings) { s.Goal = "ship" }},
		{"preserve-recent", "SAVE_TOKEN_JEV_PRESERVE_RECENT", "0", func(s *Settings) { s.PreserveRecent = 0 }},
		{"keep-threshold", "SAVE_TOKEN_JEV_KEEP_THRESHOLD", ".2", func(s *Settings) { s.KeepThreshold = 0.2 }},
		{"truncate-head-chars", "SAVE_TOKEN_JEV_TRUNCATE_HEAD_CHARS", "9", func(s *Settings) { s.HeadChars = 9 }},
		{"min-reduction", "SAVE_TOKEN_JEV_MIN_REDUCTION", "0.15", func(s *Settings) { s.MinReductionIsSet = true }},
		{"data-dir", "SAVE_TOKEN_JEV_DATA_DIR", "data", func(s *Settings) { s.DataDir = relative }},
		{"no-archive", "SAVE_TOKEN_JEV_NO_ARCHIVE", "1", func(s *Settings) { s.NoArchive = true }},
		{"archive-max-mb", "SAVE_TOKEN_JEV_ARCHIVE_MAX_MB", "2", func(s *Settings) { s.StoreLimits.MaxBytes = 2 << 20 }},
		{"archive-max-days", "SAVE_TOKEN_JEV_ARCHIVE_MAX_DAYS", "2", func(s *Settings) { s.StoreLimits.MaxAge = 48 * time.Hour }},
		{"dashboard", "SAVE_TOKEN_JEV_DASHBOARD", "OFF", func(s *Settings) { s.Dashboard = false }},
		{"dashboard-port", "SAVE_TOKEN_JEV_DASHBOARD_PORT", "8000", func(s *Settings) { s.DashboardPort = 8000 }},
		{"jev-provider", "JEV_PROVIDER", "openrouter", func(s *Settings) { s.provider, s.JevURL = providers[1], providers[1].url }},
		{"jev-base-url", "JEV_BASE_URL", "http://localhost/a/", func(s *Settings) { s.JevURL, s.jevURLIsSet = "http://localhost/a/", true }},
		{"jev-model", "JEV_MODEL", "jev-1.13.0", func(s *Settings) { s.JevModel, s.jevModelIsSet = "jev-1.13.0", true }},
		{"max-state-tokens", "SAVE_TOKEN_JEV_MAX_STATE_TOKENS", "7", func(s *Settings) { s.MaxStateTokens = 7 }},
		{"max-request-tokens", "SAVE_TOKEN_JEV_MAX_REQUEST_TOKENS", "7", func(s *Settings) { s.MaxRequestTokens = 7 }},
		{"max-concurrent-requests", "SAVE_TOKEN_JEV_MAX_CONCURRENT_REQUESTS", "7", func(s *Settings) { s.MaxConcurrentRequests = 7 }},
		{"timeout-ms", "SAVE_TOKEN_JEV_TIMEOUT_MS", "2000", func(s *Settings) { s.Timeout = 2 * time.Second }},
	} {
		want := mustLoad(t, "")
		c.change(want)
		for _, name := range []string{"--" + c.flag, "TOKENSTAMP_" + strings.ToUpper(strings.ReplaceAll(c.flag, "-", "_")), c.inherited} {
			if got := mustLoad(t, name+"="+c.text); !reflect.DeepEqual(got, want) {
				t.Errorf("%s=%s gives\n%+v, want\n%+v", name, c.text, got, want)
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	got := mustLoad(t, "")
	want := &Settings{
		Scorer: "local", Timing: "auto", KeepThreshold: 0.5, PreserveRecent: 6, HeadChars: 300, MinReduction: 0.15,
		DataDir:     filepath.Join(os.TempDir(), "never-made", "tokenstamp"),
		StoreLimits: store.DefaultLimits(),
		Dashboard:   true, DashboardPort: 43127,
		provider: providers[0], JevURL: "https://api.typesafe.ai/v1/systemone", JevModel: "jev-latest",
		MaxStateTokens: 25_000, MaxRequestTokens: 30_000, MaxConcurrentRequests: 4, Timeout: 30 * time.Second,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v, want\n%+v", got, want)
	}
}

func TestPrecedence(t *testing.T) {
	for line, want := range map[string]int{
		"--budget=1 TOKENSTAMP_BUDGET=2 SAVE_TOKEN_JEV_BUDGET=3": 1,
		"TOKENSTAMP_BUDGET=2 SAVE_TOKEN_JEV_BUDGET=wrong":        2,
		"TOKENSTAMP_BUDGET= SAVE_TOKEN_JEV_BUDGET=3":             3,
		"--budget=0 TOKENSTAMP_BUDGET=2":                         0,
	} {
		if got := mustLoad(t, line).Budget; got != want {
			t.Errorf("%s gives %d, want %d", line, got, want)
		}
	}
}

func TestARepeatedListAddsUp(t *testing.T) {
	if got := mustLoad(t, "--keep-tool=a --keep-tool=b,c TOKENSTAMP_KEEP_TOOL=d").Options().KeepTools; got != "a,b,c" {
		t.Errorf("got %q", got)
	}
}

func TestAValueFromAFileWithCRLF(t *testing.T) {
	mustLoad(t, "")
	t.Setenv("TOKENSTAMP_BUDGET", " 5\r")
	if s, err := Load(nil); err != nil || s.Budget != 5 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for line, want := range map[string]string{
		"--keep-threshold=1.5":                            `--keep-threshold must be a number from 0 to 1, not "1.5"`,
		"SAVE_TOKEN_JEV_KEEP_THRESHOLD=NaN":               `SAVE_TOKEN_JEV_KEEP_THRESHOLD must be a number from 0 to 1, not "NaN"`,
		"TOKENSTAMP_MIN_REDUCTION=0,2":                    `TOKENSTAMP_MIN_REDUCTION must be a number from 0 to 1, not "0,2"`,
		"--budget=-1":                                     `--budget must be a number of tokens, such as 60000, 60k or 1.5M, not "-1"`,
		"--timeout-ms=30s":                                `--timeout-ms must be a whole number from 1 to 2,147,483,647, not "30s"`,
		"--dashboard-port=65536":                          `--dashboard-port must be a whole number from 1 to 65,535, not "65536"`,
		"--dashboard=maybe":                               `--dashboard must be on or off, not "maybe"`,
		"--scorer=best":                                   `--scorer must be one of auto, local, jev, not "best"`,
		"--scorer=auto TYPESAFE_BASE_URL=gateway.example": `TYPESAFE_BASE_URL must be an http or https URL, not "gateway.example"`,
		"--data-dir=":                                     `--data-dir must be a folder, not ""`,
		"JEV_PROVIDER=other":                              `JEV_PROVIDER must be typesafe or openrouter, not "other"`,
		"JEV_BASE_URL=ftp://me:pw@gateway":                `JEV_BASE_URL must be an http or https URL, not "ftp://me:[redacted]@gateway"`,
	} {
		if _, err := load(t, line); err == nil || err.Error() != want {
			t.Errorf("%s: got %q, want %q", line, err, want)
		}
	}
}

func TestDataDirIgnoresTheOtherSettings(t *testing.T) {
	want := mustLoad(t, "TOKENSTAMP_DATA_DIR=data").DataDir
	t.Setenv("TOKENSTAMP_BUDGET", "wrong")
	if got, err := DataDir(nil); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// A key alone must never send the conversation: the user has to choose Jev here.
func TestChoiceOfScorer(t *testing.T) {
	var sentWith string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sentWith = r.Header.Get("Authorization")
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	keys := " TYPESAFE_API_KEY=ts OPENROUTER_API_KEY=or JEV_BASE_URL=" + server.URL
	for line, want := range map[string]string{
		"":                                    "local",
		keys:                                  "local",
		"JEV_PROVIDER=openrouter" + keys:      "local",
		"--scorer=auto OPENROUTER_API_KEY=or": "local",
		"--scorer=auto JEV_PROVIDER=openrouter TYPESAFE_API_KEY=ts": "local",
		"--scorer=jev":                                 "jev",
		"--scorer=jev" + keys:                          "jev Bearer ts",
		"SAVE_TOKEN_JEV_SCORER=auto" + keys:            "jev Bearer ts, else local",
		"--scorer=auto JEV_PROVIDER=openrouter" + keys: "jev Bearer or, else local",
	} {
		s := mustLoad(t, line)
		options := s.Options()
		got := options.Scorer.Name()
		sentWith = ""
		if scorer, ok := options.Scorer.(*jev.Scorer); ok {
			_, _ = scorer.Transport.Ask(t.Context(), jev.Request{})
			got = strings.TrimSpace(got + " " + sentWith)
		}
		if options.Fallback != nil {
			got += ", else " + options.Fallback.Name()
		}
		if got != want || s.JevWasAsked() != (sentWith != "") {
			t.Errorf("%q gives %q, want %q; JevWasAsked is %v", line, got, want, s.JevWasAsked())
		}
	}
}

func TestAnUnusedKeyIsMentionedUntilAScorerIsChosen(t *testing.T) {
	for line, want := range map[string]bool{"": false, "TYPESAFE_API_KEY=ts": true, "TYPESAFE_API_KEY=ts --scorer=local": false} {
		if got := mustLoad(t, line).UnusedKey("do this"); (got != "") != want {
			t.Errorf("%q: %q", line, got)
		}
	}
}

func TestTypeSafesOwnVariables(t *testing.T) {
	const gateway = "--scorer=auto TYPESAFE_BASE_URL=https://gateway.example/typesafe"
	for line, want := range map[string]string{
		gateway: "https://gateway.example/typesafe/v1/systemone jev-latest",
		gateway + "/ TYPESAFE_DEFAULT_MODEL=a/jev": "https://gateway.example/typesafe/v1/systemone a/jev",
		gateway + "/v1/systemone":                  "https://gateway.example/typesafe/v1/systemone jev-latest",
		gateway + " JEV_BASE_URL=https://b.example/ask JEV_MODEL=b TYPESAFE_DEFAULT_MODEL=a": "https://b.example/ask b",
		// OpenRouter's key is for OpenRouter alone.
		gateway + " JEV_PROVIDER=openrouter":     "https://openrouter.ai/api/v1/systemone jev-latest",
		"TYPESAFE_BASE_URL=wrong --scorer=local": jev.DefaultURL + " jev-latest",
	} {
		if s := mustLoad(t, line); s.JevURL+" "+s.JevModel != want {
			t.Errorf("%s gives %s %s, want %s", line, s.JevURL, s.JevModel, want)
		}
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, setting := range defaults().table() {
		if row := "| `--" + setting.flag + "` |"; !strings.Contains(string(manual), row) {
			t.Errorf("no row begins %s", row)
		}
	}
}
