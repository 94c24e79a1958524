// Package lsp is the language server for skills and instruction files. It reports the findings
// of the command line and restamps as that does: an open file through the editor, a closed one on disk.
//
// Messages are handled one at a time, in the order of their arrival. Offsets are
// in bytes everywhere but on the wire, where a mapper turns them into UTF-16.
package lsp

import (
	"context"
	"errors"
	"io"
	"log"
	"runtime/debug"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// Options are what the server is given, since it knows no host itself.
type Options struct {
	Hosts startup.Hosts
	Usage startup.UsageReader // may be nil
	Logs  io.Writer           // for the faults that the server survives
}

// Serve speaks the Language Server Protocol until the client sends exit, in ends or
// ctx is done. It fails if the stream breaks, or if exit came without a shutdown.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	return serve(ctx, in, out, options, loadCatalog)
}

func serve(ctx context.Context, in io.Reader, out io.Writer, options Options, load loader) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	stream := forgivingStream{jsonrpc2.NewStream(pipe{in, out})}
	conn := jsonrpc2.NewConn(stream, jsonrpc2.WithCodec(codec{}))
	s := newServer(ctx, conn, log.New(options.Logs, "tokenstamp: ", 0))
	s.load, s.hosts, s.readUsage = load, options.Hosts, options.Usage
	// protocol.NewServer would handle messages concurrently, and apply edits out of order.
	conn.Go(ctx, s.handle)
	select {
	case err := <-s.exited:
		return err
	case <-conn.Done():
		return conn.Err()
	case <-ctx.Done():
		return nil
	}
}

// A reply finishes a request off the read loop and without the lock, where it may
// take its time or wait for the client. A handler or a reply returns one in place of a result.
type reply func(ctx context.Context) (any, error)

// handle answers one message. It keeps a notification's error and any panic from
// the connection, which would end on either.
func (s *server) handle(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Printf("panic in %s: %v\n%s", req.Method(), cause, debug.Stack())
			result, err = nil, jsonrpc2.Errorf(jsonrpc2.InternalError, "internal error: %v", cause)
		}
		if err != nil && !req.IsCall() {
			if !errors.Is(err, jsonrpc2.ErrMethodNotFound) {
				s.log.Printf("ignored %s: %v", req.Method(), err)
			}
			err = nil
		}
	}()
	result, err = s.dispatch(req.Method(), req.Params())
	finish, isUnfinished := result.(reply)
	if isUnfinished {
		jsonrpc2.Async(ctx)
	}
	for isUnfinished {
		result, err = finish(ctx)
		finish, isUnfinished = result.(reply)
	}
	return result, err
}

func (s *server) dispatch(method string, params []byte) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkPhase(method); err != nil {
		return nil, err
	}
	switch method {
	case protocol.MethodInitialize:
		return request(s.initialize, params)
	case protocol.MethodInitialized:
		s.initialized()
		return nil, nil
	case protocol.MethodShutdown:
		s.shutdown()
		return nil, nil
	case protocol.MethodExit:
		s.exit()
		return nil, nil
	case protocol.MethodWorkspaceDidChangeConfiguration:
		return notification(s.didChangeConfiguration, params)
	case protocol.MethodWorkspaceDidChangeWorkspaceFolders:
		return notification(s.didChangeWorkspaceFolders, params)
	case protocol.MethodWorkspaceDidChangeWatchedFiles:
		return notification(s.didChangeWatchedFiles, params)
	case protocol.MethodWorkspaceExecuteCommand:
		return request(s.executeCommand, params)
	case protocol.MethodTextDocumentDidOpen:
		return notification(s.didOpen, params)
	case protocol.MethodTextDocumentDidChange:
		return notification(s.didChange, params)
	case protocol.MethodTextDocumentWillSaveWaitUntil:
		return request(s.willSaveWaitUntil, params)
	case protocol.MethodTextDocumentDidSave:
		return notification(s.didSave, params)
	case protocol.MethodTextDocumentDidClose:
		return notification(s.didClose, params)
	case protocol.MethodTextDocumentInlayHint:
		return request(s.inlayHint, params)
	case protocol.MethodTextDocumentHover:
		return request(s.hover, params)
	case protocol.MethodTextDocumentCodeLens:
		return request(s.codeLens, params)
	case protocol.MethodTextDocumentCodeAction:
		return request(s.codeAction, params)
	case protocol.MethodCodeActionResolve:
		return request(s.resolveAction, params)
	case methodStampEdits:
		return request(s.stampEdits, params)
	case methodFinishSave:
		return notification(s.finishSave, params)
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "method %q is not supported", method)
}

