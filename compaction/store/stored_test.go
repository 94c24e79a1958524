package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func numbered(format string, first, last int) string {
	var text strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestFormat1IsReadAndExtended(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1")))
	s := New(dir, Limits{})
	stored := numbered("ok   case %d\r\n", 1, 24) + "\nFAIL 消費税 😀: want 108, got 110"
	expired := numbered("src/part%d.go\n", 0, 29)
	check(t, s, nil, stored)
	check(t, s, ErrExpired, expired)

	put(t, s, "new")
	check(t, s, nil, stored, "new")
	check(t, s, ErrExpired, expired)
}
