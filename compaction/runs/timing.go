package runs

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// TimingFile holds one line, which says why a host's plugin has stopped choosing its moments. Install removes it.
func TimingFile(dir, host string) string { return filepath.Join(dir, host+".timing-stopped") }

// StopTiming notes a surprise, after which a host's plugin leaves the timing to the host.
func StopTiming(dir, host, why string) error {
	if err := datadir.Prepare(dir); err != nil {
		return err
	}
	return files.Replace(TimingFile(dir, host), []byte(why+"\n"), datadir.FileMode)
}

// TimingStopped returns what StopTiming noted, or "".
func TimingStopped(dir, host string) string {
	why, _ := os.ReadFile(TimingFile(dir, host)) // usually there is no such file
	return strings.TrimSpace(string(why))
}
