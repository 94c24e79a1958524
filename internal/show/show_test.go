package show

import "testing"

func TestComma(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 4630: "4,630", -123: "-123", -123456: "-123,456", 1234567: "1,234,567"} {
		if got := Comma(n); got != want {
			t.Errorf("Comma(%d) = %s, want %s", n, got, want)
		}
	}
}
