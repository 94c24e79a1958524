package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// Two texts with one id, found by a birthday search.
const twinA, twinB = "962117220822631", "97037110602309"

func originals(texts ...string) []compaction.Original {
	var all []compaction.Original
	for _, text := range texts {
		all = append(all, compaction.Original{ID: compaction.RecallID(text), Text: text, Label: "Read\nfile"})
	}
	return all
}

func put(t *testing.T, s *Store, texts ...string) {
	t.Helper()
	if err := s.Put(originals(texts...)); err != nil {
		t.Fatal(err)
	}
}

// check asks for each text, and wants the text or else an error.
func check(t *testing.T, s *Store, want error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		got, err := s.Get(compaction.RecallID(text))
		if !errors.Is(err, want) || err == nil && got != text {
			t.Errorf("for %.20q got %.20q and error %v, want error %v", text, got, err, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sizeOnDisk(t *testing.T, s *Store) (size int64) {
	t.Helper()
	files, err := os.ReadDir(filepath.Dir(s.folder.indexPath()))
	must(t, err)
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		size += info.Size()
	}
	return size
}

func TestGetReturnsTheExactBytes(t *testing.T) {
	texts := []string{"", "\n", "no newline", "a\r\nb\r\n", "\uFEFF日本語\n\n", "\x00\xff\xed\xa0\x80", "000000000000001 like a header\n"}
	dir := t.TempDir()
	put(t, New(dir, DefaultLimits()), texts...)
	check(t, New(dir, DefaultLimits()), nil, texts...)
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s := New(dir, DefaultLimits())
	put(t, s)
	check(t, s, ErrUnknown, "never stored")
	for _, id := range []string{"", "12", "../../etc/hosts", "+12345678901234"} {
		if _, err := s.Get(id); !errors.Is(err, ErrUnknown) {
			t.Errorf("Get(%q): %v", id, err)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was created")
	}
}

func TestStoringAgainTakesNoMoreRoom(t *testing.T) {
	s := New(t.TempDir(), DefaultLimits())
	text := strings.Repeat("x", 10_000)
	for range 5 {
		put(t, s, text)
	}
	check(t, s, nil, text)
	if size := sizeOnDisk(t, s); size > 11_000 {
		t.Errorf("the store takes %d bytes", size)
	}
}

func TestCollisionIsRefused(t *testing.T) {
	s := New(t.TempDir(), DefaultLimits())
	if err := s.Put(originals(twinA, twinB)); err == nil {
		t.Error("twins were stored together")
	}
	put(t, s, twinA)
	if err := s.Put(originals("bystander", twinB)); err == nil || !strings.Contains(err.Error(), "two different texts") {
		t.Errorf("storing the second twin: %v", err)
	}
	check(t, s, nil, twinA)
	check(t, s, ErrUnknown, "bystander")
}

func TestWrongIDIsRefused(t *testing.T) {
	if New(t.TempDir(), DefaultLimits()).Put([]compaction.Original{{ID: "123456789012345", Text: "x"}}) == nil {
		t.Error("a text was stored under an id that could never give it back")
	}
}

func TestDamageIsReportedAndMended(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"changed":   func(pack string) string { return strings.Replace(pack, "second", "sekond", 1) },
		"cut short": func(pack string) string { return pack[:len(pack)-4] },
	} {
		t.Run(name, func(t *testing.T) {
			s := New(t.TempDir(), DefaultLimits())
			put(t, s, "first", "second")
			pack, err := os.ReadFile(s.folder.packPath(1))
			must(t, err)
			must(t, os.WriteFile(s.folder.packPath(1), []byte(damage(string(pack))), 0o600))

			if text, err := s.Get(compaction.RecallID("second")); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("got %q and error %v", text, err)
			}
			put(t, s, "second")
			check(t, s, nil, "first", "second")
		})
	}
}

func TestSizeLimitRemovesTheOldest(t *testing.T) {
	s := New(t.TempDir(), Limits{MaxBytes: 3500})
	a, b, c, d := strings.Repeat("a", 1000), strings.Repeat("b", 1000), strings.Repeat("c", 1000), strings.Repeat("d", 1000)
	for _, text := range []string{a, b, c, a, d} {
		put(t, s, text)
	}
	check(t, s, ErrExpired, b)
	check(t, s, nil, a, c, d)

	huge := strings.Repeat("h", 9000)
	put(t, s, huge, b)
	check(t, s, nil, huge, b)
	check(t, s, ErrExpired, a, c, d)
}

func TestIndexStaysWithinTheLimit(t *testing.T) {
	const limit = 20_000
	s := New(t.TempDir(), Limits{MaxBytes: limit})
	text := func(round, i int) string { return fmt.Sprintf("%0100d", round*100+i) }
	for round := range 40 {
		var texts []string
		for i := range 30 {
			texts = append(texts, text(round, i))
		}
		put(t, s, texts...)
		check(t, s, nil, texts...)
		if size := sizeOnDisk(t, s); size > limit {
			t.Fatalf("round %d: the store takes %d bytes", round, size)
		}
	}
	check(t, s, ErrExpired, text(35, 29))
	check(t, s, ErrUnknown, text(0, 0))
}

// A Put renames a whole pack into place and then extends the index, so a kill leaves some start of those entries.
func TestEveryStateThatAKillCanLeave(t *testing.T) {
	for written := range int64(2 * entryBytes) {
		dir := t.TempDir()
		s := New(dir, DefaultLimits())
		put(t, s, "before")
		put(t, s, "killed 1", "killed 2")
		must(t, os.Truncate(s.folder.indexPath(), entryBytes+written))
		must(t, os.WriteFile(s.folder.indexPath()+"123", nil, 0o600))
		must(t, os.WriteFile(s.folder.packPath(3)+"123", []byte("half a pa"), 0o600))

		s = New(dir, DefaultLimits())
		check(t, s, nil, "before", "killed 1", "killed 2")
		put(t, s, "after")
		check(t, s, nil, "before", "killed 1", "killed 2", "after")
		if left, _ := filepath.Glob(filepath.Join(dir, "recall", "*123")); len(left) > 0 {
			t.Errorf("temporary files are still there: %q", left)
		}
	}
}

func TestGetWhileTheTextMoves(t *testing.T) {
	dir := t.TempDir()
	put(t, New(dir, DefaultLimits()), "shared")
	reader, done := New(dir, DefaultLimits()), make(chan struct{})
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for !t.Failed() {
				select {
				case <-done:
					return
				default:
					check(t, reader, nil, "shared")
				}
			}
		})
	}
	defer readers.Wait()
	defer close(done)
	// Two texts that share a pack, of which one is stored again, make the text move each time.
	for i := range 50 {
		put(t, New(dir, Limits{MaxBytes: 1}), "shared", fmt.Sprint(i))
	}
}

// BenchmarkCompaction is a large compaction's use of a store: it stores 500 results, and gets those of the round before.
func BenchmarkCompaction(b *testing.B) {
	batch := func(round, size int) []compaction.Original {
		var texts []string
		for i := range 500 {
			texts = append(texts, fmt.Sprintf("%*d", size, round*500+i))
		}
		return originals(texts...)
	}
	for _, stored := range []int{1, 250} {
		b.Run(fmt.Sprintf("%d stored", stored*500), func(b *testing.B) {
			dir := b.TempDir()
			var last []compaction.Original
			round := func(next []compaction.Original) {
				s := New(dir, DefaultLimits())
				for _, original := range last {
					if _, err := s.Get(original.ID); err != nil {
						b.Fatal(err)
					}
				}
				if err := s.Put(next); err != nil {
					b.Fatal(err)
				}
				last = next
			}
			for i := range stored {
				round(batch(i, 10))
			}
			next := batch(stored, 4000)
			for b.Loop() {
				round(next)
			}
		})
	}
}
