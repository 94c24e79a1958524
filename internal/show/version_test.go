package show

import (
	"os"
	"testing"

	"github.com/tidwall/gjson"
)

func TestPackagesNameThisRelease(t *testing.T) {
	for _, path := range []string{
		"editors/vscode/package.json",
		"adapters/plugins/claude/.claude-plugin/plugin.json",
		"adapters/plugins/codex/.codex-plugin/plugin.json",
		"adapters/plugins/opencode/package.json",
	} {
		manifest, err := os.ReadFile("../../" + path)
		if got := gjson.GetBytes(manifest, "version").Str; got != Version {
			t.Errorf("%s has the version %q, not %s (%v)", path, got, Version, err)
		}
	}
}
