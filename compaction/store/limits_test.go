package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
)

func age(t *testing.T, s *Store, pack uint64, by time.Duration) {
	t.Helper()
	must(t, os.Chtimes(s.folder.packPath(pack), time.Time{}, time.Now().Add(-by)))
}

func large(name any) string { return fmt.Sprint(name, strings.Repeat(".", 10_000)) }

func TestASessionThatNamesItsTextsAgainCopiesNone(t *testing.T) {
	const rounds = 10
	s := New(t.TempDir(), Limits{MaxAge: time.Hour}).For(Origin{Session: "long"})
	var named []string
	for round := range uint64(rounds) {
		named = append(named, large(round))
		put(t, s, append(slices.Clone(named), fmt.Sprint("said once ", round))...)
		for pack := range round + 1 {
			age(t, s, pack+1, 2*time.Hour)
		}
	}
	check(t, s, nil, named...)
	if size := sizeOnDisk(t, s); size > rounds*11_000 {
		t.Errorf("%d texts of 10,000 bytes take %d", rounds, size)
	}
}

func TestTheSameTextsAgainWriteNoPack(t *testing.T) {
	dir := t.TempDir()
	s := New(dir, Limits{}).For(Origin{Project: dir})
	for range 3 {
		put(t, s, "a", "b")
	}
	if written, _ := filepath.Glob(filepath.Join(dir, "recall", "*.pack")); !slices.Equal(written, []string{s.folder.packPath(1)}) {
		t.Errorf("the packs are %q", written)
	}
}

func TestARenewedPackIsTheLastToGo(t *testing.T) {
	dir, limits := t.TempDir(), Limits{MaxBytes: 25_000}
	live := New(dir, limits).For(Origin{Session: "live"})
	put(t, live, large("named"))
	put(t, New(dir, limits), large("other"))
	put(t, live, large("named"))
	put(t, New(dir, limits), large("new"))
	check(t, live, nil, large("named"), large("new"))
	check(t, live, ErrExpired, large("other"))
}

func TestOneNamedTextDoesNotHoldALargePack(t *testing.T) {
	s := New(t.TempDir(), Limits{MaxBytes: 25_000}).For(Origin{Session: "long"})
	var named []string
	for round := range 10 {
		named = append(named, fmt.Sprint("small ", round))
		put(t, s, append(slices.Clone(named), large(round))...)
	}
	check(t, s, nil, named...)
	if size := sizeOnDisk(t, s); size > 25_000 {
		t.Errorf("the store takes %d bytes", size)
	}
}

func TestStoringAgainWithoutALabelKeepsIt(t *testing.T) {
	dir, id := t.TempDir(), compaction.RecallID("words")
	first := compaction.Original{ID: id, Text: "words", Label: "a label", Role: compaction.RoleUser}
	must(t, New(dir, Limits{}).Put([]compaction.Original{first}))
	forked := New(dir, Limits{}).For(Origin{Session: "fork"})
	must(t, forked.Put([]compaction.Original{{ID: id, Text: "words"}}))
	results, err := forked.Search(Search{Query: "words", Session: "fork", Limit: 2})
	must(t, err)
	if len(results.Matches) != 1 || results.Matches[0].Original != first {
		t.Errorf("got %+v", results.Matches)
	}
}

func TestAPackFromTheFutureStopsNoEviction(t *testing.T) {
	s := New(t.TempDir(), Limits{MaxAge: time.Hour})
	for _, text := range []string{"future, before an old one", "old", "future, before a young one", "young"} {
		put(t, s, text)
	}
	age(t, s, 1, -1000*time.Hour)
	age(t, s, 2, 2*time.Hour)
	age(t, s, 3, -1000*time.Hour)
	put(t, s, "new")
	check(t, s, ErrExpired, "future, before an old one", "old")
	check(t, s, nil, "future, before a young one", "young", "new")
}

const day = 24 * time.Hour

func TestOnlyDisuseRemovesATextByDefault(t *testing.T) {
	s := New(t.TempDir(), DefaultLimits())
	synctest.Test(t, func(t *testing.T) {
		for _, text := range []string{"unused", "recalled", "stored again"} {
			put(t, s, text)
		}
		time.Sleep(89 * day)
		check(t, s, nil, "recalled")
		put(t, s, "stored again")
		time.Sleep(2 * day)
		s.Expire()
	})
	check(t, s, ErrExpired, "unused")
	check(t, s, nil, "recalled", "stored again")
	if report, _ := s.Check(); report.Limits != (Limits{MaxAge: 90 * day}) {
		t.Errorf("the limits are %+v", report.Limits)
	}
}

func TestLimitsBelongToTheFolder(t *testing.T) {
	dir := t.TempDir()
	plain := New(dir, DefaultLimits())
	put(t, New(dir, Limits{MaxBytes: AsSaved, MaxAge: 0}), "kept")
	age(t, plain, 1, 1000*day)
	put(t, plain, "new")
	plain.Expire()
	if _, err := os.Stat(plain.folder.packPath(1)); err != nil {
		t.Fatal("a program with no setting overrode the choice to keep everything")
	}

	must(t, os.WriteFile(plain.folder.limitsPath(), []byte("{"), 0o600))
	plain.Expire()
	if got := problems(t, dir); !strings.Contains(got, "nothing expires") || sizeOf(plain.folder.packPath(1)) == 0 {
		t.Fatalf("with damaged limits the report is %q", got)
	}

	New(dir, Limits{MaxBytes: AsSaved, MaxAge: day}).Expire()
	check(t, plain, ErrExpired, "kept")
	check(t, plain, nil, "new")
}

func TestAFolderWithoutLimitsLosesNothingAtFirst(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1")))
	s := New(dir, DefaultLimits())
	ageAll := func() {
		for _, file := range slices.Concat(s.folder.datedPacks(), s.folder.datedHistory()) {
			must(t, os.Chtimes(file.path, time.Time{}, time.Now().Add(-100*day)))
		}
	}
	for _, want := range []int{3, 0} {
		ageAll()
		s.Expire()
		if got := len(s.folder.datedPacks()) + len(s.folder.datedHistory()); got != want {
			t.Errorf("%d files are left, want %d", got, want)
		}
	}
}