// request decodes the parameters for a handler. protocol.ServerHandler would
// answer bad ones, and some unknown methods, as if the JSON were broken.
func request[P, R any](handler func(*P) (R, error), raw []byte) (any, error) {
	var params P
	if err := protocol.Unmarshal(raw, &params); err != nil {
		return nil, invalidParams(err)
	}
	return handler(&params)
}

func notification[P any](handler func(*P), raw []byte) (any, error) {
	return request(func(params *P) (any, error) {
		handler(params)
		return nil, nil
	}, raw)
}

func invalidParams(err error) error {
	return jsonrpc2.Errorf(jsonrpc2.InvalidParams, "invalid parameters: %v", err)
}

// codec knows the protocol's unions. The protocol package keeps its own private.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

// A pipe leaves closing its two ends to the caller of Serve.
type pipe struct {
	io.Reader
	io.Writer
}

func (pipe) Close() error { return nil }

// A forgivingStream answers a whole frame that holds no valid message with an error, and reads on.
type forgivingStream struct{ jsonrpc2.Stream }

func (s forgivingStream) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	for {
		message, size, err := s.Stream.Read(ctx)
		if _, isMalformed := errors.AsType[*jsonrpc2.Error](err); !isMalformed {
			return message, size, err
		}
		if _, err := s.Write(ctx, jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, err)); err != nil {
			return nil, 0, err
		}
	}
}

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
	folders       []string           // of the workspace, as the client spells them
	clientWatches bool               // the client reports changes in them
	projects      []*project         // of the workspace, deepest first
	outside       map[scope]*project // of the open documents that are in none of those
	open          map[uri.URI]*document
	others        map[uri.URI]*document // open Markdown of no kind, which matters only if it is imported
	published     map[uri.URI]publication
	usage         usageState
}

func newServer(ctx context.Context, conn jsonrpc2.Conn, log *log.Logger) *server {
	return &server{
		ctx:       ctx,
		client:    client{ctx: ctx, conn: conn},
		log:       log,
		exited:    make(chan error, 1),
		settings:  defaultSettings,
		open:      map[uri.URI]*document{},
		outside:   map[scope]*project{},
		others:    map[uri.URI]*document{},
		usage:     usageState{firstRead: make(chan struct{})},
		published: map[uri.URI]publication{},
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
	if len(folders) == 0 {
		folders = legacyRoot(params)
	}
	s.addFolders(folders)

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
			CodeActionProvider:     &protocol.CodeActionOptions{CodeActionKinds: actionKinds, ResolveProvider: new(true)},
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
	switch path, _ := params.RootPath.Get(); {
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
		s.leaveBuffer(d)
	}
	for _, p := range s.everyProject() {
		p.stop()
	}
}

// lockedUnlessStopped runs work under the lock, for a goroutine that handles no message.
func (s *server) lockedUnlessStopped(work func()) {
	defer s.logPanic()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != stopped {
		work()
	}
}

// logPanic is deferred, so that a fault in background work is logged and the server carries on.
func (s *server) logPanic() {
	if cause := recover(); cause != nil {
		s.log.Printf("panic: %v\n%s", cause, debug.Stack())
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
