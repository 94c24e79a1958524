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

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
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

// readConfigs returns the settings that apply in a target's project.
func readConfigs(s *install.Status, t install.Target) install.Sources {
	configs := s.Read(install.JSONWithComments, configFiles(openCodeFolder(t, ""), t.Project, os.Getenv)...)
	if doc, err := install.ParseDocument([]byte(os.Getenv(contentVariable)), install.JSONWithComments); err == nil {
		configs = append(configs, install.Source{Name: contentVariable, Document: doc})
	}
	return append(configs, s.Read(install.JSONWithComments, filesIn(systemFolder())...)...)
}

// sessionConfigs returns the settings for a session in a folder. Doctor reports a file that cannot be read.
func sessionConfigs(folder string) install.Sources {
	home, _ := os.UserHomeDir() // without a home there are no settings in it
	return readConfigs(&install.Status{}, install.Target{Home: home, Project: folder})
}

// timingOff returns why the plugin must not choose its moments, or "".
func timingOff(configs install.Sources) string {
	if auto, source := configs.Get("compaction", "auto"); auto.Type == gjson.False {
		return "compaction.auto is false in " + source
	}
	return ""
}

// threshold returns the size at which OpenCode compacts. By default that is with 15%
// of the window left, and with 16,000 tokens if the window is at least twice that.
func threshold(configs install.Sources, window int) int {
	var setting gjson.Result // a number of tokens, or a share such as "20%"
	for _, c := range configs {
		if given := rawjson.First(c.Get("compaction"), "buffer", "reserved"); given.Exists() { // the second is its name in V1
			setting = given
		}
	}
	buffer := int(setting.Num)
	if percent, err := strconv.ParseFloat(strings.TrimSuffix(setting.Str, "%"), 64); err == nil {
		buffer = int(math.Round(float64(window) * percent / 100))
	}
	if setting.Exists() && buffer >= 0 && buffer < window {
		return window - buffer
	}
	const leastBuffer = 16_000
	buffer = window * 15 / 100
	if window >= 2*leastBuffer {
		buffer = max(buffer, leastBuffer)
	}
	return window - buffer
}
