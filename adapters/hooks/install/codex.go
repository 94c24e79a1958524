package install

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tokenstamp/tokenstamp/adapters/plugins"
)

// codexEvents are the events that the plugin's hooks.json has a group for.
var codexEvents = []string{"PreCompact", "SessionStart"}

const (
	trustHooksFix   = "start Codex, enter /hooks and trust both tokenstamp hooks"
	trustProjectFix = "start Codex in the project and answer yes when it asks whether to trust the folder"
)

// ourCommand matches a command line that starts tokenstamp as a hook.
var ourCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*[\s/\\'"])?tokenstamp[^\s/\\]*\s+(--compact|compact|hook\s+codex)(\s|$)`)
})

func codexHome(t Target) string { return t.folder("CODEX_HOME", ".codex") }

func codexHooksFile(t Target) string {
	if t.ForProject {
		return filepath.Join(t.Project, ".codex", "hooks.json")
	}
	return filepath.Join(codexHome(t), "hooks.json")
}

func installCodex(p *Plan, t Target) error {
	err := p.editJSON(codexHooksFile(t), strictJSON, func(doc *document) error {
		for _, event := range codexEvents {
			if err := putCodexHook(doc, event, t.Binary); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if t.ForProject {
		p.note("Codex reads a project's hooks only if you trust the project: %s.", trustProjectFix)
	}
	p.note("Codex silently skips a hook until you trust it: %s. `tokenstamp doctor` checks that.", trustHooksFix)
	return nil
}

// putCodexHook leaves exactly one hook of ours for an event. Codex ties trust to
// a hook's position, so a new group goes last and an old one is renewed in place.
func putCodexHook(doc *document, event, binary string) error {
	group, err := codexGroup(event, binary)
	if err != nil {
		return err
	}
	hooks := ourCodexHooks(doc.get("hooks"), event)
	if len(hooks) > 0 && hooks[0].alone {
		removeCodexHooks(doc, hooks[1:])
		return doc.set(group, hooks[0].groupPath()...)
	}
	removeCodexHooks(doc, hooks)
	return doc.push(group, "hooks", event)
}

// codexGroup returns the plugin's group for an event, with the command for a binary.
func codexGroup(event, binary string) (json.RawMessage, error) {
	file, err := plugins.Files.ReadFile("codex/hooks/hooks.json")
	if err != nil {
		return nil, err
	}
	word, err := shellWord(binary)
	if err != nil {
		return nil, err
	}
	group := gjson.GetBytes(file, "hooks."+event+".0")
	command := word + strings.TrimPrefix(group.Get("hooks.0.command").Str, program)
	return sjson.SetBytes([]byte(group.Raw), "hooks.0.command", command)
}

// shellWord quotes a path for the shell in which Codex runs hooks.
func shellWord(path string) (string, error) {
	if runtime.GOOS == "windows" && path != program {
		return `"` + path + `"`, nil
	}
	return syntax.Quote(path, syntax.LangBash)
}

func uninstallCodex(p *Plan, t Target) error {
	if t.ForProject {
		p.tidy = append(p.tidy, filepath.Dir(codexHooksFile(t)))
	}
	return p.editJSON(codexHooksFile(t), strictJSON, func(doc *document) error {
		for _, event := range codexEvents {
			removeCodexHooks(doc, ourCodexHooks(doc.get("hooks"), event))
		}
		return nil
	})
}

func removeCodexHooks(doc *document, hooks []codexHook) {
	for _, hook := range slices.Backward(hooks) {
		if hook.alone {
			doc.remove(hook.groupPath()...)
		} else {
			doc.remove(append(hook.groupPath(), "hooks", strconv.Itoa(hook.index))...)
		}
	}
}

// A codexHook is one handler that starts tokenstamp.
type codexHook struct {
	event            string
	group, index     int
	alone            bool // in its group
	matcher, handler gjson.Result
}

func (h codexHook) groupPath() []string { return []string{"hooks", h.event, strconv.Itoa(h.group)} }

// ourCodexHooks returns our handlers for an event, from the value of a file's "hooks".
func ourCodexHooks(events gjson.Result, event string) []codexHook {
	var hooks []codexHook
	for g, group := range events.Get(event).Array() {
		handlers := group.Get("hooks").Array()
		for i, handler := range handlers {
			if ourCommand().MatchString(handler.Get("command").Str) {
				hooks = append(hooks, codexHook{event, g, i, len(handlers) == 1, group.Get("matcher"), handler})
			}
		}
	}
	return hooks
}
