package main

import (
	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/mcp"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func newMCPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mcp",
		GroupID: groupHistory,
		Short:   "Serve the recall tool to an MCP client",
		Long: `Speak the Model Context Protocol on standard input and output, with one read-only
tool, recall. A model calls it with the id from a mark to read what was cut, or
with a query to search. A search keeps to the project in which the server starts.

"tokenstamp install" gives its hosts this tool. For any other client, add a stdio
server with the command "tokenstamp" and the argument "mcp". A program that does
not speak MCP can use the two commands below.`,
		Example: `  tokenstamp mcp
  tokenstamp mcp describe
  echo '{"arguments":{"query":"connection refused"}}' | tokenstamp mcp call`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := settings.DataDir(cmd.Flags())
			if err != nil {
				return err
			}
			return mcp.ServeMCP(cmd.Context(), dir, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	settings.AddDataDirFlag(cmd.PersistentFlags())
	cmd.AddCommand(newDescribeCommand(), newCallCommand())
	return cmd
}

func newDescribeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe",
		Short: "Print the tool's definition as JSON",
		Long: `Print the recall tool's name, description and inputSchema, and as guidance the
words that tell a model to use it after a compaction.`,
		Example: `  tokenstamp mcp describe`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return mcp.Describe(cmd.OutOrStdout()) },
	}
}

func newCallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "call",
		Short: "Answer one call of the tool, from standard input",
		Long: `Read {"arguments":{...},"cwd":"DIR","session":"ID"} and print {"text":"...","isError":false}.
The arguments are the model's. The project is that of cwd, or of the working folder,
and the session's texts come first. Hand the text to the model, also if isError is true.

The exit status is 0 unless the input is not such an object.`,
		Example: `  echo '{"arguments":{"id":"972541949175097","grep":"FAIL"}}' | tokenstamp mcp call`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := settings.DataDir(cmd.Flags())
			if err != nil {
				return err
			}
			return mcp.Call(dir, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
