package host

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func TestAHostThatIsTooOld(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the host is a shell script")
	}
	h := Host{Name: "agent", Title: "Agent", Setup: Setup{
		OldestVersion: "2.1.287",
		Upgrade:       "update it",
		Install:       func(*install.Plan, install.Target) error { return nil },
		Inspect:       func(s *install.Status, _ install.Target) { s.Locations = []string{"here"} },
	}}
	uninstalled := h
	uninstalled.Setup.Inspect = func(*install.Status, install.Target) {}
	for script, isTooOld := range map[string]bool{
		"echo 2.1.99 '(Agent)'": true,
		"echo agent v1.18.300":  true,
		"echo 2.1.287":          false,
		"echo 2.10.0-beta.1":    false,
		"echo 0.0.0-dev":        false,
		"echo unknown":          false,
		"echo 1.0.0; exit 1":    false,
	} {
		dir := t.TempDir()
		t.Setenv("PATH", dir)
		if err := os.WriteFile(filepath.Join(dir, h.Name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
		target := install.Target{Binary: install.Program}
		plan, _ := h.Install(target)
		before := uninstalled.Inspect(target)
		if len(before.Problems) > 0 {
			t.Errorf("%s: without an install, the problems are %q", script, before.Problems)
		}
		for _, said := range []string{before.Note, fmt.Sprint(plan.Notes), fmt.Sprint(h.Inspect(target).Problems)} {
			if strings.Contains(said, "needs 2.1.287 or later") != isTooOld {
				t.Errorf("%s: %s", script, said)
			}
		}
	}
}

func TestWhatAReleaseKeptStillHolds(t *testing.T) {
	const stored = "../../testdata/stored/install-1/"
	kept, err := settings.ReadKept(stored+"config", "claude")
	if err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string]string{
		"/home/dev/depot/vans": "map[scorer:auto timing:auto]",
		"/home/dev/depot2":     "map[timing:host]",
	} {
		if got := fmt.Sprint(kept.For(folder)); got != want {
			t.Errorf("in %s: got %s, want %s", folder, got, want)
		}
	}
	s := &settings.Settings{DataDir: stored + "data"}
	pi, claude := Host{Name: "pi"}.TimingOff(s, ""), Host{Name: "claude"}.TimingOff(s, "")
	if !strings.HasPrefix(pi, "it stopped because the host wrote a summary;") || claude != "" {
		t.Errorf("pi's timing is off for %q, and Claude Code's for %q", pi, claude)
	}
}
