// Tokenstamp measures the skills that an agent loads and shrinks the history
// that it carries. Run "tokenstamp --help" for the commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Exit statuses. Any error that is not an exitError means invalid input or usage.
const (
	exitFailed  = 1 // findings, or work that was attempted and failed
	exitInvalid = 2
)

// An exitError ends the program with a status, after printing err if there is one.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }
func (e exitError) Unwrap() error { return e.err }

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	err := execute(args)
	if err == nil {
		return 0
	}
	exit := exitError{exitInvalid, err}
	errors.As(err, &exit)
	if exit.err != nil {
		// Joined errors come one to a line.
		for message := range strings.SplitSeq(exit.err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, "tokenstamp:", message)
		}
	}
	return exit.status
}
