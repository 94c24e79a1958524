package lsp

import (
	"io"
	"log"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.lsp.dev/jsonrpc2"

	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

func (s *session) refuses(method string, params any, code jsonrpc2.Code) {
	s.t.Helper()
	s.equal(jsonrpc2.Code(s.Try(method, params).Get("error.code").Int()), code)
}

func TestLifecycle(t *testing.T) {
	s := newSession(t)
	path := s.path("SKILL.md")
	s.Open(path, stale("early"))
	s.refuses("textDocument/codeLens", lsptest.Document(path), jsonrpc2.ServerNotInitialized)

	result := s.Call("initialize", object{"processId": nil, "rootUri": nil, "capabilities": object{}})
	s.equal(result.Get("capabilities.textDocumentSync.change").Int(), int64(2))
	s.equal(result.Get("capabilities.positionEncoding").Str, "utf-16")
	s.refuses("initialize", object{"capabilities": object{}}, jsonrpc2.InvalidRequest)
	s.equal(s.Received(path), 0)

	s.equal(s.Call("shutdown", nil).Raw, "null")
	s.refuses("textDocument/codeLens", lsptest.Document(path), jsonrpc2.InvalidRequest)
	s.Notify("exit", nil)
	s.must(<-s.ended)
}

func TestExitWithoutShutdownFails(t *testing.T) {
	s := newSession(t)
	s.Initialize(object{})
	s.Notify("exit", nil)
	if err := <-s.ended; err == nil {
		t.Error("Serve returned no error")
	}
}

func TestEndOfInputEndsTheServer(t *testing.T) {
	s := newSession(t)
	s.Initialize(modern, s.root)
	s.must(s.input.Close())
	s.must(<-s.ended)
}

func TestBrokenFramingFails(t *testing.T) {
	if err := Serve(t.Context(), strings.NewReader("hello\r\n\r\n"), io.Discard, Options{Logs: io.Discard}); err == nil {
		t.Error("Serve returned no error")
	}
}

func TestBadMessagesDoNotEndTheConnection(t *testing.T) {
	s := newSession(t)
	s.Initialize(object{})
	path := s.save("a", stale("a"))
	s.Notify("$/anything", nil)
	s.Notify("$/cancelRequest", object{"id": 99})
	s.Notify("textDocument/didOpen", object{"textDocument": 7})
	s.Notify("textDocument/didChange", nil)
	s.Notify("workspace/didChangeConfiguration", object{"settings": []any{}})
	s.Change(path, 2, nil, "never opened")
	s.Notify("textDocument/didClose", lsptest.Document(path))
	s.refuses("textDocument/hover", object{"position": "here"}, jsonrpc2.InvalidParams)
	s.refuses("textDocument/hover", nil, jsonrpc2.InvalidParams)
	s.refuses("textDocument/rename", nil, jsonrpc2.MethodNotFound)
	s.refuses("workspace/executeCommand", object{"command": "other"}, jsonrpc2.InvalidParams)
	s.Frame(`{"jsonrpc": "2.0", "id"`)
	s.Await("response", func(m gjson.Result) bool { return m.Get("error.code").Int() == int64(jsonrpc2.ParseError) })

	s.Open(path, stale("a"))
	s.AwaitCodes(path, "stale-stamp")
}

func TestPanicIsAnswered(t *testing.T) {
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	defer toServer.Close()
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(pipe{in, out}), jsonrpc2.WithCodec(codec{}))
	broken := newServer(t.Context(), conn, log.New(io.Discard, "", 0))
	broken.open["file:///SKILL.md"] = &document{} // it lacks an entry
	conn.Go(t.Context(), broken.handle)

	s := session{Client: lsptest.New(t, toServer, fromServer), t: t}
	s.Call("initialize", object{"capabilities": object{}})
	s.Change("/SKILL.md", 2, nil, "text")
	s.refuses("textDocument/codeLens", lsptest.Document("/SKILL.md"), jsonrpc2.InternalError)
	s.Call("shutdown", nil)
}

func TestOlderClientsNameOneRoot(t *testing.T) {
	for key, spell := range map[string]func(string) string{"rootUri": lsptest.URI, "rootPath": strings.Clone} {
		t.Run(key, func(t *testing.T) {
			s := newSession(t)
			path := s.save("a", stale("a"))
			s.Call("initialize", object{key: spell(s.root), "workspaceFolders": nil, "capabilities": object{}})
			s.Notify("initialized", object{})
			s.AwaitCodes(path, "stale-stamp")
		})
	}
}
