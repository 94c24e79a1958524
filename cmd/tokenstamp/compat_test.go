package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/cmd/internal/dashboard"
	"github.com/tokenstamp/tokenstamp/internal/dev/compat"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

const promises = "../../testdata/compat/"

func TestCommandsAndFlagsStay(t *testing.T) {
	var offered []string
	for flag, command := range modeFlags {
		offered = append(offered, flag+" selects "+command)
	}
	root := newRootCommand()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		for _, name := range append([]string{cmd.Name()}, cmd.Aliases...) {
			offered = append(offered, name+" runs "+cmd.Name())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			offered = append(offered, fmt.Sprintf("%s --%s %s, by default %q", cmd.Name(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				offered = append(offered, fmt.Sprintf("%s -%s is --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	compat.Check(t, promises+"commands.txt", offered)
}

// In the script, "fields NAME FILE" offers the fields of a JSON file, or of the last output.
func TestJSONFieldsStay(t *testing.T) {
	var offered []string
	params := scriptParams(t)
	params.Files = []string{promises + "json.txtar"}
	params.Cmds["fields"] = func(ts *testscript.TestScript, _ bool, args []string) {
		offered = append(offered, compat.Fields(args[0], gjson.Parse(ts.ReadFile(args[1])))...)
	}
	t.Run("script", func(t *testing.T) { testscript.Run(t, params) })
	compat.Check(t, promises+"json.txt", offered)
}

func TestRoutesStay(t *testing.T) {
	ready, failed := make(chan string), make(chan error, 1)
	options := dashboard.Options{DataDir: t.TempDir(), Host: "127.0.0.1"}
	if err := os.CopyFS(options.DataDir, os.DirFS("../../testdata/stored/format-1")); err != nil {
		t.Fatal(err)
	}
	go func() { failed <- dashboard.Serve(t.Context(), options, func(url string) { ready <- url }) }()
	var url string
	select {
	case url = <-ready:
	case err := <-failed:
		t.Fatal(err)
	}

	var offered []string
	for _, route := range []string{"/", "/api/health", "/api/history", "/api/unknown"} {
		response, err := http.Get(strings.Replace(url, "/?", route+"?", 1))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		offered = append(offered, fmt.Sprintf("%s answers %d with %s", route, response.StatusCode, response.Header.Get("Content-Type")))
		if gjson.ValidBytes(body) {
			offered = append(offered, compat.Fields(route, gjson.ParseBytes(body))...)
		}
	}
	compat.Check(t, promises+"routes.txt", offered)
}

// Editors' configurations name the server's commands and its own notification.
func TestServerExtensionsStay(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, os.DirFS("../../docs/example")); err != nil {
		t.Fatal(err)
	}
	server := exec.Command("tokenstamp", "lsp") // TestMain has put it on the PATH
	server.Env = append(os.Environ(), "HOME="+t.TempDir())
	client := lsptest.Start(t, server)
	capabilities := lsptest.Object{"experimental": lsptest.Object{"tokenstampCount": true}}
	answer := client.Call("initialize", lsptest.Object{"capabilities": capabilities, "workspaceFolders": lsptest.Folders(root)})
	client.Notify("initialized", lsptest.Object{})

	var offered []string
	for _, command := range lsptest.Strings(answer.Get("capabilities.executeCommandProvider.commands")) {
		offered = append(offered, "command "+command)
	}
	table := client.Call("workspace/executeCommand", lsptest.Object{"command": "tokenstamp.table"})
	offered = append(offered, compat.Fields("tokenstamp.table", table)...)

	client.Open(filepath.Join(root, "skills", "new", "SKILL.md"), strings.Join([]string{"---", "name: new", "---", ""}, "\n"))
	count := client.Await("tokenstamp/count", func(message gjson.Result) bool { return message.Exists() })
	compat.Check(t, promises+"server.txt", append(offered, compat.Fields("tokenstamp/count", count)...))
}
