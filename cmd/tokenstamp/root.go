package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/internal/version"
)

// Command groups in the help.
const (
	groupSkills  = "skills"
	groupHistory = "history"
)

// modeFlags are the flags that select a command, as hooks and CI files spell it.
var modeFlags = map[string]string{
	"--check":             "check",
	"--write":             "write",
	"--table":             "table",
	"--prepare-tokenizer": "prepare-tokenizer",
	"--lsp":               "lsp",
	"--stdio":             "lsp",
	"--compact":           "compact",
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "tokenstamp",
		Version:       version.Number,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupSkills, Title: "Skills:"},
		&cobra.Group{ID: groupHistory, Title: "History:"},
	)
	root.AddCommand(slices.Concat(skillCommands(), lspCommands(), engineCommands(), storeCommands(), hostCommands(), replayCommands())...)
	return root
}

func execute(args []string) error {
	args, err := expandMode(args)
	if err != nil {
		return err
	}
	root := newRootCommand()
	root.SetArgs(args)
	return root.Execute()
}

// expandMode turns a mode flag into its command.
func expandMode(args []string) ([]string, error) {
	var flag string
	rest := []string{}
	for _, arg := range args {
		switch command := modeFlags[arg]; {
		case command == "":
			rest = append(rest, arg)
		case flag != "" && modeFlags[flag] != command:
			return nil, fmt.Errorf("%s and %s cannot be used together", flag, arg)
		default:
			flag = arg
		}
	}
	if flag == "" {
		return rest, nil
	}
	return slices.Insert(rest, 0, modeFlags[flag]), nil
}
