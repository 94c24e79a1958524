package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func numberedFrom(format string, first, last int) string {
	var text strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestFormat1IsReadAndExtended(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1")))
	s := New(dir, Limits{})
	stored := numberedFrom("ok   case %d\r\n", 1, 24) + "\nFAIL 消費税 😀: want 108, got 110"
	expired := numberedFrom("src/part%d.go\n", 0, 29)
	check(t, s, nil, stored)
	check(t, s, ErrExpired, expired)

	put(t, s, "new")
	check(t, s, nil, stored, "new")
	check(t, s, ErrExpired, expired)
}

func TestFormat1WithOriginsIsReadAndExtended(t *testing.T) {
	for name, lost := range map[string][]string{"whole": nil, "only the packs": {"index", "origins"}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1-origins")))
			for _, file := range lost {
				must(t, os.Remove(filepath.Join(dir, "recall", file)))
			}
			checkOrigins(t, dir)
			put(t, New(dir, Limits{}), "new")
			checkOrigins(t, dir)
		})
	}
}

func checkOrigins(t *testing.T, dir string) {
	t.Helper()
	for origin, want := range map[Origin][]string{
		{Project: "/srv/pantry", Session: "monday"}:  {"12:02:47 tool 940189216071284", "12:02:47 user 638748692002749"},
		{Project: "/srv/pantry", Session: "tuesday"}: {"12:02:48 tool 446091805882986"},
		{Project: "/srv/消費税", Session: "other"}:      {"12:02:49 tool 560904286934898"},
	} {
		results, err := New(dir, Limits{}).Search(Search{Query: "543", Project: origin.Project, Session: origin.Session, Limit: 10})
		must(t, err)
		var got []string
		for _, m := range results.Matches {
			got = append(got, fmt.Sprint(m.Time.Format(time.TimeOnly), " ", m.Role, " ", m.ID))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", origin, got, want)
		}
	}
}

func TestFormat1WithCallsIsRead(t *testing.T) {
	dir, project := t.TempDir(), t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1-calls")))
	must(t, os.Mkdir(filepath.Join(project, ".git"), 0o700))
	must(t, os.WriteFile(filepath.Join(project, ".git", "tokenstamp-id"), []byte("PANTRYPANTRYPANTRYPANTRY22\n"), 0o600))
	got := call(dir, Origin{Project: project, Shared: true}, `{"query":"port"}`)
	if !strings.Contains(got, "step 1, the file has changed since") || !strings.Contains(got, "step 3, failed") || strings.Contains(got, "png") {
		t.Errorf("the query finds %q", got)
	}
	s := New(dir, DefaultLimits())
	if image := s.Answer([]byte(`{"id":"697330536571173"}`)).Attachment; image == nil || image.Name != "port map.png" || string(image.Data) != "\x89PNG\x00" {
		t.Errorf("the image is %+v", image)
	}
	if report, err := s.Check(); err != nil || len(report.Problems) > 0 || report.Limits != (Limits{MaxBytes: 64 << 20}) {
		t.Errorf("the report is %+v: %v", report, err)
	}
}
