package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/usage"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/startup"
)

// A document is a result that can be written in each format of context.
type document interface {
	Text(io.Writer) error
	Markdown(io.Writer) error
	JSON(io.Writer) error
}

var contextFormats = map[string]func(document, io.Writer) error{
	"text":     document.Text,
	"markdown": document.Markdown,
	"json":     document.JSON,
}

type contextFlags struct {
	startup.Request
	format       string
	repeats, all bool
}

func newContextCommand() *cobra.Command {
	var f contextFlags
	f.Hosts = hosts.StartupRules()
	cmd := &cobra.Command{
		Use:     "context",
		GroupID: groupSkills,
		Short:   "Show what each agent loads at the start of a session",
		Long: `Context shows what every session in this folder pays for before it begins: instruction
files with their imports, rules and memory, and the listings of skills, commands and
sub-agents. It says what a host drops or shortens, and what would bring that back.

It applies each host's own rules to your files. It is offline and starts no host.`,
		Example: `  tokenstamp context
  tokenstamp context --host claude --model claude-sonnet-4-5 --all
  tokenstamp context --project --as-installed --format markdown
  tokenstamp context --repeats`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Host, "host", "", "only this `HOST`: "+hosts.Either(f.Hosts.Names())+" (default: each that finds a file)")
	flags.StringVar(&f.Model, "model", "", "the `MODEL`, whose window sets the room for listings (default: as in the host's settings)")
	flags.BoolVar(&f.ProjectOnly, "project", false, "leave out your home folder and personal files, as CI does")
	flags.BoolVar(&f.AsInstalled, "as-installed", false, "count the project's skills that stand in no host's folder, such as skills/*")
	flags.BoolVar(&f.repeats, "repeats", false, "list the paragraphs that stand in several files, by the tokens that they waste")
	flags.BoolVar(&f.all, "all", false, "show every item, not only what fits a screen")
	flags.StringVar(&f.format, "format", "text", "text, markdown or json")
	return cmd
}

func (f *contextFlags) run(ctx context.Context, w io.Writer) error {
	write, err := chooseFormat(contextFormats, f.format)
	if err != nil {
		return err
	}
	project := catalog.Open(selection{}.rootFolder())
	report, err := f.Answer(project, startup.FindSkills(project, f.AsInstalled || f.repeats))
	if err != nil {
		return err
	}
	view := startup.View{Report: report, All: f.all}
	if f.repeats {
		return write(view.FindRepeats(), w)
	}
	report.AddUse(ctx, readUsage)
	return write(view, w)
}

func readUsage(ctx context.Context) (startup.Usage, error) {
	index, err := usage.LoadIndex(ctx)
	if err != nil {
		return nil, err
	}
	return index, nil
}
