package usage

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestTheCacheChangesNoResultAndHoldsNoText(t *testing.T) {
	const secret = "correct horse"
	first := newLog("first").lists("- tax: " + secret).user(secret).invokes("tax")
	first.calls(Billed{Input: 2000}, "Bash", object{"command": secret}, secret)
	folder := folderOf(t, first)
	cached := Source{Paths: []string{folder}, Cache: filepath.Join(t.TempDir(), "new", "usage")}
	check := func(step string, wantRead int) {
		t.Helper()
		read := 0
		cached.Progress = func(string, int64, int64) { read++ }
		got, err := Read(t.Context(), cached, Query{}, false)
		must(t, err)
		want, err := Read(t.Context(), Source{Paths: cached.Paths}, Query{}, false)
		must(t, err)
		if !reflect.DeepEqual(got, want) || read != wantRead {
			t.Errorf("%s: read %d logs, want %d\ngot  %+v\nwant %+v", step, read, wantRead, got, want)
		}
	}
	check("cold", 1)
	check("warm", 0)
	second := newLog("second").user("go").says(50).write(t, folder)
	check("a new session", 1)
	first.says(3000).write(t, folder)
	check("a resumed session", 1)
	must(t, os.Remove(second))
	check("a deleted session", 0)

	data, err := os.ReadFile(cached.Cache)
	must(t, err)
	if bytes.Contains(data, []byte(secret)) || bytes.Contains(data, []byte("second")) {
		t.Error("the cache has text, or a log that is gone")
	}
	data[len(data)-3] ^= 1
	must(t, os.WriteFile(cached.Cache, data, 0o600))
	check("a damaged cache", 1)
	cached.Cache = filepath.Join(cached.Cache, "inside a file")
	check("a cache that cannot be written", 1)
}

// A cache of this format must stand for its logs exactly. If this fails, raise cacheFormat and add a fixture.
func TestTheStoredCacheAgreesWithItsLog(t *testing.T) {
	folder := fmt.Sprint("../../testdata/stored/usage-cache-", cacheFormat)
	stored, err := os.ReadFile(filepath.Join(folder, "usage"))
	must(t, err)
	_, body, _ := bytes.Cut(stored, []byte("\n")) // the first line names the release that wrote it
	path := filepath.Join(t.TempDir(), "usage")
	must(t, os.WriteFile(path, append([]byte(cacheHeader(body)+"\n"), body...), 0o600))

	want, err := digestOf(logFile{path: filepath.Join(folder, "session.jsonl")})
	must(t, err)
	want.Path = "session.jsonl"
	if got := readCache(path)[want.Path]; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// An older format lacks figures or has them wrong, so its logs are read again.
func TestACacheOfAnOlderFormatIsMadeAgain(t *testing.T) {
	for format := 1; format < cacheFormat; format++ {
		checkMadeAgain(t, fmt.Sprint("../../testdata/stored/usage-cache-", format))
	}
}

func checkMadeAgain(t *testing.T, folder string) {
	t.Helper()
	stored, err := os.ReadFile(filepath.Join(folder, "usage"))
	must(t, err)
	source := Source{Paths: []string{filepath.Join(folder, "session.jsonl")}, Cache: filepath.Join(t.TempDir(), "usage")}
	must(t, os.WriteFile(source.Cache, stored, 0o600))
	if len(readCache(source.Cache)) > 0 {
		t.Error("it was taken for one of this format")
	}
	got, err := Read(t.Context(), source, Query{}, false)
	must(t, err)
	want, err := Read(t.Context(), Source{Paths: source.Paths}, Query{}, false)
	must(t, err)
	if !reflect.DeepEqual(got, want) || got.Requests == 0 || len(readCache(source.Cache)) != 1 {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	folder, shared := folderOf(t, newLog("own").user("go").says(1000)), folderOf(t, newLog("shared").user("go").says(20))
	for link, target := range map[string]string{
		"team": shared, "again": shared, "loop": folder, "gone": filepath.Join(shared, "gone"), "one.jsonl": filepath.Join(shared, "shared.jsonl"),
	} {
		if err := os.Symlink(target, filepath.Join(folder, link)); err != nil {
			t.Skip("cannot make links here:", err)
		}
	}
	read := 0
	r, err := Read(t.Context(), Source{Paths: []string{folder}, Progress: func(string, int64, int64) { read++ }}, Query{}, false)
	must(t, err)
	if r.Billed.Input != 1020 || read != 2 || len(r.Problems) > 0 {
		t.Errorf("got %+v from %d logs, and %v", r.Billed, read, r.Problems)
	}
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	l := newLog("s").lists("- tax").user("日本語").invokes("tax")
	want := report(t, Query{}, l)
	for name, text := range map[string]string{
		"CRLF and a mark":     "\uFEFF" + strings.Join(l.lines, "\r\n") + "\r\n",
		"no final newline":    strings.Join(l.lines, "\n"),
		"blank lines between": "\n" + strings.Join(l.lines, "\n\n"),
	} {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		must(t, os.WriteFile(path, []byte(text), 0o644))
		// The file is named twice, and counts once.
		if got, err := Read(t.Context(), Source{Paths: []string{path, filepath.Dir(path)}}, Query{}, false); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
		}
	}
}

func TestALogThatWasCompressedInPlaceStillCounts(t *testing.T) {
	home := newHome(t, newLog("new").user("go").says(1000))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(strings.Join(newLog("old").user("go").says(20).lines, "\n")))
	must(t, errors.Join(err, w.Close()))
	must(t, os.WriteFile(filepath.Join(home, ".claude", "projects", "shop", "old.jsonl.gz"), packed.Bytes(), 0o644))
	r, err := Read(t.Context(), Source{}, Query{}, false)
	must(t, err)
	if r.Billed.Input != 1020 || len(r.Problems) > 0 {
		t.Errorf("got %+v and %v, want an input of 1,020", r.Billed, r.Problems)
	}
}

