package codex

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/adapters/plugins"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// hookedEvents are the events that the plugin's hooks.json has a group for.
var hookedEvents = []string{"PreCompact", "SessionStart"}

const (
	trustHooksFix   = "start Codex and trust both tokenstamp hooks, when it asks or under /hooks"
	trustProjectFix = "start Codex in the project and answer yes when it asks whether to trust the folder"
)

// codexHome spells the folder as Codex does in its trust entries: it follows links only in CODEX_HOME.
func codexHome(t install.Target) string {
	home := t.Folder("CODEX_HOME", ".codex")
	if resolved, err := filepath.EvalSymlinks(home); err == nil && os.Getenv("CODEX_HOME") != "" {
		return resolved
	}
	return home
}

// settingsFolder returns the folder with the target's hooks.json and config.toml.
func settingsFolder(t install.Target) string {
	if t.ForProject {
		return filepath.Join(t.Project, ".codex")
	}
	return codexHome(t)
}

func hooksFile(t install.Target) string { return filepath.Join(settingsFolder(t), "hooks.json") }

func configFile(t install.Target) string { return filepath.Join(settingsFolder(t), "config.toml") }

// programFor returns how the hooks and the server name the binary, since Codex may be started without the user's PATH.
// The user's own files have its path. A project's are shared, so they keep the name, after a shell's
// assignment that adds its folder to the PATH. Windows has no such shell, and needs none to get the PATH.
func programFor(t install.Target) (program, assignment string) {
	path, err := exec.LookPath(t.Binary)
	switch {
	case err != nil:
		return t.Binary, ""
	case !t.ForProject:
		return path, ""
	case t.Binary != install.Program || runtime.GOOS == "windows":
		return t.Binary, ""
	}
	start, folder := `"$PATH:"`, filepath.Dir(path)
	if rest, ok := strings.CutPrefix(folder, t.Home+"/"); ok {
		start, folder = `"$PATH:$HOME/"`, rest
	}
	quoted, _ := syntax.Quote(folder, syntax.LangBash) // fails only for a NUL, which no path has
	return t.Binary, "PATH=" + start + quoted
}

// editConfig plans an edit of a config.toml that can be parsed.
func editConfig(p *install.Plan, t install.Target, edit func(text string, config gjson.Result) string) error {
	return p.EditText(configFile(t), func(text string) (string, error) {
		config, err := parseConfig(text)
		if err != nil {
			return "", fmt.Errorf("it cannot be parsed: %w", err)
		}
		return edit(text, config), nil
	})
}

func planInstall(p *install.Plan, t install.Target) error {
	path := hooksFile(t)
	var dataDir string
	err := p.EditJSON(path, func(doc *install.Document) error {
		if problem, ok := refusal(path, doc); ok {
			p.Note("%s: %s.", problem.What, problem.Fix)
		}
		for _, event := range hookedEvents {
			if err := putHook(p, doc, event, t); err != nil {
				return err
			}
		}
		dataDir = ourHandlers(doc.Get("hooks"), "SessionStart")[0].command.dataDir()
		return nil
	})
	if err != nil {
		return err
	}
	var limit int
	err = editConfig(p, t, func(text string, config gjson.Result) string {
		text = withLimit(withServer(p, t, text, config.Get(serverKey), dataDir), t.CompactAt)
		limit = installedLimit(text)
		return text
	})
	if err != nil {
		return err
	}
	if t.ForProject {
		p.Note("Codex reads a project's hooks only if you trust the project: %s.", trustProjectFix)
	}
	p.Note("Codex skips a hook until you trust it: %s. `tokenstamp doctor` checks that.", trustHooksFix)
	if limit > 0 {
		p.Note("Codex will now compact at %s tokens, and tokenstamp gives back the recent work after each summary.\n"+
			"To go back to its own limit, run `%s`.", show.Comma(limit), t.Command("uninstall", name))
	} else {
		p.Note("After each of Codex's summaries, tokenstamp gives back the recent work. That does not lower the bill.\n"+
			"To spend less, have it compact earlier: `%s --compact-at 120k`.", t.Command("install", name))
	}
	return nil
}

// putHook leaves exactly one hook of ours for an event. Codex ties trust to
// a hook's position, so a new group goes last and an old one is renewed in place.
func putHook(p *install.Plan, doc *install.Document, event string, t install.Target) error {
	file, err := plugins.Files.ReadFile("codex/hooks/hooks.json")
	if err != nil {
		return err
	}
	events := gjson.GetBytes(file, "hooks")
	hooks := ourHandlers(doc.Get("hooks"), event)
	// The command of an installed hook goes before the plugin's, for what the user added to it.
	command, err := slices.Concat(hooks, ourHandlers(events, event))[0].command.installed(t)
	if err != nil {
		return err
	}
	group, err := sjson.Set(events.Get(event+".0").Raw, "hooks.0.command", command)
	if err != nil {
		return err
	}
	if len(hooks) > 0 && hooks[0].alone {
		removeHooks(p, doc, hooks[1:])
		return doc.Set(json.RawMessage(group), hooks[0].groupPath()...)
	}
	removeHooks(p, doc, hooks)
	return doc.Push(json.RawMessage(group), "hooks", event)
}

func planUninstall(p *install.Plan, t install.Target) error {
	if t.ForProject {
		p.Tidy(settingsFolder(t))
	}
	err := editConfig(p, t, func(text string, config gjson.Result) string {
		return withoutLimit(withoutServer(p, t, text, config.Get(serverKey)))
	})
	if err != nil {
		return err
	}
	return p.EditJSON(hooksFile(t), func(doc *install.Document) error {
		for _, event := range hookedEvents {
			removeHooks(p, doc, ourHandlers(doc.Get("hooks"), event))
		}
		return nil
	})
}

func removeHooks(p *install.Plan, doc *install.Document, hooks []handler) {
	if len(hooks) > 0 && !hooks[0].last {
		p.Note("Codex ties trust to a hook's position, and later %s hooks move up: enter /hooks in Codex and trust them again.", hooks[0].event)
	}
	for _, hook := range slices.Backward(hooks) {
		if hook.alone {
			doc.Remove(hook.groupPath()...)
		} else {
			doc.Remove(append(hook.groupPath(), "hooks", strconv.Itoa(hook.index))...)
		}
	}
}
