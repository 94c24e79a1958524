//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// usageHosts has, for each host that ccusage reads too, its folder in $CORPUS and its own under the home folder.
var usageHosts = []struct{ name, corpus, folder string }{
	{"claude", "claude-code", ".claude/projects/corpus"},
	{"codex", "codex", ".codex/sessions/2026/01/01"},
	{"pi", "pi", ".pi/agent/sessions/corpus"},
}

// A logHome is a home folder with one host's logs.
type logHome struct {
	b                  *testing.B
	home, folder, host string
	logs               []string // the texts of those in $CORPUS
}

func newLogHome(b *testing.B, host int) *logHome {
	h := &logHome{b: b, home: b.TempDir(), host: usageHosts[host].name}
	h.folder = filepath.Join(h.home, usageHosts[host].folder)
	files, _ := filepath.Glob(filepath.Join(setting(b, "CORPUS"), usageHosts[host].corpus, "*.jsonl*"))
	if len(files) == 0 {
		b.Skipf("no %s/NAME.jsonl in the corpus", usageHosts[host].corpus)
	}
	for i, file := range files {
		h.logs = append(h.logs, unpack(b, file))
		h.write(fmt.Sprint(i), h.logs[i])
	}
	return h
}

func (h *logHome) write(name, log string) {
	err := os.MkdirAll(h.folder, 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(h.folder, "rollout-"+name+".jsonl"), []byte(log), 0o644)
	}
	if err != nil {
		h.b.Fatal(err)
	}
}

// addSession writes a log of Claude Code again as a new session, whose requests have ids of their own.
func (h *logHome) addSession(n int) (size int) {
	mark := fmt.Sprint("copy", n)
	log := strings.NewReplacer(`"id":"msg_`, `"id":"msg_`+mark, `"sessionId":"`, `"sessionId":"`+mark).Replace(h.logs[n%len(h.logs)])
	h.write(mark, log)
	return len(log)
}

func (h *logHome) at(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = []string{"HOME=" + h.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (h *logHome) usage(flags ...string) *exec.Cmd {
	return h.at(exec.Command(binary(h.b), append([]string{"usage", "--format", "json"}, flags...)...))
}

// figures runs a command, and returns what its JSON has at a path.
func (h *logHome) figures(cmd *exec.Cmd, path string) string {
	return gjson.Get(output(h.b, cmd), path).Raw
}

// race times both programs once, and fails unless they report the same billed tokens.
func (h *logHome) race(ours, theirs *timings) {
	ccusage := filepath.Join(setting(h.b, "TOOLS"), "ccusage/node_modules/.bin/ccusage")
	var got, want string
	ours.time(func() { got = h.figures(h.usage(), "billed.[input,cacheWrite,cacheRead,output]") })
	theirs.time(func() {
		cmd := h.at(exec.Command(ccusage, h.host, "daily", "--offline", "--json"))
		want = h.figures(cmd, "totals.[inputTokens,cacheCreationTokens,cacheReadTokens,outputTokens]")
	})
	if got != want || got == "[]" {
		h.b.Fatalf("input, cache write, cache read and output are %s, and ccusage has %s", got, want)
	}
}

func (h *logHome) dropCache() {
	for _, folder := range []string{".cache", "Library/Caches"} {
		if err := os.RemoveAll(filepath.Join(h.home, folder)); err != nil {
			h.b.Fatal(err)
		}
	}
}

// BenchmarkUsageCold reads each host's logs with no cache. It should be as fast as ccusage.
func BenchmarkUsageCold(b *testing.B) {
	for i, host := range usageHosts {
		b.Run(host.name, func(b *testing.B) {
			h := newLogHome(b, i)
			var ours, theirs timings
			for b.Loop() {
				h.dropCache()
				h.race(&ours, &theirs)
			}
			reportBeside(b, ours, "ccusage", theirs)
		})
	}
}

// BenchmarkUsageAfterANewSession should be faster than ccusage. The logs of the corpus take turns as the new one.
func BenchmarkUsageAfterANewSession(b *testing.B) {
	h := newLogHome(b, 0)
	h.race(new(timings), new(timings))
	var ours, theirs timings
	for n := 0; b.Loop(); n++ {
		h.addSession(n)
		h.race(&ours, &theirs)
		if err := os.Remove(filepath.Join(h.folder, fmt.Sprint("rollout-copy", n, ".jsonl"))); err != nil {
			b.Fatal(err)
		}
	}
	reportBeside(b, ours, "ccusage", theirs)
}

// BenchmarkUsageOf500Megabytes should be as fast as ccusage with no cache, in under 100 MB, and
// take at most three times as long with --what-if. The logs are copies of the corpus, with ids of their own.
func BenchmarkUsageOf500Megabytes(b *testing.B) {
	const megabyte = 1e6
	h := newLogHome(b, 0)
	n, largest := 0, 0
	for total := 0; total < 500*megabyte; n++ {
		size := h.addSession(n)
		total, largest = total+size, max(largest, size)
	}
	var cold, whatIf, warm, theirs timings
	var peak float64
	for ; b.Loop(); n++ {
		h.dropCache()
		peak = number(b, h.at(python(b)("../../internal/dev/bench/peak_memory.py", h.usage().Args...)))
		h.dropCache()
		h.race(&cold, &theirs)
		h.dropCache()
		whatIf.time(func() { output(b, h.usage("--what-if")) })
		h.addSession(n)
		h.race(&warm, new(timings))
	}
	reportBeside(b, cold, "ccusage", theirs)
	b.ReportMetric(float64(whatIf.median())/float64(cold.median()), "what-if/cold")
	b.ReportMetric(warm.median().Seconds()*1000, "next-run-ms")
	b.ReportMetric(peak/megabyte, "peak-MB")
	b.ReportMetric(float64(largest)/megabyte, "largest-log-MB")
}
