package main

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/mcp"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func newMCPCommand() *cobra.Command {
	var session string
	cmd := &cobra.Command{
		Use:     "mcp",
		GroupID: groupHistory,
		Short:   "Serve the recall tool to an MCP client",
		Long: `Speak the Model Context Protocol on standard input and output, with one read-only
tool, recall. A model calls it with the id from a mark to read what was cut, or
with a query to search. A search keeps to the project in which the server starts,
or with --session to one conversation of your own agent.

"tokenstamp install" gives its hosts this tool. For any other client, add a stdio
server with the command "tokenstamp" and the argument "mcp". A program that does
not speak MCP can use the two commands below.`,
		Example: `  tokenstamp mcp
  tokenstamp mcp describe
  echo '{"arguments":{"query":"connection refused"}}' | tokenstamp mcp call`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			archive, err := openStore(cmd)
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), archive, session, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&session, "session", "", "search only what \"compact --session `ID`\" stored")
	settings.AddDataDirFlag(cmd.PersistentFlags())
	cmd.AddCommand(newDescribeCommand(), newCallCommand())
	return cmd
}

func newDescribeCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "describe",
		Short: "Print the tool's definition as JSON",
		Long: `Print the recall tool's name, description and inputSchema, and as guidance the
words that tell a model to use it after a compaction.

With --format, print the tool as that API takes it, to put in a request's tools.`,
		Example: `  tokenstamp mcp describe
  tokenstamp mcp describe --format openai-responses`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if format != "" {
				shape, err := chooseFormat(mcp.Shapes, format)
				if err != nil {
					return err
				}
				return mcp.DescribeAs(cmd.OutOrStdout(), shape)
			}
			// A hook with a bad setting declines at once, so any limit will do for it.
			var timeout time.Duration
			if s, err := settings.Load(nil); err == nil {
				timeout = s.Timeout
			}
			return mcp.Describe(cmd.OutOrStdout(), timeout)
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "the `API`: "+strings.Join(slices.Sorted(maps.Keys(mcp.Shapes)), ", "))
	return cmd
}

func newCallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "call",
		Short: "Answer one call of the tool, from standard input",
		Long: `Read {"arguments":{...},"session":"ID"} and print {"text":"...","isError":false}.
The arguments are the model's, and the session is the one that you pass to compact.
A query searches that session alone. Hand the text to the model, also if isError is true.
For an image or a file there is also "attachment", with its name, mediaType and data.

A coding agent's plugin adds "cwd":"DIR", and then searches that project's sessions too.

The exit status is 0 unless the input is not such an object.`,
		Example: `  echo '{"arguments":{"id":"972541949175097","grep":"FAIL"}}' | tokenstamp mcp call`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			archive, err := openStore(cmd)
			if err != nil {
				return err
			}
			return mcp.Call(archive, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
