package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

// inProject returns a project below a home, both with some settings.
func inProject(t *testing.T, user, project string) string {
	home := t.TempDir()
	for _, variable := range []string{"XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG", contentVariable} {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	files := fstest.MapFS{".config/opencode/opencode.jsonc": {Data: []byte(user)}, "shop/.opencode/opencode.json": {Data: []byte(project)}}
	if err := os.CopyFS(home, files); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(home, "shop", "src")
}

func TestThreshold(t *testing.T) {
	for _, test := range []struct {
		user, project string
		limit         limit
		want          int
	}{
		{"", "", limit{}, 0},
		{"", "", limit{Context: 20_000}, 17_000},
		{"", "", limit{Context: 32_000}, 16_000},
		{"", "", limit{Context: 400_000, Input: 200_000}, 170_000},
		{"", "", limit{Context: 200_000, Input: 400_000}, 170_000},
		{"// mine\r\n" + `{"compaction": {"buffer": 90000,}}`, "", limit{Context: 200_000}, 110_000},
		{`{"compaction": {"buffer": 90000}}`, `{"compaction": {"buffer": "40%"}}`, limit{Context: 200_000}, 120_000},
		{`{"compaction": {"reserved": 50000}}`, `{"compaction": {"auto": true}}`, limit{Context: 200_000}, 150_000},
		{`{"compaction": {"buffer": 900000}}`, "", limit{Context: 200_000}, 170_000},
	} {
		if got := threshold(sessionConfigs(inProject(t, test.user, test.project)), test.limit.window()); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestNoAdviceWhileAutomaticCompactionIsOff(t *testing.T) {
	const off, on = `{"compaction": {"auto": false}}`, `{"compaction": {"auto": true}}`
	for _, test := range []struct{ user, project, variable, offIn string }{
		{off, "", "", "opencode.jsonc"},
		{off, on, "", ""},
		{"", on, off, contentVariable},
	} {
		event := map[string]any{"cwd": inProject(t, test.user, test.project), "advise": map[string]any{"tokens": 300_000, "cold": "model"}}
		t.Setenv(contentVariable, test.variable)
		advice := hooktest.Answer(t, Host(), event, t.TempDir())
		if isDue := advice.Get("due").Str != ""; isDue != (test.offIn == "") || !strings.HasSuffix(advice.Get("off").Str, test.offIn) {
			t.Errorf("%+v: got %s", test, advice)
		}
	}
}
