//go:build bench

package bench

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// The shape of a full store: many sessions, whose compactions each cut some dozens of results.
const (
	textBytes          = 4 << 10
	textsPerCompaction = 64
	packsPerSession    = 16
	sessionsPerProject = 8
	// needle is in one text of each session.
	needle = "dial tcp: Connection refused by the staging_gateway"
)

// goSource returns the source of Go's own commands, as a stand-in for what tools print.
func goSource(b *testing.B) string {
	b.Helper()
	root, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	var source strings.Builder
	err = filepath.WalkDir(filepath.Join(strings.TrimSpace(string(root)), "src", "cmd", "go"), func(path string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && strings.HasSuffix(path, ".go") {
			source.WriteString(readFile(b, path))
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	return source.String()
}

// fullStore fills a data folder with 512 MiB, and returns it with the name of a session in the middle.
func fullStore(b *testing.B) (dir, session string) {
	b.Helper()
	dir, source := b.TempDir(), goSource(b)
	limits := store.DefaultLimits()
	packCount := (512 << 20) / (textBytes * textsPerCompaction)
	sessionName := func(pack int) string { return fmt.Sprint("session-", pack/packsPerSession) }
	at := 0
	for pack := range packCount {
		originals := make([]compaction.Original, textsPerCompaction)
		for i := range originals {
			at = (at + textBytes) % (len(source) - textBytes)
			text := fmt.Sprintf("%d.%d\n%s", pack, i, strings.ToValidUTF8(source[at:at+textBytes], ""))
			if i == 0 && pack%packsPerSession == 0 {
				text += "\n" + needle
			}
			originals[i] = compaction.Original{ID: compaction.RecallID(text), Text: text, Label: fmt.Sprintf(`Read {"file_path":"src/part%d.go"}`, at)}
		}
		project := filepath.Join(dir, fmt.Sprint("project-", pack/packsPerSession/sessionsPerProject))
		if err := store.New(dir, limits).For(store.Origin{Project: project, Session: sessionName(pack)}).Put(originals); err != nil {
			b.Fatal(err)
		}
	}
	return dir, sessionName(packCount / 2)
}

// BenchmarkSearch searches a full store of 512 MiB, beside grep -riF on the same folder. Grep runs in the C locale,
// where it is fastest. The targets are 1 x-grep for everything and 10 x-grep for one session.
func BenchmarkSearch(b *testing.B) {
	dir, session := fullStore(b)
	mustFind := func(b *testing.B, cmd *exec.Cmd) {
		b.Helper()
		if output, err := cmd.Output(); err != nil || len(output) == 0 {
			b.Fatalf("%s: %v, with %d bytes of output", cmd, err, len(output))
		}
	}
	for _, query := range []struct{ name, text string }{
		{"rare word", "staging_gateway"},
		{"common word", "error"},
		{"two words", "connection refused"},
		{"five words", "connection refused by the staging_gateway"},
	} {
		for _, scope := range [][]string{{"everything", "--all-projects"}, {"one session", "--session", session}} {
			b.Run(query.name+"/"+scope[0], func(b *testing.B) {
				var ours, theirs timings
				for b.Loop() {
					search := exec.Command(binary(b), append([]string{"recall", "--data-dir", dir, "--search", query.text}, scope[1:]...)...)
					grep := exec.Command("grep", "-riF", query.text, dir)
					grep.Env = append(os.Environ(), "LC_ALL=C")
					ours.time(func() { mustFind(b, search) })
					theirs.time(func() { mustFind(b, grep) })
				}
				reportBeside(b, ours, "grep", theirs)
			})
		}
	}
}
