package datadir

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// StateLifetime is how long a hook's state is of use. It is short, since a state holds
// unmasked text, and the host's own log can always give that again.
const StateLifetime = 24 * time.Hour

const stateSuffix = "-state"

// StateFolder returns the name of the folder in which a host's hook leaves files for its next run.
func StateFolder(host string) string { return host + stateSuffix }

// Sweep removes every host's state that is past its lifetime, or dated as far in the future.
// Lock calls it, so that a state goes even if its own host never runs again. What fails is left for the next time.
func Sweep(dir string) {
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		path := filepath.Join(dir, folder.Name())
		// The data folder may have other uses. A folder of ours has our lock in it.
		if _, err := os.Stat(filepath.Join(path, lockName)); err != nil || !strings.HasSuffix(path, stateSuffix) {
			continue
		}
		files, _ := os.ReadDir(path)
		for _, file := range files {
			info, err := file.Info()
			if err == nil && file.Name() != lockName && time.Since(info.ModTime()).Abs() > StateLifetime {
				_ = os.Remove(filepath.Join(path, file.Name()))
			}
		}
	}
}
