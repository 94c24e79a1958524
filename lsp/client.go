package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

// refreshTimeout is how long to wait for an answer that nothing depends on.
const refreshTimeout = 10 * time.Second

// methodChanged tells a client that asked for it that files have changed on disk, so that it can renew its views.
const methodChanged = "tokenstamp/changed"

// A client is the editor at the other end.
type client struct {
	ctx  context.Context
	conn jsonrpc2.Conn
	can  abilities // set once, by initialize
}

// abilities are the client's capabilities that change what the server sends.
type abilities struct {
	codeActions     bool
	versionedEdits  bool
	createFiles     bool
	disabledActions bool
	resolveEdits    bool // it asks for an action's edit once that is chosen
	finishMove      bool // it has the command that follows a move
	markdownHover   bool
	refreshHints    bool
	refreshLenses   bool
	watchFiles      bool
	showCount       bool
	followChanges   bool
}

func abilitiesOf(c protocol.ClientCapabilities) abilities {
	document, workspace := orZero(c.TextDocument), orZero(c.Workspace)
	actions, edits := orZero(document.CodeAction), orZero(workspace.WorkspaceEdit)
	formats := orZero(document.Hover).ContentFormat
	var experimental struct {
		Count   bool `json:"tokenstampCount"`
		Changed bool `json:"tokenstampChanged"`
		Moved   bool `json:"tokenstampMoved"`
	}
	_ = protocol.Unmarshal(c.Experimental, &experimental) // it may be absent, or meant for another server
	return abilities{
		codeActions: document.CodeAction != nil,
		// Neovim names only resource operations, which travel in the same versioned list.
		versionedEdits:  orZero(edits.DocumentChanges) || edits.DocumentChanges == nil && len(edits.ResourceOperations) > 0,
		disabledActions: orZero(actions.DisabledSupport),
		createFiles:     slices.Contains(edits.ResourceOperations, protocol.ResourceOperationKindCreate),
		resolveEdits:    orZero(actions.DataSupport) && slices.Contains(actions.ResolveSupport.Properties, "edit"),
		finishMove:      experimental.Moved,
		markdownHover:   len(formats) == 0 || slices.Contains(formats, protocol.MarkupKindMarkdown),
		refreshHints:    orZero(orZero(workspace.InlayHint).RefreshSupport),
		refreshLenses:   orZero(orZero(workspace.CodeLens).RefreshSupport),
		watchFiles:      orZero(orZero(workspace.DidChangeWatchedFiles).DynamicRegistration),
		showCount:       experimental.Count,
		followChanges:   experimental.Changed,
	}
}

func orZero[T any](optional *T) T {
	if optional == nil {
		return *new(T)
	}
	return *optional
}

func (c client) notify(method string, params any) {
	_ = c.conn.Notify(c.ctx, method, params) // a failed write ends the connection, and Serve reports it
}

func (c client) warn(message string) {
	c.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: protocol.MessageTypeWarning, Message: message})
}

// refresh asks for hints and lenses to be fetched again, after a change that was not an edit.
func (c client) refresh() {
	if c.can.refreshHints {
		go c.ask(protocol.MethodWorkspaceInlayHintRefresh)
	}
	if c.can.refreshLenses {
		go c.ask(protocol.MethodWorkspaceCodeLensRefresh)
	}
}

func (c client) tellChanged() {
	if c.can.followChanges {
		c.notify(methodChanged, struct{}{})
	}
}

// watchFiles has the client report every change in the workspace, and must not run on the read loop.
// No narrower pattern would do: a folder that is moved or removed is reported without the files in it.
func (c client) watchFiles() error {
	const method = protocol.MethodWorkspaceDidChangeWatchedFiles
	registration := protocol.Registration{ID: method, Method: method, RegisterOptions: protocol.LSPAny(`{"watchers":[{"globPattern":"**/*"}]}`)}
	params := &protocol.RegistrationParams{Registrations: []protocol.Registration{registration}}
	_, err := c.conn.Call(c.ctx, protocol.MethodClientRegisterCapability, params, nil)
	return err
}

// ask must not run on the read loop, which has to read the answer.
func (c client) ask(method string) {
	ctx, cancel := context.WithTimeout(c.ctx, refreshTimeout)
	defer cancel()
	_, _ = c.conn.Call(ctx, method, nil, nil) // at worst the view is old until the next edit
}

// settings are one person's preferences. What a team must agree on is in the catalog's configuration.
type settings struct {
	Hints         hintSettings `json:"hints"`
	RestampOnSave bool         `json:"restampOnSave"`
	Usage         bool         `json:"usage"`
}

type hintSettings struct {
	File        bool `json:"file"`
	Description bool `json:"description"`
	Body        bool `json:"body"`
	Sections    bool `json:"sections"`
	Links       bool `json:"links"`
}

var defaultSettings = settings{Usage: true, Hints: hintSettings{File: true, Description: true, Body: true, Sections: true, Links: true}}

func (s *server) didChangeConfiguration(params *protocol.DidChangeConfigurationParams) {
	before := s.settings
	s.configure(params.Settings)
	if s.settings != before {
		s.client.refresh()
	}
}

// configure takes settings as they are, or under the server's name. Those left out stay as they were.
func (s *server) configure(raw []byte) {
	var sections map[string]json.RawMessage
	if json.Unmarshal(raw, &sections) != nil {
		return // a client with no settings sends nothing, or an empty list
	}
	if section, ok := sections[serverName]; ok {
		raw = section
	}
	if err := json.Unmarshal(raw, &s.settings); err != nil {
		s.client.warn(fmt.Sprintf("A tokenstamp setting is ignored: %v", err))
	}
}
