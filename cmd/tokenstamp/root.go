package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/internal/show"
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
		Use:     "tokenstamp [PATH...]",
		Version: show.Version,
		Long: `Tokenstamp cuts old tool output from your agent's history when that saves money,
and measures the skills that it loads. With no command it runs check.`,
		Example: `  tokenstamp usage       see what your sessions cost, and what you could save
  tokenstamp install     start saving, in every agent that is found
  tokenstamp context     see what each agent loads at the start
  tokenstamp init        write a configuration that suits the skills here
  tokenstamp write       stamp them with their token counts
  tokenstamp check       verify those stamps and your budgets`,
		Args:                       refuseUnknownCommand,
		SuggestionsMinimumDistance: 2,
		SilenceUsage:               true,
		SilenceErrors:              true,
	}
	makeCheck(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddGroup(
		&cobra.Group{ID: groupHistory, Title: "History:"},
		&cobra.Group{ID: groupSkills, Title: "Skills:"},
	)
	root.AddCommand(
		newInitCommand(), newCheckCommand(), newWriteCommand(), newContextCommand(), newTableCommand(), newDiffCommand(),
		newBaselineCommand(), newCountCommand(),
		newPrepareCommand(), newLSPCommand(), newReplayCommand(),
		newUsageCommand(), newInstallCommand(), newDoctorCommand(), newUndoCommand(), newRecallCommand(), newDashboardCommand(),
		newUninstallCommand(), newCompactCommand(), newMCPCommand(), newHookCommand(),
	)
	return root
}

// refuseUnknownCommand takes a bare word that names no file for a mistyped command.
func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.ContainsAny(args[0], `./\`) {
		return nil
	}
	folder, _ := root.Flags().GetString("root")
	for _, path := range []string{args[0], filepath.Join(folder, args[0])} {
		if _, err := os.Lstat(path); err == nil {
			return nil
		}
	}
	advice := "see tokenstamp --help"
	if similar := root.SuggestionsFor(args[0]); len(similar) > 0 {
		advice = "did you mean " + strings.Join(similar, " or ") + "?"
	}
	return fmt.Errorf("%q is neither a command nor a path; %s", args[0], advice)
}

func execute(args []string) error {
	cobra.EnableCommandSorting = false // the help lists the most used first
	root := newRootCommand()
	args, err := expandMode(root, args)
	if err != nil {
		return err
	}
	root.SetArgs(args)
	return root.Execute()
}

// expandMode turns a mode flag into its command.
func expandMode(root *cobra.Command, args []string) ([]string, error) {
	if named, _, _ := root.Find(args[:min(1, len(args))]); named != root {
		// Editors add --stdio to "lsp". Any other mode flag is the command's to judge.
		return slices.DeleteFunc(args, func(arg string) bool { return modeFlags[arg] == named.Name() }), nil
	}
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

// chooseFormat returns what a value of --format stands for.
func chooseFormat[T any](formats map[string]T, name string) (T, error) {
	return formats[name], checkChoice("format", name, slices.Sorted(maps.Keys(formats)))
}

func checkChoice(what, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; use one of %s", what, value, strings.Join(choices, ", "))
}
