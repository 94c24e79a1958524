//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// BenchmarkQuestion times what a request waits for while a plugin in Node.js
// asks whether to compact. The peer is a run of cat from the same process.
func BenchmarkQuestion(b *testing.B) {
	const rounds = "50"
	var ours, theirs timings
	for b.Loop() {
		cmd := exec.Command("node", inCheckout(b, "internal/dev/bench/question.mjs"), binary(b), rounds)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir()}
		for line := range strings.Lines(output(b, cmd)) {
			var question, cat time.Duration
			if _, err := fmt.Sscan(line, &question, &cat); err != nil {
				b.Fatal(err)
			}
			ours, theirs = append(ours, question), append(theirs, cat)
		}
	}
	reportBeside(b, ours, "cat", theirs)
}
