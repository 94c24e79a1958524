package lsp

import (
	"context"
	"errors"
	"log"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const serverName = "tokenstamp"

// A phase is a step of the protocol's lifecycle.
type phase int

const (
	starting phase = iota
	running
	stopped
)

type server struct {
	ctx    context.Context // ends with Serve, and with it all background work
	client client
	log    *log.Logger
	exited chan error
	load   loader

	hosts     startup.Hosts
	readUsage startup.UsageReader

	mu            sync.Mutex // guards the rest, and all projects and documents
	phase         phase
	settings      settings
	folders       []string   // of the workspace, as the client spells them
	clientWatches bool       // the client reports changes in them
	projects      []*project // the workspace's are in order, deepest first
	open          map[uri.URI]*document
	published     map[uri.URI]*publication
	round         int // counts calls of publishAll
	usage         usageState
}

func newServer(ctx context.Context, conn jsonrpc2.Conn, log *log.Logger) *server {
	return &server{
		ctx:       ctx,
		client:    client{ctx: ctx, conn: conn},
		log:       log,
		exited:    make(chan error, 1),
		load:      loadCatalog,
		settings:  defaultSettings(),
		open:      map[uri.URI]*document{},
		published: map[uri.URI]*publication{},
	}
}

// checkPhase refuses a method that the lifecycle does not allow now.
func (s *server) checkPhase(method string) error {
	switch isInitialize := method == protocol.MethodInitialize; {
	case method == protocol.MethodExit:
		return nil
	case s.phase == stopped:
		return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is shut down")
	case s.phase == starting && !isInitialize:
		return jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the server is not initialized")
	case s.phase == running && isInitialize:
		return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is initialized already")
	}
	return nil
}

func (s *server) initialize(params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.phase = running
	s.client.can = abilitiesOf(params.Capabilities)
	s.clientWatches = s.client.can.watchFiles
	s.configure(params.InitializationOptions)
	folders, _ := params.WorkspaceFolders.Get()
	s.addFolders(append(folders, legacyRoot(params)...))

	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: serverName, Version: protocol.NewOptional(show.Version)},
		Capabilities: protocol.ServerCapabilities{
			PositionEncoding: protocol.PositionEncodingKindUTF16,
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose:         new(true),
				Change:            new(protocol.TextDocumentSyncKindIncremental),
				WillSaveWaitUntil: new(true),
				Save:              protocol.Boolean(true),
			},
			InlayHintProvider:      protocol.Boolean(true),
			HoverProvider:          protocol.Boolean(true),
			CodeLensProvider:       &protocol.CodeLensOptions{ResolveProvider: new(false)},
			CodeActionProvider:     &protocol.CodeActionOptions{CodeActionKinds: actionKinds},
			ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: commands},
			Workspace: &protocol.WorkspaceOptions{
				WorkspaceFolders: &protocol.WorkspaceFoldersServerCapabilities{
					Supported:           new(true),
					ChangeNotifications: protocol.Boolean(true),
				},
			},
		},
	}, nil
}

// legacyRoot returns the root of a client that sends no workspace folders.
//
//nolint:staticcheck // the fields are deprecated, and still all that some clients send
func legacyRoot(params *protocol.InitializeParams) []protocol.WorkspaceFolder {
	folders, _ := params.WorkspaceFolders.Get()
	switch path, _ := params.RootPath.Get(); {
	case len(folders) > 0:
		return nil
	case params.RootURI != nil:
		return []protocol.WorkspaceFolder{{URI: *params.RootURI}}
	case path != "":
		return []protocol.WorkspaceFolder{{URI: uri.File(path)}}
	}
	return nil
}

func (s *server) shutdown() {
	s.phase = stopped
	for _, d := range s.open {
		s.restampSavedFile(d)
	}
	s.stopProjects(func(*project) bool { return true })
}

// lockedUnlessStopped runs work under the lock, for a goroutine that handles no message.
func (s *server) lockedUnlessStopped(name string, work func()) {
	defer s.recoverFrom(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != stopped {
		work()
	}
}

// recoverFrom is deferred, so that a fault in background work is logged and the server carries on.
func (s *server) recoverFrom(work string) {
	if cause := recover(); cause != nil {
		s.logPanic(work, cause)
	}
}

func (s *server) exit() {
	var err error
	if s.phase != stopped {
		err = errors.New("the client sent exit without shutdown")
	}
	select {
	case s.exited <- err:
	default: // a second exit
	}
}
