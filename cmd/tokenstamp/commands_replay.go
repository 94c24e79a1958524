package main

import "github.com/spf13/cobra"

func replayCommands() []*cobra.Command {
	return []*cobra.Command{newReplayCommand()}
}
