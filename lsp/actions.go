package lsp

import (
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

const (
	kindFixAll = protocol.CodeActionKindSourceFixAll + "." + serverName
	// Not under source.fixAll, or saving one skill would change the others.
	kindRestampAll = protocol.CodeActionKindSource + ".restampAll." + serverName

	titleRestampAll = "Restamp all skills in the workspace"
)

var actionKinds = []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, kindFixAll, kindRestampAll}

// codeAction works from the document, since clients differ in which diagnostics they send along.
func (s *server) codeAction(params *protocol.CodeActionParams) ([]protocol.CodeAction, error) {
	actions := []protocol.CodeAction{}
	d := s.measured(params.TextDocument.URI)
	if d == nil {
		return actions, nil
	}
	only := params.Context.Only
	if r, ok := d.possibleRestamp(); ok {
		// Typing makes any stamp stale, and a light bulb must not follow the cursor through the body.
		inBody := d.mapper().rangeSpan(params.Range).Start >= d.entry.Skill.Body().Start
		unasked := params.Context.TriggerKind == protocol.CodeActionTriggerKindAutomatic
		if wants(only, protocol.CodeActionKindQuickFix) && (!inBody || !unasked) {
			actions = append(actions, s.quickFix(r))
		}
		if wants(only, kindFixAll) {
			actions = append(actions, protocol.CodeAction{Title: "Fix all in this skill", Kind: new(kindFixAll), Edit: s.workspaceEdit(r)})
		}
	}
	if wants(only, kindRestampAll) && slices.ContainsFunc(slices.Concat(s.openDocuments(), s.saved), (*document).needsRestamp) {
		action := protocol.CodeAction{Title: titleRestampAll, Kind: new(kindRestampAll)}
		if s.client.can.resolveEdits {
			action.Data = protocol.LSPAny("true") // some clients resolve only an action that has data
		} else {
			action.Edit = s.workspaceEdit(s.allRestamps()...)
		}
		actions = append(actions, action)
	}
	return actions, nil
}

// wants reports whether a kind, or one above it, was asked for.
func wants(only []protocol.CodeActionKind, kind protocol.CodeActionKind) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(asked protocol.CodeActionKind) bool {
		return asked == "" || strings.HasPrefix(string(kind)+".", string(asked)+".")
	})
}

func (s *server) quickFix(r restamp) protocol.CodeAction {
	mended := slices.DeleteFunc(slices.Clone(r.project.view.Findings(r.entry)), func(f skill.Finding) bool { return !f.Fixable })
	return protocol.CodeAction{
		Title:       r.title(),
		Kind:        new(protocol.CodeActionKindQuickFix),
		Diagnostics: s.diagnostics(r.document, mended),
		IsPreferred: new(true),
		Edit:        s.workspaceEdit(r),
	}
}

// resolveCodeAction works out the edits for all skills only once the user has chosen them.
func (s *server) resolveCodeAction(action *protocol.CodeAction) (*protocol.CodeAction, error) {
	if orZero(action.Kind) == kindRestampAll {
		action.Edit = s.workspaceEdit(s.allRestamps()...)
	}
	return action, nil
}

func (s *server) codeLens(params *protocol.CodeLensParams) ([]protocol.CodeLens, error) {
	r, ok := s.measured(params.TextDocument.URI).possibleRestamp()
	if !ok {
		return []protocol.CodeLens{}, nil
	}
	argument, err := protocol.Marshal(r.uri)
	if err != nil {
		return nil, err
	}
	line, _ := r.entry.Skill.StampLine()
	command := protocol.Command{Title: r.title(), Command: commandRestamp, Arguments: []protocol.LSPAny{argument}}
	return []protocol.CodeLens{{Range: r.mapper().spanRange(line), Command: command}}, nil
}
