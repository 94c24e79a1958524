package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tokenstamp/tokenstamp/"

// mayReach lists what each layer must do with, directly or through internal/.
var mayReach = map[string][]string{
	"core":       {"core"},
	"compaction": {"core", "compaction"},
	"adapters":   {"core", "compaction", "adapters"},
	"lsp":        {"core", "lsp", "go.lsp.dev"},
}

func layerOf(path string) string {
	layer, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
	return layer
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		allowed, isLayer := mayReach[layerOf(paths[0])]
		if !isLayer {
			continue
		}
		seen[layerOf(paths[0])] = true
		for _, path := range paths[1:] {
			layer := layerOf(path)
			isRuled := layer == "go.lsp.dev" || strings.HasPrefix(path, module) && layer != "internal"
			if isRuled && !slices.Contains(allowed, layer) {
				t.Errorf("%s depends on %s", paths[0], path)
			}
		}
	}
	if len(seen) != len(mayReach) {
		t.Errorf("found only the layers %v", seen)
	}
}
