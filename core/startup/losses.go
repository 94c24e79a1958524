package startup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// namesRoom is the part of a line, in bytes, that the names of a group's items may fill.
const namesRoom = 45

// A loss is the items of one kind that a host cuts in one way, for one reason.
type loss struct {
	loading.Cause
	kind  loading.Kind
	state loading.State

	items []loading.Item
}

// losses groups what the host sends less than all of, the unintended first.
func (h Host) losses() []*loss {
	type key struct {
		loading.Cause
		kind  loading.Kind
		state loading.State
	}
	var losses []*loss
	groups := map[key]*loss{}
	for _, item := range h.Items {
		if item.State == loading.Full || item.Path == "" {
			continue
		}
		k := key{item.Cause, item.Kind, item.State}
		if groups[k] == nil {
			groups[k] = &loss{Cause: item.Cause, kind: item.Kind, state: item.State}
			losses = append(losses, groups[k])
		}
		groups[k].items = append(groups[k].items, item)
	}
	unintended := slices.DeleteFunc(slices.Clone(losses), func(l *loss) bool { return l.Intended })
	return append(unintended, slices.DeleteFunc(losses, func(l *loss) bool { return !l.Intended })...)
}

// headline names the items and what becomes of them. Escape keeps their names from being more than text.
func (l *loss) headline(escape func(string) string, namesAll bool) string {
	first := l.items[0]
	outcome := map[loading.State]string{loading.NameOnly: "listed by name alone", loading.Shortened: "shortened", loading.Omitted: "not listed"}[l.state]
	switch {
	case l.kind == loading.Instructions && l.state == loading.Shortened:
		outcome = "cut off at line " + show.Comma(first.StopsAtLine)
	case l.kind == loading.Instructions:
		outcome = "not loaded"
	}
	switch {
	case len(l.items) > 1:
		return fmt.Sprintf("%s are %s: %s", countOf(len(l.items), l.kind), outcome, someNames(l.items, escape, namesAll))
	case l.kind == loading.Instructions:
		return fmt.Sprintf("%s is %s", escape(first.Name), outcome)
	}
	return fmt.Sprintf("The %s %s is %s", kindName(l.kind), escape(first.Name), outcome)
}

// someNames names the first item, and the next ones that there is room for, or all.
func someNames(items []loading.Item, escape func(string) string, all bool) string {
	var names []string
	room := namesRoom
	for i, item := range items {
		if room -= len(item.Name) + len(", "); room < 0 && i > 0 && !all {
			return fmt.Sprintf("%s and %s more", strings.Join(names, ", "), show.Comma(len(items)-i))
		}
		names = append(names, escape(item.Name))
	}
	return strings.Join(names, ", ")
}

// countOf writes "2 instruction files" and the like.
func countOf(n int, kind loading.Kind) string {
	return show.Plural(n, kindName(kind))
}

func kindName(kind loading.Kind) string {
	switch kind {
	case loading.Instructions:
		return "instruction file"
	case loading.Agent:
		return "sub-agent"
	}
	return string(kind)
}
