package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tokenstamp/tokenstamp/"

// mayImport lists the top-level folders from the bottom up, each with the others that it may import.
// Each names only folders before it, so no two folders can come to import each other.
var mayImport = []struct {
	folder string
	others []string
}{
	{"internal", nil},
	{"core", []string{"internal"}},
	{"compaction", []string{"internal", "core/tokens"}},
	{"adapters", []string{"internal", "core", "compaction"}},
	{"lsp", []string{"internal", "core"}},
	{"cmd", []string{"internal", "core", "compaction", "adapters", "lsp"}},
}

// hostFolders know one host each. Only the table in adapters/hosts and the commands import them.
var hostFolders = []string{"adapters/claude", "adapters/codex", "adapters/opencode", "adapters/pi"}

const mostPackages = 45

func isIn(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

func isInAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return isIn(path, folder) })
}

func isAllowed(importer, imported string) bool {
	if isIn(imported, "internal/dev") || slices.Contains(hostFolders, imported) && !isInAny(importer, []string{"adapters/hosts", "cmd"}) {
		return false
	}
	for _, rule := range mayImport {
		if isIn(importer, rule.folder) {
			return isIn(imported, rule.folder) || isInAny(imported, rule.others)
		}
	}
	return false
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := 0
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer, isOurs := strings.CutPrefix(paths[0], module)
		if !isOurs {
			continue
		}
		packages++
		for _, path := range paths[1:] {
			imported, isOurs := strings.CutPrefix(path, module)
			if isOurs && !isAllowed(importer, imported) || isIn(path, "go.lsp.dev") && importer != "lsp" {
				t.Errorf("%s imports %s", importer, imported)
			}
		}
	}
	if packages < len(mayImport) || packages > mostPackages {
		t.Errorf("the binary has %d of our packages, and may have %d", packages, mostPackages)
	}
}

func TestTheImportRulesAllowNoCycle(t *testing.T) {
	var below []string
	for _, rule := range mayImport {
		for _, other := range rule.others {
			if !isInAny(other, below) {
				t.Errorf("%s may import %s, which is not below it", rule.folder, other)
			}
		}
		below = append(below, rule.folder)
	}
}
