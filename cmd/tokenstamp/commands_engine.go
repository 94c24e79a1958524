package main

import "github.com/spf13/cobra"

func engineCommands() []*cobra.Command {
	return []*cobra.Command{newCompactCommand()}
}
