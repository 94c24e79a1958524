package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

type recallFlags struct {
	lines, grep, search   string
	project, session      string
	context, limit        int
	numbered, allProjects bool
}

func newRecallCommand() *cobra.Command {
	var f recallFlags
	cmd := &cobra.Command{
		Use:     "recall ID... | --search TEXT",
		GroupID: groupHistory,
		Short:   "Print what a compaction cut",
		Long: `A cut result ends in a mark such as [cut from 450 lines: tokenstamp recall ID].
Recall prints the whole result as it was, or some of its lines. A pipe or a file gets
the exact bytes, also of an image. A terminal is shown control codes as text.

--search finds this project's stored texts by words, in any order and any case. It lists
the best first, each with its id, its call, when it was stored and its matching lines.

The exit status is 1 if nothing matches, and 2 for an unknown or expired id.`,
		Example: `  tokenstamp recall 972541949175097
  tokenstamp recall 972541949175097 --lines 120:160
  tokenstamp recall 972541949175097 --grep 'FAIL|panic' -n -C 2
  tokenstamp recall --search 'connection refused'`,
		RunE: func(cmd *cobra.Command, ids []string) error {
			archive, err := openStore(cmd)
			if err != nil {
				return err
			}
			switch searching := cmd.Flags().Changed("search"); {
			case searching && len(ids) == 0:
				return searchOriginals(cmd, archive, f)
			case searching && f.project == ".":
				return errors.New("--search takes no id; put its words in quotes, and another project's folder as --project=DIR")
			case searching:
				return errors.New("--search looks through all results and takes no id; put its words in quotes, or to look in one result, use --grep")
			case len(ids) == 0:
				return errors.New("name the id from a mark, or find one with --search TEXT")
			}
			return printOriginals(cmd, archive, ids, f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.lines, "lines", ":", "only lines `A:B`, by the numbers that the text shows, or else from 1; A: and :B are open at one end")
	flags.StringVar(&f.grep, "grep", "", "only lines that match the regular expression `RE`")
	flags.IntVarP(&f.context, "context", "C", 0, "with --grep, also `N` lines before and after each")
	flags.BoolVarP(&f.numbered, "line-number", "n", false, "put its number before each line")
	flags.StringVar(&f.search, "search", "", "list the stored texts that best match the words of `TEXT`")
	flags.StringVar(&f.project, "project", "", "with --search, the project of `DIR` (default: the one that you are in)")
	flags.Lookup("project").NoOptDefVal = "."
	flags.BoolVar(&f.allProjects, "all-projects", false, "with --search, every project in the data folder")
	flags.StringVar(&f.session, "session", "", "with --search, only the session with this `ID`")
	flags.IntVar(&f.limit, "limit", 20, "with --search, list at most `N` results")
	settings.AddDataDirFlag(flags)
	cmd.MarkFlagsMutuallyExclusive("search", "lines")
	cmd.MarkFlagsMutuallyExclusive("search", "grep")
	cmd.MarkFlagsMutuallyExclusive("project", "all-projects")
	return cmd
}

// openStore returns the store of the data folder, from which it has removed what is past the limits.
func openStore(cmd *cobra.Command) (*store.Store, error) {
	dir, err := settings.DataDir(cmd.Flags())
	if err != nil {
		return nil, err
	}
	// A bad setting must not keep anyone from reading. But it may be the limit, so then nothing is removed.
	archive := store.New(dir, store.DefaultLimits())
	if s, err := settings.Load(nil); err == nil {
		archive = store.New(dir, s.StoreLimits)
		archive.Expire()
	}
	return archive, nil
}

func printOriginals(cmd *cobra.Command, archive *store.Store, ids []string, f recallFlags) error {
	if f.context < 0 {
		return errors.New("--context cannot be negative")
	}
	selection, err := store.ParseSelection(f.lines, f.grep)
	if err != nil {
		return fmt.Errorf("--%w", err)
	}
	selection.Context, selection.Numbered = f.context, f.numbered

	hasMatch, previous := false, ""
	for _, id := range ids {
		text, err := archive.Get(id)
		if errors.Is(err, store.ErrUnknown) {
			return fmt.Errorf("%w; try --search TEXT, or another --data-dir", err)
		} else if err != nil {
			return err
		}
		// The dashboard names a removed call and then its result. A short result is stored with the call too.
		wasPrinted := !cmd.Flags().Changed("lines") && strings.HasSuffix(previous, compaction.ResultHeading+strings.TrimSuffix(text, "\n")+"\n")
		previous = text
		if wasPrinted {
			continue
		}
		found, err := printSelection(cmd.OutOrStdout(), selection, text)
		if err != nil {
			return err
		}
		hasMatch = hasMatch || found
	}
	if !hasMatch {
		return exitError{exitFailed, fmt.Errorf("no line matches %q", f.grep)}
	}
	return nil
}

func printSelection(out io.Writer, selection store.Selection, text string) (found bool, err error) {
	toTerminal := show.IsTerminal(out)
	if attachment, ok := compaction.ParseAttachment(text); ok {
		if toTerminal && !attachment.IsText() {
			return false, fmt.Errorf("that is the %s; to save it, add > FILE", attachment)
		}
		text = string(attachment.Data)
	}
	if toTerminal {
		text = store.ForTerminal(text)
	}
	return selection.Write(out, text)
}

func searchOriginals(cmd *cobra.Command, archive *store.Store, f recallFlags) error {
	if strings.TrimSpace(f.search) == "" {
		return errors.New("--search needs a text to look for")
	}
	if f.limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	search := store.Search{Query: f.search, Project: f.project, Session: f.session, Limit: f.limit}
	if f.project == "" && f.session == "" && !f.allProjects {
		search.Project = "."
	}
	results, err := archive.Search(search)
	if err != nil {
		return err
	}
	for _, problem := range results.Problems {
		cmd.PrintErrln("tokenstamp:", problem)
	}
	if len(results.Matches) == 0 {
		return exitError{exitFailed, noMatch(search, results)}
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), store.Listing(results.Matches, store.FullOrigin)); err != nil {
		return err
	}
	if !results.HasAllWords {
		cmd.PrintErrln("tokenstamp: no text has every word; these have some")
	}
	if results.Total > f.limit {
		cmd.PrintErrf("tokenstamp: these are the best %d of %s; add a word, or raise --limit\n", f.limit, show.Comma(results.Total))
	}
	return nil
}

func noMatch(search store.Search, results *store.Results) error {
	switch {
	case search.Session != "":
		return fmt.Errorf("no stored result of that session holds %q", search.Query)
	case results.SkippedUnfiled:
		return fmt.Errorf("no stored result of this project holds %q; some name no project, as those of the first release, and --all-projects searches them", search.Query)
	case search.Project != "":
		return fmt.Errorf("no stored result of this project holds %q; --all-projects searches the others", search.Query)
	}
	return fmt.Errorf("no stored result holds %q", search.Query)
}
