package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
	"github.com/tokenstamp/tokenstamp/compaction/store/recall"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

type recallFlags struct {
	lines, grep, search string
	project, session    string
	context, limit      int
	numbered            bool
}

func newRecallCommand() *cobra.Command {
	var f recallFlags
	cmd := &cobra.Command{
		Use:     "recall ID | --search TEXT",
		GroupID: groupHistory,
		Short:   "Print what a compaction cut",
		Long: `A cut result ends in a mark such as [cut from 450 lines: tokenstamp recall ID].
Recall prints the whole result as it was, byte for byte, or some of its lines.

--search finds stored texts by words, in any order and any case. It lists the best
first, each with its id, its call, when it was stored and its matching lines. It
covers every project in the data folder, unless --project or --session narrows it.

The exit status is 1 if nothing matches, and 2 for an unknown or expired id.`,
		Example: `  tokenstamp recall 972541949175097
  tokenstamp recall 972541949175097 --lines 120:160
  tokenstamp recall 972541949175097 --grep 'FAIL|panic' -n -C 2
  tokenstamp recall --search 'connection refused' --project`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			dir, err := settings.DataDir(cmd.Flags())
			if err != nil {
				return err
			}
			switch searching := cmd.Flags().Changed("search"); {
			case searching && len(ids) == 0:
				return searchOriginals(cmd, packs.In(dir), f)
			case searching && f.project == ".":
				return errors.New("--search takes no id; put its words in quotes, and another project's folder as --project=DIR")
			case searching:
				return errors.New("--search looks through all results and takes no id; put its words in quotes, or to look in one result, use --grep")
			case len(ids) == 0:
				return errors.New("name the id from a mark, or find one with --search TEXT")
			default:
				return printOriginal(cmd, packs.In(dir), ids[0], f)
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.lines, "lines", ":", "only lines `A:B`, counted from 1; A: and :B are open at one end")
	flags.StringVar(&f.grep, "grep", "", "only lines that match the regular expression `RE`")
	flags.IntVarP(&f.context, "context", "C", 0, "with --grep, also `N` lines before and after each")
	flags.BoolVarP(&f.numbered, "line-number", "n", false, "put its number before each line")
	flags.StringVar(&f.search, "search", "", "list the stored texts that best match the words of `TEXT`")
	flags.StringVar(&f.project, "project", "", "with --search, only the project that you are in, or that of `DIR`")
	flags.Lookup("project").NoOptDefVal = "."
	flags.StringVar(&f.session, "session", "", "with --search, only the session with this `ID`")
	flags.IntVar(&f.limit, "limit", 20, "with --search, list at most `N` results")
	settings.AddDataDirFlag(flags)
	cmd.MarkFlagsMutuallyExclusive("search", "lines")
	cmd.MarkFlagsMutuallyExclusive("search", "grep")
	return cmd
}

func printOriginal(cmd *cobra.Command, folder *packs.Folder, id string, f recallFlags) error {
	if f.context < 0 {
		return errors.New("--context cannot be negative")
	}
	selection, err := recall.ParseSelection(f.lines, f.grep)
	if err != nil {
		return fmt.Errorf("--%w", err)
	}
	selection.Context, selection.Numbered = f.context, f.numbered
	text, err := folder.Get(recall.BareID(id))
	if errors.Is(err, packs.ErrUnknown) {
		return fmt.Errorf("%w; try --search TEXT, or another --data-dir", err)
	} else if err != nil {
		return err
	}
	found, err := selection.Write(cmd.OutOrStdout(), text)
	if err == nil && !found {
		return exitError{exitFailed, fmt.Errorf("no line matches %q", f.grep)}
	}
	return err
}

func searchOriginals(cmd *cobra.Command, folder *packs.Folder, f recallFlags) error {
	if strings.TrimSpace(f.search) == "" {
		return errors.New("--search needs a text to look for")
	}
	if f.limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	results, err := recall.Search{Query: f.search, Within: recall.Scope(f.project, f.session), Limit: f.limit}.Run(folder)
	if err != nil {
		return err
	}
	for _, problem := range results.Problems {
		cmd.PrintErrln("tokenstamp:", problem)
	}
	if len(results.Matches) == 0 {
		return exitError{exitFailed, fmt.Errorf("no stored result%s holds %q", f.scopeWords(), f.search)}
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), recall.Listing(results.Matches, recall.FullOrigin)); err != nil {
		return err
	}
	if !results.Matches[0].HasAllWords {
		cmd.PrintErrln("tokenstamp: no text has every word; these have some")
	}
	if results.Total > f.limit {
		cmd.PrintErrf("tokenstamp: these are the best %d of %s; add a word, or raise --limit\n", f.limit, show.Comma(results.Total))
	}
	return nil
}

func (f recallFlags) scopeWords() string {
	switch {
	case f.session != "":
		return " of that session"
	case f.project != "":
		return " of this project"
	}
	return ""
}
