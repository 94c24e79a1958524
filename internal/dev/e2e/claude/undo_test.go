//go:build e2e

package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func (u *user) saves(name, content string) mock.Reply {
	return reply(mock.ToolUse("save-"+content, "Write", map[string]any{"file_path": filepath.Join(u.Project, name), "content": content}))
}

// wantRestore restores the code to how it was before a prompt, and checks it. An empty content is a missing file.
func (u *user) wantRestore(prompt string, want map[string]string) {
	u.t.Helper()
	id := ""
	for line := range strings.Lines(u.Read(u.logFile())) {
		if gjson.Get(line, "message.content").Str == prompt {
			id = gjson.Get(line, "uuid").Str // the newest copy is the one that /rewind lists
		}
	}
	u.Run(cli(), "-p", "--resume", u.sessionID, "--rewind-files", id)
	for name, content := range want {
		if got, _ := os.ReadFile(filepath.Join(u.Project, name)); string(got) != content {
			u.t.Errorf("before %q, %s has %q, want %q", prompt, name, got, content)
		}
	}
}

func (u *user) undoes() {
	u.t.Helper()
	u.sessionID = regexp.MustCompile(`claude --resume (\S+)`).FindStringSubmatch(u.Tokenstamp("undo"))[1]
}

// editsThroughTwoCompactions has one at a prompt and one inside a turn, each with edits before and after it.
func editsThroughTwoCompactions(t *testing.T) *user {
	u := newUserWithPlugin(t).paysByCache()
	u.Env = append(u.Env, "CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING=1")
	s := u.start()
	s.say("One.", append(s.steps("first", 11), s.saves("a.txt", "a1"))...)
	s.pauses()
	s.say("Two.", s.saves("a.txt", "a2"), s.saves("b.txt", "b2"))
	s.model.Plan(s.saves("a.txt", "a3"))
	s.say("Three.", append(s.steps("third", 7), s.waitsAnHour(), s.saves("c.txt", "c3"))...)
	s.say("Four.", s.saves("d.txt", "d4"))
	s.wantMoments(afterPause, afterPause)
	s.exit()
	return u
}

func TestRestoreWorksInPlace(t *testing.T) {
	t.Parallel()
	u := editsThroughTwoCompactions(t)
	u.wantRestore("Three.", map[string]string{"a.txt": "a2", "b.txt": "b2", "c.txt": "", "d.txt": ""})
	u.wantRestore("Two.", map[string]string{"a.txt": "a1", "b.txt": ""})
	u.wantRestore("One.", map[string]string{"a.txt": ""})
}

func TestUndo(t *testing.T) {
	t.Parallel()
	u := editsThroughTwoCompactions(t)
	old, before := u.logFile(), u.Read(u.logFile())

	u.undoes()
	u.wantRestore("Three.", map[string]string{"a.txt": "a2", "b.txt": "b2", "c.txt": "", "d.txt": ""})
	u.wantRestore("Two.", map[string]string{"a.txt": "a1", "b.txt": ""})
	s := u.launch("--resume").resumesNextDay()
	r := s.say("Go on.")
	s.wantOnce(r, "One.", "Three.")
	for _, id := range []string{"third0", "third6"} {
		s.wantWhole(r, id)
	}
	s.wantMoments() // though the cache is cold
	s.exit()

	u.undoes()
	u.wantRestore("One.", map[string]string{"a.txt": ""})
	s = u.launch("--resume")
	r = s.say("Go on.")
	s.wantWhole(r, "first0")
	if r.count("Three.") > 0 || u.Read(old) != before {
		t.Error("the later turn is there, or the old log has changed")
	}
}

func TestAFullDiskTearsNoLog(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	// The disk has one block, of which the log leaves a few bytes.
	path := filepath.Join(u.FullDisk(), "ballast")
	log := fmt.Sprintf("%4050s\n", `{"type":"file-history-snapshot","snapshot":{"messageId":"first"}}
{"subtype":"compact_boundary"}
{"uuid":"copy","copyOf":"first"}`)
	u.Write(path, log)

	hook := u.Command(harness.Binary(), "hook", "claude")
	hook.Stdin = strings.NewReader(fmt.Sprintf(`{"mendRestore":%q}`, path))
	output, err := hook.CombinedOutput()
	harness.Must(t, err)
	harness.Contains(t, string(output), "no space left")
	if got := u.Read(path); got != log {
		t.Errorf("the log ends in %q", got[len(log):])
	}
}
