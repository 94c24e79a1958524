package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	kindFixAll = protocol.CodeActionKindSourceFixAll + "." + serverName
	// Not under source.fixAll, or saving one skill would change the others.
	kindRestampAll = protocol.CodeActionKindSource + ".restampAll." + serverName

	titleRestampAll = "Restamp all skills in the workspace"
)

var actionKinds = []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, protocol.CodeActionKindRefactorExtract, kindFixAll, kindRestampAll}

// codeAction works from the document, since clients differ in which diagnostics they send along.
func (s *server) codeAction(params *protocol.CodeActionParams) (any, error) {
	return s.withStampPlacement(params.TextDocument.URI, func(d *document) (any, error) {
		actions, mover := s.restampActions(d, params), s.moverFor(d, params)
		if mover == nil {
			return actions, nil
		}
		return reply(func(context.Context) (any, error) { return append(actions, mover.actions()...), nil }), nil
	})
}

func (s *server) restampActions(d *document, params *protocol.CodeActionParams) []protocol.CodeAction {
	actions := []protocol.CodeAction{}
	if !d.isMeasured() || d.kind != files.Skill {
		return actions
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
	if wants(only, kindRestampAll) && slices.ContainsFunc(s.allProjects(), (*project).needsRestamp) {
		// It is a command and no edit, because the server writes the files that are closed.
		command := protocol.Command{Title: titleRestampAll, Command: commandRestampAll}
		actions = append(actions, protocol.CodeAction{Title: titleRestampAll, Kind: new(kindRestampAll), Command: command})
	}
	return actions
}

// wants reports whether a kind, or one above it, was asked for.
func wants(only []protocol.CodeActionKind, kind protocol.CodeActionKind) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(asked protocol.CodeActionKind) bool {
		return asked == "" || strings.HasPrefix(string(kind)+".", string(asked)+".")
	})
}

func (s *server) quickFix(r restamp) protocol.CodeAction {
	mended := slices.DeleteFunc(r.findings(), func(f skill.Finding) bool { return !f.Fixable })
	return protocol.CodeAction{
		Title:       r.title(),
		Kind:        new(protocol.CodeActionKindQuickFix),
		Diagnostics: s.diagnostics(r.document, mended),
		IsPreferred: new(true),
		Edit:        s.workspaceEdit(r),
	}
}
