package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/cmd/internal/count"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func newPrepareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prepare-tokenizer",
		GroupID: groupSkills,
		Short:   "Verify the built-in vocabulary and put it in the tiktoken cache",
		Long: `Prepare-tokenizer checks the built-in cl100k_base vocabulary against OpenAI's
checksum, and copies it to where Python's tiktoken can load it offline:
TIKTOKEN_CACHE_DIR, or else ~/.cache/apache-magpie/tiktoken.

Nothing is downloaded, and tokenstamp itself never needs the cache.`,
		Example: `  TIKTOKEN_CACHE_DIR=.cache/tiktoken tokenstamp prepare-tokenizer`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder, err := count.TiktokenCache()
			if err != nil {
				return err
			}
			path, err := tokens.WriteCache(folder)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Verified tokenizer cache:", path)
			return err
		},
	}
	// Scripts written for skill-token-count pass --root in every mode.
	cmd.Flags().String("root", "", "has no effect")
	cmd.Flags().Lookup("root").Hidden = true
	return cmd
}
