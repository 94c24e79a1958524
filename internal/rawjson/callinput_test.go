package rawjson

import "testing"

func TestText(t *testing.T) {
	for input, want := range map[string]string{
		`"echo \"a\""`:                    `echo "a"`,
		`{"old":"say(\"a\")","count": 2}`: "old: say(\"a\")\ncount: 2",
		`{"edits":[{"new":"a\nb"}]}`:      "edits.0.new, 2 lines:\na\nb",
	} {
		if got := InputText([]byte(input)); got != want {
			t.Errorf("%s gives %q, want %q", input, got, want)
		}
	}
}
