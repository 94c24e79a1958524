// Package permission reads the rules by which OpenCode's configuration allows and denies tools and skills.
package permission

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
)

// Rules are those of one or more configuration files, in the order in which OpenCode reads them.
type Rules []rule

// A rule's action and resource may have wildcards.
type rule struct{ action, resource, effect string }

// Add appends the rules of one file: the table of OpenCode V1, which V2 still obeys, and then the list of V2.
func (rules *Rules) Add(config gjson.Result) {
	for action, value := range config.Get("permission").ForEach {
		if action.Str == "task" {
			action.Str = "subagent" // its name in V2
		}
		if !value.IsObject() {
			*rules = append(*rules, rule{action.Str, "*", value.Str})
			continue
		}
		for resource, effect := range value.ForEach {
			*rules = append(*rules, rule{action.Str, resource.Str, effect.Str})
		}
	}
	for _, entry := range config.Get("permissions").Array() {
		*rules = append(*rules, rule{entry.Get("action").Str, entry.Get("resource").Str, entry.Get("effect").Str})
	}
}

// Deny goes by the last rule that matches. With the resource "*" it asks about the whole of an action.
func (rules Rules) Deny(action, resource string) bool {
	for _, r := range slices.Backward(rules) {
		if match.Match(action, r.action) && match.Match(resource, r.resource) {
			return r.effect == "deny"
		}
	}
	return false
}
