package codex

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A handler is one entry of hooks.json that starts tokenstamp.
type handler struct {
	event               string
	group, index        int
	alone               bool // in its group
	last                bool // of its event
	matcher, definition gjson.Result
	command             hookCommand
}

// ourHandlers returns our handlers for an event, from the value of a file's "hooks".
func ourHandlers(events gjson.Result, event string) []handler {
	var hooks []handler
	groups := events.Get(event).Array()
	for g, group := range groups {
		handlers := group.Get("hooks").Array()
		for i, definition := range handlers {
			if command, ok := parseOurCommand(definition.Get("command").Str); ok {
				last := g == len(groups)-1 && i == len(handlers)-1
				hooks = append(hooks, handler{event, g, i, len(handlers) == 1, last, group.Get("matcher"), definition, command})
			}
		}
	}
	return hooks
}

func (h handler) groupPath() []string { return []string{"hooks", h.event, strconv.Itoa(h.group)} }

// trustKey returns the name of the hook's entry in config.toml.
func (h handler) trustKey(source string) string {
	return fmt.Sprintf("%s:%s:%d:%d", source, h.eventName(), h.group, h.index)
}

func (h handler) eventName() string {
	if h.event == "PreCompact" {
		return "pre_compact"
	}
	return "session_start"
}

// hash returns what Codex stores when the user trusts a hook: the
// SHA-256 of its definition with sorted keys and defaults filled in.
func (h handler) hash() string {
	const defaultTimeout, defaultContextLimit = 600, "2500"
	fields := map[string]any{"async": false, "timeout": defaultTimeout}
	for _, key := range []string{"type", "command", "async", "timeout", "statusMessage", "additionalContextLimit"} {
		value := h.definition.Get(key)
		if value.Type != gjson.Null && (key != "additionalContextLimit" || value.Raw != defaultContextLimit) {
			fields[key] = value.Value()
		}
	}
	definition := map[string]any{"event_name": h.eventName(), "hooks": []any{fields}}
	if h.matcher.Type == gjson.String {
		definition["matcher"] = h.matcher.Str
	}
	text, _ := rawjson.Marshal(definition) // values that came from JSON always encode
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}
