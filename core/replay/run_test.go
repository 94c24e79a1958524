//go:build unix

package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// newRun returns the options for a run of the fake CLI with one case for each input.
// The root is also the folder where the fake looks for the scripts that inputs name.
func newRun(t *testing.T, inputs ...string) Options {
	root := t.TempDir()
	t.Setenv("FAKE", root)
	var cases []string
	for _, input := range inputs {
		cases = append(cases, fmt.Sprintf(`{"id": %q, "skill": "s", "workload": "w", "input": %[1]q}`, input))
	}
	write(t, root, "replay.json", `{"cases": [`+strings.Join(cases, ",")+`]}`)
	write(t, root, "skills/s/SKILL.md", "---\nname: s\n---\nDo it.\n")
	return Options{Root: root, Records: filepath.Join(root, "records.json"), CLI: "../../testdata/replay/claude", Repetitions: 1}
}

func write(t *testing.T, root, name, content string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func makePipe(t *testing.T, root string) string {
	t.Helper()
	path := filepath.Join(root, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// hang makes the input "hang" start a child that never ends. The child holds
// a pipe open, by which the test sees it start and sees it die.
func hang(t *testing.T, root string) (started, ended <-chan struct{}) {
	pipe := makePipe(t, root)
	write(t, root, "hang.sh", `sleep 600 >"$FAKE/pipe" & wait`)
	opened, closed := make(chan struct{}), make(chan struct{})
	go func() {
		if f, err := os.Open(pipe); err == nil {
			defer f.Close()
			close(opened)
			_, _ = io.Copy(io.Discard, f)
			close(closed)
		}
	}()
	return opened, closed
}

func await(t *testing.T, event <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(time.Minute):
		t.Fatalf("waited in vain for %s", what)
	}
}

// checkSaved compares the file with a list such as "a:success b:error".
func checkSaved(t *testing.T, options Options, want string) []record {
	t.Helper()
	results, err := Open(options.Records)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range results.Records {
		got = append(got, r.Case+":"+r.Status)
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("saved %v, want %s", got, want)
	}
	return results.Records
}

func TestInterruptKeepsWhatEndedAndResumeMakesTheRest(t *testing.T) {
	options := newRun(t, "a", "hang", "c")
	options.Workers = 1
	started, ended := hang(t, options.Root)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	stopped := make(chan error, 1)
	go func() {
		_, err := Run(ctx, options)
		stopped <- err
	}()

	await(t, started, "the second call")
	first := checkSaved(t, options, "a:success")[0]
	resume := options
	resume.Resume = true
	if _, err := Run(t.Context(), resume); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("a second run on the same file: %v", err)
	}

	interrupt()
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		t.Fatalf("error %v, want a cancellation", err)
	}
	await(t, ended, "the end of the CLI's child")
	checkSaved(t, options, "a:success")

	write(t, options.Root, "hang.sh", "")
	if _, err := Run(t.Context(), resume); err != nil {
		t.Fatal(err)
	}
	if again := checkSaved(t, options, "a:success hang:success c:success")[0]; again.StartedAt != first.StartedAt {
		t.Error("the first call was paid for twice")
	}
}

func TestTimeoutFailsTheCallAndEndsItsChildren(t *testing.T) {
	options := newRun(t, "hang")
	options.Timeout = 2 * time.Second
	_, ended := hang(t, options.Root)
	if _, err := Run(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	await(t, ended, "the end of the CLI's child")
	if r := checkSaved(t, options, "hang:error")[0]; r.Error != "timed out after 2s" || r.Usage != nil {
		t.Errorf("record: %+v", r)
	}
}

func TestCallsOverlapAndAreSavedInCorpusOrder(t *testing.T) {
	options := newRun(t, "slow", "quick")
	pipe := makePipe(t, options.Root)
	write(t, options.Root, "slow.sh", `cat "$FAKE/pipe"`)
	options.Progress = func(p Progress) {
		if p.Last != nil && p.Last.Case == "quick" {
			if err := os.WriteFile(pipe, nil, 0); err != nil {
				t.Error(err)
			}
		}
	}
	if _, err := Run(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	checkSaved(t, options, "slow:success quick:success")
}

func TestEndlessOutputFailsTheCall(t *testing.T) {
	options := newRun(t, "endless")
	write(t, options.Root, "endless.sh", "yes")
	if _, err := Run(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	if r := checkSaved(t, options, "endless:error")[0]; !strings.Contains(r.Error, "limit of 16 MiB") {
		t.Errorf("error %q", r.Error)
	}
}

func TestNoCallFollowsAFailedSave(t *testing.T) {
	options := newRun(t, "remove", "b")
	options.Workers, options.Records = 1, filepath.Join(options.Root, "out", "records.json")
	write(t, options.Root, "remove.sh", `rm -r "$FAKE/out"`)
	if _, err := Run(t.Context(), options); err == nil || !strings.HasPrefix(err.Error(), "save ") {
		t.Errorf("error %v", err)
	}
	if calls, _ := filepath.Glob(filepath.Join(options.Root, "call.*")); len(calls) != 1 {
		t.Errorf("%d calls, want 1", len(calls))
	}
}

func TestHowFilesWereSavedDoesNotChangeThePrompt(t *testing.T) {
	options := newRun(t)
	prompts := map[string]bool{}
	for _, save := range []func(string) string{
		func(text string) string { return text },
		func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string { return strings.TrimSuffix(text, "\n") },
	} {
		write(t, options.Root, "skills/s/SKILL.md", save("---\nmode: \"Drafting\" # quoted\n---\nÜbersetze.\n"))
		write(t, options.Root, "replay.json", save(`{"common": {"z": "é",
			"a": 1}, "cases": [{"id": "a", "mode": "Drafting", "skill": "s", "workload": "w", "input": "i"}]}`))
		p, err := newPlan(options)
		if err != nil {
			t.Fatal(err)
		}
		prompts[p.scenarios[0].prompt()] = true
	}
	if len(prompts) != 1 {
		t.Errorf("different prompts: %v", prompts)
	}
}

func TestSkillsAreWhereTheConfigurationSays(t *testing.T) {
	options := newRun(t, "one")
	write(t, options.Root, "plugins/a/skills/s/SKILL.md", "---\nname: s\n---\nDo it another way.\n")
	write(t, options.Root, "plugins/b/skills/s/SKILL.md", "---\nname: s\n---\n")
	write(t, options.Root, ".tokenstamp.toml", `skills = ["plugins/*/skills/*"]`)
	if _, err := Calls(options); err == nil || !strings.Contains(err.Error(), `is both "plugins/a/skills/s" and "plugins/b/skills/s"`) {
		t.Errorf("got %v", err)
	}

	write(t, options.Root, ".tokenstamp.toml", `skills = ["plugins/a/skills/*"]`)
	results, err := Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	write(t, options.Root, "plugins/a/skills/s/SKILL.md", "---\nname: s\n---\nChanged.\n")
	if got := fmt.Sprint(results.Warnings(options.Root)); got != "[plugins/a/skills/s/SKILL.md has changed since the run]" {
		t.Errorf("got %s", got)
	}
}
