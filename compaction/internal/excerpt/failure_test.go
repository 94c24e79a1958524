package excerpt

import (
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// Each failure stands in the middle of 200 dull lines, between what the host puts before and after.
func TestFailureKeepsItsStatusAndItsCause(t *testing.T) {
	const codex = "Chunk ID: 4be07a\nWall time: 0.31 seconds\nProcess exited with code 1\nOriginal token count: 171\nOutput:\n"
	for name, test := range map[string]struct{ before, output, after, status, cause string }{
		"go build": {codex, "# example.com/depot\nroute.go:40:6: undefined: van", "", "exited with code 1", "undefined: van"},
		"go test":  {"Exit code 1\n", "--- FAIL: TestLoad (0.00s)\n    load_test.go:12: weighs 7 and not 8", "", "Exit code 1", "7 and not 8"},
		"go test, no status": {
			"", "    load_test.go:12: weighs 7 and not 8\n--- FAIL: TestLoad (0.00s)", "", "--- FAIL", "7 and not 8",
		},
		"testify": {"Exit code: 1\n", "--- FAIL: TestLoad\n    a_test.go:9: \n  Error:   Not equal:\n  expected: 8\n  actual  : 7", "", "Exit code: 1", "expected: 8"},
		"pytest":  {"", "    assert load == 8\nE   assert 7 == 8", "[Command finished with exit code 1]", "exit code 1", "assert 7 == 8"},
		"python": {
			"", "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'van'", "", "Traceback", "KeyError: 'van'",
		},
		"tsc":   {"", "src/a.ts(3,1): error TS2304: Cannot find name 'van'.", "Command exited with code 2", "code 2", "Cannot find name"},
		"rustc": {"Exit code 101\n", "error[E0425]: cannot find value `van`\n --> src/a.rs:3:1", "", "101", "cannot find value"},
		"jest":  {"Exit code 1\n", "  ● loads\n\n    Expected: 8\n    Received: 7", "", "Exit code 1", "Received: 7"},
		"a task runner, in colour": {
			"Exit code 1\n", "[lint] \x1b[1ma.go:3:1\x1b[0m: van is unused", "[lint] ERROR task failed", "Exit code 1", "van is unused",
		},
		"two errors in one file": {codex, "a.go:3:1: undefined: van\na.go:9:1: undefined: bus", "", "code 1", "a.go:9:1: undefined: bus"},
		"a panic in Rust":        {codex, "thread 'loads' panicked at src/lib.rs:12:5:\nvan is None", "error: test failed", "code 1", "van is None"},
		"npm":                    {codex, "npm ERR! code ETARGET\nnpm ERR! notarget No matching version", "", "code 1", "No matching version"},
		"git":                    {codex, "CONFLICT (content): Merge conflict in a.go", "Automatic merge failed", "code 1", "conflict in a.go"},
		"a linker":               {codex, "a.c:(.text+0x5): undefined reference to van\ncollect2: error: ld returned 1", "", "code 1", "reference to van"},
		"a shell":                {"Exit code 127\r\n", "bash: vans: command not found\r", "", "127", "command not found"},
		"another tongue":         {"Exit code 3\n", "", "Der Wagen fehlt", "Exit code 3", "Der Wagen fehlt"},
	} {
		text := test.before + around(test.output) + test.after
		failure := FindFailure(text, false, true)
		if status := failure.Status(); !strings.Contains(status, test.status) || strings.Count(status, "\n") > 1 {
			t.Errorf("%s: the status is %q", name, status)
			continue
		}
		source := Source{Text: text, Weight: 0.1, WholeCost: tokens.Count(text), IsUnresolved: true, Failure: failure}
		got := NewPicker([]Source{source}, nil, "").Pick(50)[0].Text
		if !strings.Contains(got, test.status) || !strings.Contains(got, test.cause) || strings.Contains(got, "Chunk ID") {
			t.Errorf("%s: got:\n%s", name, got)
		}
	}
}

func TestFailureWrappedInJSON(t *testing.T) {
	const cause = "a.go:3:1: undefined: van"
	escape := strings.NewReplacer("\n", `\n`).Replace
	fill := strings.NewReplacer("FAILING", escape(around(cause)), "DULL", escape(around("")), "CAUSE", cause).Replace
	for wrapper, status := range map[string]string{
		`{"output":"FAILING","metadata":{"exit_code":2}}`:                                   `"exit_code":2`,
		`{"log":"FAILING","exit_code":2}`:                                                   `"exit_code":2`,
		`{"stdout": "DULL", "returncode": 2, "stderr": "FAILING"}`:                          `"returncode": 2`,
		`{"stdout":"DULL","stderr":"CAUSE\nDULL","exitCode":2}`:                             `"exitCode":2`,
		`[{"stdout":"FAILING","outcome":{"exit_code":2}}]`:                                  `"exit_code":2`,
		`{'stdout': 'FAILING', 'returncode': 2}`:                                            `'returncode': 2`,
		"{\n  \"stdout\": \"FAILING\",\n  \"exit_code\": 2\n}":                              `"exit_code": 2`,
		"Script completed\nWall time 1 s\nOutput:\n" + `{"exit_code":2,"output":"FAILING"}`: `"exit_code":2`,
	} {
		text := fill(wrapper)
		failure := FindFailure(text, false, true)
		if got := failure.Status(); !strings.Contains(got, status) || len(got) > 40 {
			t.Errorf("%s: the status is %q", wrapper, got)
			continue
		}
		source := Source{Text: text, Weight: 0.1, WholeCost: tokens.Count(text), IsUnresolved: true, Failure: failure}
		for _, got := range []string{failure.Account(0), NewPicker([]Source{source}, nil, "").Pick(20)[0].Text} {
			if !strings.Contains(got, status) || !strings.Contains(got, cause) || !IsOf(got, text) {
				t.Errorf("%s: got:\n%s", wrapper, got)
			}
		}
	}
}

func TestWrappedFailureCanBeCutAgain(t *testing.T) {
	fill := strings.NewReplacer("\n", `\n`).Replace
	dull, failing := fill(around("")), fill(around("a.go:3:1: undefined: van"))
	for _, text := range []string{
		`{"stdout":"` + dull + `","returncode":2,"stderr":"` + failing + `"}`,
		`{"stdout":"` + failing + `","returncode":2}`,
	} {
		for _, room := range []int{1500, 400, 20} {
			source := Source{Text: text, Weight: 0.1, WholeCost: tokens.Count(text), IsUnresolved: true, Failure: FindFailure(text, false, true)}
			text = NewPicker([]Source{source}, nil, "").Pick(room)[0].Text
			if !strings.Contains(text, `"returncode":2`) || !strings.Contains(text, "undefined: van") {
				t.Fatalf("in %d tokens:\n%s", room, text)
			}
		}
	}
}

func TestWhatIsNoFailure(t *testing.T) {
	for text, isCommand := range map[string]bool{
		"Process exited with code 0\nOutput:\nok\n":               true,
		"+\tif err != nil {\n+error: in a diff\n    error: Error": true,
		"+\tfail(`git failed with exit code ${code}`)":            true,
		"{\n  \"state\": \"FAILED\"\n}":                           true,
		`{"exit_code":0,"output":"ok\nok"}`:                       true,
		"a.go:3:1: warning: van is unused":                        true,
		"a.go:12:\treturn errors.New(\"FAIL\")":                   true,
		"FAIL is what this file of notes is about":                false,
		"     1\tExit code 1 means that there are findings":       false,
	} {
		if failure := FindFailure(text, false, isCommand); failure != nil {
			t.Errorf("%q failed by %q", text, failure.Status())
		}
	}
}
