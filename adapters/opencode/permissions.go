package opencode

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
)

// permissions allow and deny tools and skills. They are those of one or more configuration files, in the order in which OpenCode reads them.
type permissions []permission

// A permission's action and resource may have wildcards.
type permission struct{ action, resource, effect string }

// add appends the rules of one file: the table of OpenCode V1, which V2 still obeys, and then the list of V2.
func (rules *permissions) add(config gjson.Result) {
	for action, value := range config.Get("permission").ForEach {
		if action.Str == "task" {
			action.Str = "subagent" // its name in V2
		}
		if !value.IsObject() {
			*rules = append(*rules, permission{action.Str, "*", value.Str})
			continue
		}
		for resource, effect := range value.ForEach {
			*rules = append(*rules, permission{action.Str, resource.Str, effect.Str})
		}
	}
	for _, entry := range config.Get("permissions").Array() {
		*rules = append(*rules, permission{entry.Get("action").Str, entry.Get("resource").Str, entry.Get("effect").Str})
	}
}

// deny goes by the last rule that matches. With the resource "*" it asks about the whole of an action.
func (rules permissions) deny(action, resource string) bool {
	for _, r := range slices.Backward(rules) {
		if match.Match(action, r.action) && match.Match(resource, r.resource) {
			return r.effect == "deny"
		}
	}
	return false
}