func TestOnlyLogsThatMayHaveCostSomethingAreNamed(t *testing.T) {
	folder := folderOf(t, newLog("good").user("go").says(100), newLog("impossible").user("go").says(-5).says(1<<62).says(20))
	for name, text := range map[string]string{
		"blank.jsonl":       "\n\n",
		"bookkeeping.jsonl": `{"type":"summary","summary":"Taxes"}` + "\n" + `{"type":"file-history-snapshot"}`,
		"settings.json":     `{"usage": true}`,
		"broken.jsonl":      `{"type":"summ`,
		"foreign.jsonl":     `{"kind":"reply","usage":{"in":5}}`,
	} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
	}
	r, err := Read(t.Context(), Source{Paths: []string{folder}}, Query{}, false)
	must(t, err)
	var named []string
	for _, problem := range r.Problems {
		named = append(named, filepath.Base(problem.Path))
	}
	if want := []string{"broken.jsonl", "foreign.jsonl", "impossible.jsonl"}; !reflect.DeepEqual(named, want) || r.Billed.Input != 120 {
		t.Errorf("got %+v and %q, want an input of 120 and %q", r.Billed, named, want)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "a|b\x1b[2J<i>"
	l := newLog("s").user("go").invokes(name)
	l.calls(Billed{Input: 2000}, name+strings.Repeat("x", 5000), object{}, "text")
	r := report(t, Query{}, l.says(3000))
	for format, raw := range map[string][]string{"text": {"\x1b"}, "markdown": {"\x1b", "a|b", "<i>"}} {
		out := map[string]string{"text": r.Page(true).Text(), "markdown": r.Page(true).Markdown()}[format]
		for _, piece := range append(raw, strings.Repeat("x", 200)) {
			if strings.Contains(out, piece) {
				t.Errorf("%s has %.20q", format, piece)
			}
		}
	}
}
