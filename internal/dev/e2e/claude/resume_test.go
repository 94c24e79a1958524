//go:build e2e

package claude

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// wantRoomOnResume resumes a log that is far past the threshold, and returns the first request.
func (u *user) wantRoomOnResume() request {
	u.t.Helper()
	u.Env = append(u.Env, fmt.Sprint("CLAUDE_CODE_AUTO_COMPACT_WINDOW=", windowTokens))
	s := u.launch("--resume")
	r := s.say("Where were we?")
	billed := mock.Billed(r.Body)
	u.t.Logf("the first request has %d tokens, which is %d%% of the threshold: %q", billed, 100*billed/thresholdTokens, s.notices)
	s.wantMoments("took the history")
	if billed > thresholdTokens*3/4 {
		u.t.Errorf("the first request has %d tokens", billed)
	}
	return r
}

// Two fifths of this session's bill are thinking, which does not stay and so must not count against what does.
func TestResumeFarPastTheThreshold(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t).paysByCache()
	u.Env = append(u.Env, "TOKENSTAMP_TIMING=host")
	s := u.start()
	for step := range 6 {
		work := reply(mock.UnseenThinking(17_000), mock.Text(mock.Prose(step, 3000)))
		for i := range 3 {
			work.Blocks = append(work.Blocks, u.builds(fmt.Sprint("step", step, "-", i)))
		}
		s.model.Plan(work)
	}
	s.say("Port the parser.", filler("end")...)
	s.exit()
	s.wantOnce(u.wantRoomOnResume(), "Port the parser.", mock.Prose(0, 3000))
}

// Run this with: make e2e SUITE=claude RUN=RealSessions SESSIONS=folder/of/gzipped/logs
func TestResumeRealSessions(t *testing.T) {
	t.Parallel()
	folder := os.Getenv("E2E_SESSIONS")
	if folder == "" {
		t.Skip("SESSIONS names no folder of logs")
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.jsonl.gz"))
	resumed := 0
	for _, path := range paths {
		log := unzip(t, path)
		var last gjson.Result
		for line := range strings.Lines(log) {
			if record := gjson.Parse(line); record.Get("message.usage.cache_read_input_tokens").Int() > 0 {
				last = record
			}
		}
		usage := last.Get("message.usage")
		if usage.Get("cache_read_input_tokens").Int()+usage.Get("cache_creation_input_tokens").Int() < windowTokens {
			continue
		}
		resumed++
		t.Run(filepath.Base(path), func(t *testing.T) {
			u := newUserWithPlugin(t)
			u.model.Bill(windowTokens)
			u.sessionID, u.flags = last.Get("sessionId").Str, []string{"--model", last.Get("message.model").Str}
			u.Write(u.logFile(), log)
			u.wantRoomOnResume()
		})
	}
	if resumed == 0 {
		t.Errorf("no log in %s passes %d tokens", folder, windowTokens)
	}
}

func unzip(t *testing.T, path string) string {
	file, err := os.Open(path)
	harness.Must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	harness.Must(t, err)
	text, err := io.ReadAll(unzipped)
	harness.Must(t, err)
	return string(text)
}
