package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/cmd/internal/count"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func newCountCommand() *cobra.Command {
	var encoding string
	cmd := &cobra.Command{
		Use:     "count [FILE...]",
		GroupID: groupSkills,
		Short:   "Count the tokens in any text",
		Long: `Count prints a number, a tab and the path for each file. With no file it reads
standard input and prints the number alone; among files, - is standard input.

The number is that of tiktoken's encode_ordinary for the text as it stands. A file
named SKILL.md is read as it is for its stamp: with LF line endings, and without
the stamp's own line.`,
		Example: `  tokenstamp count README.md docs/*.md
  git diff | tokenstamp count --encoding o200k_base`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			counter, err := tokens.Counter(encoding)
			if err != nil {
				return err
			}
			printCount := func(path, label string) error {
				n, err := count.File(path, cmd.InOrStdin(), counter)
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d%s\n", n, label)
				return err
			}
			if len(paths) == 0 {
				return printCount("-", "")
			}
			var failures []error
			for _, path := range paths {
				failures = append(failures, printCount(path, "\t"+show.OneLine(path)))
			}
			return errors.Join(failures...)
		},
	}
	cmd.Flags().StringVar(&encoding, "encoding", tokens.Encoding, "cl100k_base, o200k_base, p50k_base or r50k_base")
	return cmd
}
