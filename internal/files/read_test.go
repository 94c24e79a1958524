package files

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, []byte("four"), 0o644); err != nil {
		t.Fatal(err)
	}
	if data, err := Read(path, 4); err != nil || string(data) != "four" {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	if _, err := Read(path, 3); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := ReadAll(rand.Reader, MiB); !errors.Is(err, ErrTooLarge) {
		t.Errorf("an endless stream: %v", err)
	}
}

func TestStreamsComeBackWhole(t *testing.T) {
	for _, size := range []int{0, 1, 64 << 10, 64<<10 + 1, 64<<10 + 2, MiB} {
		want := bytes.Repeat([]byte("abcdefg"), MiB)[:size]
		if got, err := ReadAll(bytes.NewReader(want), MiB); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes gave %d (%v)", size, len(got), err)
		}
	}
}

func TestDecode(t *testing.T) {
	for _, saved := range []string{"é!", "\ufeffé!", "\xff\xfe\xe9\x00!\x00", "\xfe\xff\x00\xe9\x00!"} {
		if text, err := Decode([]byte(saved)); err != nil || string(text) != "é!" {
			t.Errorf("Decode(%q) = %q, %v", saved, text, err)
		}
	}
}

func TestCreateReplacesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	if err := Create(path, []byte("first")); err != nil {
		t.Fatal(err)
	}
	if err := Create(path, []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second time: %v", err)
	}
	if data, err := os.ReadFile(path); string(data) != "first" {
		t.Errorf("the file holds %q, %v", data, err)
	}
}
