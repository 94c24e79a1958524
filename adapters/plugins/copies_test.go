package plugins

import (
	"bytes"
	"testing"
)

// Each plugin's folder must load alone, so these files are copied rather than shared.
func TestTheNodePluginsRunTheBinaryAlike(t *testing.T) {
	for _, name := range []string{"binary.js", "answers.d.ts"} {
		original, err := Files.ReadFile("opencode/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if copied, _ := Files.ReadFile("pi/" + name); !bytes.Equal(original, copied) {
			t.Errorf("pi/%s differs from opencode/%[1]s; copy the one that you changed", name)
		}
	}
}
