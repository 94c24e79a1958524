package show

import "testing"

func TestAlignGoesByTheWidthOnScreen(t *testing.T) {
	got := Align([][]string{
		{"skill", "uses", "remark"},
		{"翻訳する", "7", ""},
		{"cafe\u0301", "120", "new"},
	}, 1)
	want := "" +
		"skill     uses  remark\n" +
		"翻訳する     7\n" +
		"cafe\u0301       120  new\n"
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
