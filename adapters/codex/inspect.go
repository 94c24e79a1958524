package codex

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

func inspect(s *install.Status, t install.Target) {
	config := readConfig(s, filepath.Join(codexHome(t), "config.toml"))
	trusted := true
	var hooksIn source
	sources := findSources(s, t, config)
	for _, from := range sources {
		before, after := ourHandlers(from.events, "PreCompact"), ourHandlers(from.events, "SessionStart")
		hooks := slices.Concat(before, after)
		if len(hooks) == 0 {
			continue
		}
		s.Locations = append(s.Locations, slices.Repeat([]string{from.path}, max(len(before), len(after)))...)
		hooksIn = from
		checkHooks(s, from, hooks, after)
		trusted = checkTrust(s, from, hooks, config) && trusted
	}
	if len(s.Locations) == 0 {
		return
	}
	s.Trusted = &trusted
	checkTool(s, sources, hooksIn)
	if switchesHooksOff(config) {
		s.Problem("Codex runs no hooks, because its config.toml switches them off", "remove `hooks = false` under [features]")
	}
	inspectPolicy(s)
	if hasPredecessor(sources, config) {
		s.Problem("save-token-jev is installed in Codex too, so the work is restored twice", "remove its plugin or its hooks")
	}
}

func hasPredecessor(sources []source, config gjson.Result) bool {
	const predecessor = "save-token-jev"
	for id, plugin := range config.Get("plugins").ForEach {
		if strings.HasPrefix(id.Str, predecessor+"@") && plugin.Get("enabled").Type != gjson.False {
			return true
		}
	}
	return slices.ContainsFunc(sources, func(from source) bool {
		return strings.Contains(from.events.Get("SessionStart.#.hooks.#.command").Raw, predecessor)
	})
}

// checkHooks finds hooks that were edited into something that cannot work.
func checkHooks(s *install.Status, from source, hooks, restoring []handler) {
	reinstall := install.Reinstall(name, from.project)
	if len(restoring) == 0 {
		s.Problem(from.path+" has no SessionStart hook for tokenstamp, so nothing is restored", reinstall)
	} else if restoring[0].definition.Get("additionalContextLimit").Raw != "0" {
		s.Problem("the SessionStart hook in "+from.path+" lets Codex cut what is restored", reinstall)
	}
	if binary := hooks[0].command.program; filepath.IsAbs(binary) && !install.CanRun(binary) {
		s.Problem(fmt.Sprintf("the hooks in %s start %s, which is gone", from.path, binary), reinstall)
	}
	if runtime.GOOS == "windows" && failsInPowerShell(hooks[0].definition.Get("command").Str) {
		s.Problem("PowerShell cannot run the hooks in "+from.path+", which begin with a quoted path", reinstall)
	}
}

func checkTrust(s *install.Status, from source, hooks []handler, config gjson.Result) bool {
	if from.project != "" && !slices.ContainsFunc(install.ProjectFolders(from.project), func(dir string) bool {
		return config.Get("projects."+gjson.Escape(dir)+".trust_level").Str == "trusted"
	}) {
		s.Problem("Codex does not read "+from.path+", because the project is not trusted", trustProjectFix)
		return false
	}
	for _, hook := range hooks {
		state := config.Get("hooks.state." + gjson.Escape(hook.trustKey(from.key)))
		about := fmt.Sprintf("the %s hook in %s", hook.event, from.path)
		switch hash := state.Get("trusted_hash").Str; {
		case hash == "":
			s.Problem(about+" is not trusted, so Codex skips it", trustHooksFix)
		case hash != hook.hash():
			s.Problem(about+" has changed since it was trusted, so Codex skips it", trustHooksFix)
		case state.Get("enabled").Type == gjson.False:
			s.Problem(about+" is switched off", "start Codex, enter /hooks and switch it on")
		default:
			continue
		}
		return false
	}
	return true
}
