package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
	checkTool(s, t, sources, hooksIn)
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
	switch command := hooks[0].command; {
	case filepath.IsAbs(command.program) && !install.CanRun(command.program):
		s.Problem(fmt.Sprintf("the hooks in %s start %s, which is gone", from.path, command.program), reinstall)
	case command.program == install.Program && !command.setsPath() && from.key == from.path && runtime.GOOS != "windows":
		s.Problem("the hooks in "+from.path+" fail whenever Codex is started without your PATH, as from a desktop", reinstall)
	}
}

func checkTrust(s *install.Status, from source, hooks []handler, config gjson.Result) bool {
	if from.project != "" && trustIn(config, install.TrustFolders(from.project)...) != "trusted" {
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

// A source is one place from which Codex loads hooks or servers. It runs the hooks of them all.
type source struct {
	path    string
	key     string       // what the trust entries of its hooks begin with
	events  gjson.Result // the value of "hooks"
	server  gjson.Result // the MCP server with our name
	project string       // the folder that must be trusted for it to load, if any
}

func readConfig(s *install.Status, path string) gjson.Result {
	text, err := files.Read(path, install.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Unreadable(err)
	}
	config, err := parseConfig(string(text))
	if err != nil {
		s.Unreadable(fmt.Errorf("%s cannot be parsed: %w", path, err))
	}
	return config
}

// findSources returns the project's sources, the nearest first, then the user's, then those of plugins.
func findSources(s *install.Status, t install.Target, config gjson.Result) []source {
	home := codexHome(t)
	userConfig := filepath.Join(home, "config.toml")
	var sources []source
	projects := install.ProjectFolders(t.Project)
	top := projects[len(projects)-1]
	for _, project := range projects {
		dir := filepath.Join(project, ".codex")
		if dir == home {
			continue
		}
		// In a git worktree, Codex takes the hooks from the same place in the main checkout.
		file := readHooks(s, filepath.Join(files.MainCheckout(top), dir[len(top):], "hooks.json"))
		path := filepath.Join(dir, "config.toml")
		file.project = project
		sources = append(sources, file, configSource(path, readConfig(s, path), project))
	}
	sources = append(sources, readHooks(s, filepath.Join(home, "hooks.json")), configSource(userConfig, config, ""))
	for id, plugin := range config.Get("plugins").ForEach {
		pluginName, _, _ := strings.Cut(id.Str, "@")
		if pluginName != install.Program || plugin.Get("enabled").Type == gjson.False {
			continue
		}
		if dir, isCached := cachedPlugin(home, id.Str); isCached {
			from := readHooks(s, filepath.Join(dir, "hooks", "hooks.json"))
			from.key = id.Str + ":hooks/hooks.json"
			servers, _ := files.Read(filepath.Join(dir, pluginServerFile), install.MaxFileSize) // the first release has none
			sources = append(sources, from, source{path: filepath.Join(dir, pluginServerFile), server: gjson.GetBytes(servers, pluginServerKey)})
		}
	}
	return sources
}

func configSource(path string, config gjson.Result, project string) source {
	return source{path: path, key: path, events: config.Get("hooks"), server: config.Get(serverKey), project: project}
}

func readHooks(s *install.Status, path string) source {
	doc, err := install.ReadDocument(path, install.StrictJSON)
	if err != nil {
		s.Unreadable(err)
		return source{}
	}
	if problem, ok := refusal(path, doc); ok {
		s.Problems = append(s.Problems, problem)
	}
	return source{path: path, key: path, events: doc.Get("hooks")}
}

// refusal reports why Codex would ignore a hooks.json that is valid JSON.
func refusal(path string, doc *install.Document) (install.Problem, bool) {
	if doc.HasBOM() {
		return install.Problem{What: fmt.Sprintf("Codex ignores %s because it begins with a byte order mark", path), Fix: "save it as UTF-8 without one"}, true
	}
	for key := range doc.Get().ForEach {
		if key.Str != "hooks" && key.Str != "description" {
			return install.Problem{What: fmt.Sprintf(`Codex ignores %s because it has keys besides "hooks" and "description"`, path), Fix: "remove those keys"}, true
		}
	}
	return install.Problem{}, false
}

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
