package opencode

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// contentVariable holds a whole configuration.
const contentVariable = "OPENCODE_CONFIG_CONTENT"

// openCodeFolder returns the folder of a project's settings, or with no project the user's.
func openCodeFolder(t install.Target, project string) string {
	switch {
	case project != "":
		return filepath.Join(project, ".opencode")
	case os.Getenv("OPENCODE_CONFIG_DIR") != "":
		return t.Folder("OPENCODE_CONFIG_DIR")
	default:
		return filepath.Join(t.Folder("XDG_CONFIG_HOME", ".config"), "opencode")
	}
}

// systemFolder returns the folder of an administrator's settings.
func systemFolder() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/opencode"
	case "windows":
		return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "opencode")
	}
	return "/etc/opencode"
}

// configFiles returns where OpenCode looks for the settings of a user who starts it in a folder. Later files win.
func configFiles(user, folder string, getenv func(string) string) []string {
	paths := filesIn(user)
	if named := getenv("OPENCODE_CONFIG"); named != "" {
		paths = append(paths, named)
	}
	downwards := slices.Collect(files.Upwards(folder))
	slices.Reverse(downwards)
	for _, below := range []string{"", ".opencode"} {
		for _, folder := range downwards {
			paths = append(paths, filesIn(filepath.Join(folder, below))...)
		}
	}
	return paths
}

func filesIn(folder string) []string {
	return []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc")}
}

// A config is one source of settings.
type config struct {
	source string // a path, or a variable
	gjson.Result
}

// readConfigs returns the settings that apply in a target's project. Later ones win.
func readConfigs(t install.Target) (configs []config, unreadable []error) {
	read := func(paths []string) {
		for _, path := range paths {
			if doc, err := install.ReadDocument(path, install.JSONWithComments); err != nil {
				unreadable = append(unreadable, err)
			} else {
				configs = append(configs, config{path, doc.Get()})
			}
		}
	}
	read(configFiles(openCodeFolder(t, ""), t.Project, os.Getenv))
	if content, err := hujson.Standardize([]byte(os.Getenv(contentVariable))); err == nil {
		configs = append(configs, config{contentVariable, gjson.ParseBytes(content)})
	}
	read(filesIn(systemFolder()))
	return configs, unreadable
}

// autoCompaction is what the settings say of OpenCode's automatic compaction.
type autoCompaction struct {
	offIn  string       // the source that switches it off, if one does
	buffer gjson.Result // a number of tokens, or a share such as "20%"
}

func autoCompactionIn(configs []config) autoCompaction {
	var a autoCompaction
	for _, c := range configs {
		switch c.Get("compaction.auto").Type {
		case gjson.False:
			a.offIn = c.source
		case gjson.True:
			a.offIn = ""
		}
		for _, key := range []string{"compaction.reserved", "compaction.buffer"} { // the first is its name in V1
			if buffer := c.Get(key); buffer.Exists() {
				a.buffer = buffer
			}
		}
	}
	return a
}

// readAutoCompaction returns the settings for a session in a folder. Doctor reports a file that cannot be read.
func readAutoCompaction(folder string) autoCompaction {
	home, _ := os.UserHomeDir() // without a home there are no settings in it
	configs, _ := readConfigs(install.Target{Home: home, Project: folder})
	return autoCompactionIn(configs)
}

// timingOff returns why the plugin must not choose its moments, or "".
func (a autoCompaction) timingOff() string {
	if a.offIn == "" {
		return ""
	}
	return "compaction.auto is false in " + a.offIn
}

// threshold returns the size at which OpenCode compacts. By default that is with 15%
// of the window left, and with 16,000 tokens if the window is at least twice that.
func (a autoCompaction) threshold(window int) int {
	buffer := int(a.buffer.Num)
	if percent, err := strconv.ParseFloat(strings.TrimSuffix(a.buffer.Str, "%"), 64); err == nil {
		buffer = int(math.Round(float64(window) * percent / 100))
	}
	if a.buffer.Exists() && buffer >= 0 && buffer < window {
		return window - buffer
	}
	const leastBuffer = 16_000
	buffer = window * 15 / 100
	if window >= 2*leastBuffer {
		buffer = max(buffer, leastBuffer)
	}
	return window - buffer
}
