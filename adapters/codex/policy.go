package codex

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

// requirementsFile is where an administrator puts the settings that users cannot override. Tests change it.
var requirementsFile = func() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("ProgramData"), "OpenAI", "Codex", "requirements.toml")
	}
	return "/etc/codex/requirements.toml"
}

// inspectPolicy reports the requirements that keep the hooks or the recall tool from working.
func inspectPolicy(s *install.Status) {
	const fix = "ask your administrator to change that"
	path := requirementsFile()
	requirements := readConfig(s, path)
	switch {
	case requirements.Get("allow_managed_hooks_only").Bool():
		s.Problem("a policy blocks the hooks: allow_managed_hooks_only in "+path, fix)
	case switchesHooksOff(requirements):
		s.Problem("a policy blocks the hooks: they are switched off in "+path, fix)
	}
	if requirements.Get("mcp_servers").Exists() && !requirements.Get(serverKey).Exists() {
		s.Problem("a policy blocks the recall tool: it is not among the mcp_servers in "+path, fix)
		s.RecallTool = false
	}
}

func switchesHooksOff(config gjson.Result) bool {
	return config.Get("features.hooks").Type == gjson.False
}
