//go:build unix

package datadir_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// TestMain lets the test binary stand in for a hook, so that it can be killed or starved of disk.
func TestMain(m *testing.M) {
	role := os.Getenv("WRITER")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := write(role, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func writer(t *testing.T, role, dir, name string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], dir, name)
	cmd.Env = append(os.Environ(), "WRITER="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func write(role, dir, name string) error {
	switch role {
	case "until killed":
		for i := 0; ; i++ {
			name := fmt.Sprint(name, "-", i)
			if err := compact(dir, name); err != nil {
				return err
			}
			fmt.Println(name)
		}
	case "no room for a pack":
		return withRoom(textSize/2, dir, name)
	case "no room for a record":
		return withRoom(textSize*3, dir, name)
	default:
		return compact(dir, name)
	}
}

// withRoom has a write stop partway and fail, as on a full disk.
func withRoom(room uint64, dir, name string) error {
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: room}); err != nil {
		return err
	}
	return compact(dir, name)
}

const textSize = 20_000

func textOf(name string) string { return name + strings.Repeat(".", textSize) }

// compact writes what a hook writes: an original of its own, one that all share, and then a record.
func compact(dir, name string) error {
	var originals []compaction.Original
	for _, text := range []string{textOf(name), "shared"} {
		originals = append(originals, compaction.Original{ID: compaction.RecallID(text), Text: text})
	}
	if err := store.New(dir, store.DefaultLimits()).Put(originals); err != nil {
		return err
	}
	record := runs.Record{CreatedAt: time.Unix(1e9, 0), SessionID: name, Notes: []string{textOf(name), textOf(name)}}
	return runs.Append(dir, record, store.DefaultLimits())
}

// checkWhole wants one record for each name, and the original of every record.
func checkWhole(t *testing.T, dir string, names ...string) {
	t.Helper()
	records, err := runs.Read(dir)
	must(t, err)
	archive := store.New(dir, store.Limits{})
	counts := map[string]int{}
	for _, record := range records {
		counts[record.SessionID]++
		_, err := archive.Get(compaction.RecallID(textOf(record.SessionID)))
		must(t, err)
	}
	for _, name := range names {
		if counts[name] != 1 {
			t.Errorf("%s has %d records", name, counts[name])
		}
	}
	report, err := archive.Check()
	must(t, err)
	for _, problem := range report.Problems {
		if strings.Contains(problem.What, ".pack") {
			t.Error(problem.What)
		}
	}
	if lines := strings.Split(snapshot(t, dir)["2001-09-09.jsonl"], "\n"); len(lines) != len(records)+1 || lines[len(records)] != "" {
		t.Errorf("the history has %d records, and a torn line", len(records))
	}
}

// snapshot returns the content of each file, by its name.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		files[entry.Name()] = string(text)
		return err
	}))
	return files
}

func TestFiftyProcessesAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var names []string
	var group errgroup.Group
	for i := range 50 {
		names = append(names, fmt.Sprint("hook-", i))
		cmd := writer(t, "once", dir, names[i])
		cmd.Stderr = os.Stderr
		group.Go(cmd.Run)
	}
	must(t, group.Wait())
	checkWhole(t, dir, names...)
}

func TestKillAtAnyMoment(t *testing.T) {
	dir := t.TempDir()
	var finished []string
	for round := range 30 {
		cmd := writer(t, "until killed", dir, fmt.Sprint(round))
		cmd.Stderr = os.Stderr
		stdout, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		lines := bufio.NewScanner(stdout)
		if !lines.Scan() {
			t.Fatal("a writer could not carry on after the kill before it")
		}
		time.AfterFunc(time.Duration(round)*150*time.Microsecond, func() { _ = cmd.Process.Kill() })
		for ok := true; ok; ok = lines.Scan() {
			finished = append(finished, lines.Text())
		}
		_ = cmd.Wait()
	}
	must(t, compact(dir, "last"))
	checkWhole(t, dir, append(finished, "last")...)
}

func TestFullDisk(t *testing.T) {
	for role, untouched := range map[string][]string{
		"no room for a pack":   {"00000001.pack", "00000002.pack", "index", "2001-09-09.jsonl"},
		"no room for a record": {"2001-09-09.jsonl"},
	} {
		t.Run(role, func(t *testing.T) {
			dir := t.TempDir()
			must(t, compact(dir, "before"))
			before := snapshot(t, dir)
			if output, err := writer(t, role, dir, "refused").CombinedOutput(); err == nil || !strings.Contains(string(output), "file too large") {
				t.Fatalf("got error %v and output %q", err, output)
			}
			after := snapshot(t, dir)
			if i := slices.IndexFunc(untouched, func(name string) bool { return before[name] != after[name] }); i >= 0 {
				t.Errorf("%s has changed", untouched[i])
			}
			must(t, compact(dir, "after"))
			checkWhole(t, dir, "before", "after")
		})
	}
}

func TestReadOnlyFolder(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("modes do not stop root; the end-to-end tests use a read-only mount")
	}
	dir := t.TempDir()
	must(t, compact(dir, "before"))
	before := snapshot(t, dir)
	must(t, exec.Command("chmod", "-R", "a-w", dir).Run())
	t.Cleanup(func() { must(t, exec.Command("chmod", "-R", "u+w", dir).Run()) })

	if compact(dir, "refused") == nil || runs.Append(dir, runs.Record{}, store.Limits{}) == nil {
		t.Error("a write was said to succeed")
	}
	checkWhole(t, dir, "before")
	if !maps.Equal(before, snapshot(t, dir)) {
		t.Error("the folder has changed")
	}
}
