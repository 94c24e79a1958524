package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
				n, err := countFile(path, cmd.InOrStdin(), counter)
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

const maxCountedSize = 128 * files.MiB

// countFile counts the text at a path, or on stdin if that is "-". A skill is read as it is for its stamp.
func countFile(path string, stdin io.Reader, count func(string) (int, error)) (n int, err error) {
	var data []byte
	var text string
	if path == "-" {
		path = "standard input"
		data, err = files.ReadAll(stdin, maxCountedSize)
	} else {
		data, err = files.Read(path, maxCountedSize)
	}
	if err == nil {
		text, err = countedText(path, data)
	}
	if err == nil {
		n, err = count(text)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", show.OneLine(path), files.Cause(err))
	}
	return n, nil
}

func countedText(path string, data []byte) (string, error) {
	if files.KindOf(path) == files.Skill {
		s, err := skill.Parse(string(data))
		if err != nil {
			return "", err
		}
		return s.Counted(), nil
	}
	text, err := files.DecodeStrictly(data)
	return string(text), err
}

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
			folder, err := tiktokenCache()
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

// tiktokenCache returns the folder in which skill-token-count's scripts expect the vocabulary.
func tiktokenCache() (string, error) {
	folder, isSet := os.LookupEnv("TIKTOKEN_CACHE_DIR")
	if !isSet {
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".cache", "apache-magpie", "tiktoken"), err
	}
	if folder == "" {
		return "", errors.New("TIKTOKEN_CACHE_DIR is empty, which switches the cache off; unset it or name a folder")
	}
	return folder, nil
}
