package main

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/cmd/internal/doctor"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupHistory,
		Short:   "Check the tokenizer, the settings and each host, and say what to fix",
		Long: `Doctor checks the tokenizer, the configuration, the scorer and every stored text. For each
host it says whether tokenstamp is installed and trusted, whether the host is new enough
and has the recall tool, and how the last compaction went.

It makes no network call and never prints a key. It exits 1 if there is a problem.`,
		Example: `  tokenstamp doctor
  tokenstamp doctor --format json | jq .hosts.codex`,
		Args: cobra.NoArgs,
	}
	format := cmd.Flags().String("format", "text", "`NAME` of the output's format: text or json")
	settings.AddDataDirFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return runDoctor(cmd.OutOrStdout(), *format, cmd.Flags())
	}
	return cmd
}

func runDoctor(w io.Writer, format string, flags *pflag.FlagSet) error {
	formats := map[string]func(*doctor.Report, io.Writer) error{"text": (*doctor.Report).Text, "json": (*doctor.Report).JSON}
	write, err := chooseFormat(formats, format)
	if err != nil {
		return err
	}
	target, err := install.NewTarget(false)
	if err != nil {
		return err
	}
	found := doctor.Examine(target, flags)
	if err := write(found, w); err != nil {
		return err
	}
	if len(found.Problems) > 0 {
		return exitError{status: exitFailed}
	}
	return nil
}
