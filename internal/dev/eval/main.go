// Eval measures how much of what an agent went on to use is still there after a compaction.
// docs/performance.md has the methods.
//
//	go run ./internal/dev/eval [-run PATTERN] [-hook BINARY] FOLDER
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
)

var hookBinary = flag.String("hook", "", "a `binary` to call as Claude Code's hook, such as an earlier release (default: this checkout's hook)")

// measures each write a table, and fail if they miss a target.
var measures = []struct {
	name string
	run  func(io.Writer, []transcript) error
}{
	{"equal-size", measureEqualSize},
	{"history", measureHistory},
	{"loop", measureLoop},
	{"saving", measureSaving},
	{"queries-tuning", measureTuningQueries},
	{"queries-aside", measureAsideQueries},
	{"search", measureSearch},
}

func main() {
	log.SetFlags(0)
	only := flag.String("run", ".", "a `pattern` of the measures to run")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil || flag.NArg() != 1 || flag.Arg(0) == "" {
		log.Fatal("usage: make eval CORPUS=folder [RUN=pattern]")
	}
	corpus, err := readCorpus(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	for _, measure := range measures {
		if wanted.MatchString(measure.name) {
			fmt.Printf("## %s\n\n", measure.name)
			err = errors.Join(err, measure.run(os.Stdout, corpus))
			fmt.Println()
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}
