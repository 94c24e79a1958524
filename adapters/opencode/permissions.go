package opencode

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
)

// permissions allow and deny tools and skills. They are those of one or more configuration files, in the order in which OpenCode reads them.
type permissions []permission

// A permission's action and resource may have wildcards.
type permission struct{ action, resource, effect string }

// add appends the rules of one file or agent: the two tables of OpenCode V1, which V2 still obeys, and then the list of V2.
func (rules *permissions) add(config gjson.Result) {
	inV2 := func(action string) string {
		if action == "task" {
			return "subagent"
		}
		return cmp.Or(action, "*") // one effect can stand for the whole table
	}
	for tool, isOn := range config.Get("tools").ForEach {
		if effect := map[string]string{"true": "allow", "false": "deny"}[isOn.String()]; effect != "" {
			*rules = append(*rules, permission{inV2(tool.Str), "*", effect})
		}
	}
	for action, value := range config.Get("permission").ForEach {
		action.Str = inV2(action.Str)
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
