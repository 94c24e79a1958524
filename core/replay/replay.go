// Package replay measures what a skill costs when a model runs it. It sends the
// cases of a corpus through the Claude Code CLI, keeps a record of each call, and
// summarises the usage that the CLI reported. Only Run calls a model.
package replay

import (
	"time"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// The values of the options that are left at zero.
const (
	DefaultCLI         = "claude"
	DefaultModel       = "claude-haiku-4-5-20251001"
	DefaultRepetitions = 2
	DefaultWorkers     = 4
	DefaultTimeout     = 180 * time.Second
)

// Options describes a run.
type Options struct {
	// Root is the folder that holds skills/.
	Root string
	// Corpus is the file of cases. If it is empty, the usual places under Root are tried.
	Corpus string
	// Records is the file that the run writes. It must not exist, unless Resume is set.
	Records string
	// Resume makes the calls that Records lacks. Model and Repetitions then default to the file's.
	Resume bool

	CLI         string // the name or path of the Claude Code program
	Model       string
	Repetitions int           // calls for each case
	Workers     int           // calls at a time
	Timeout     time.Duration // for each call

	// Progress, if set, is called before the first call and after each one is saved, never concurrently.
	Progress func(Progress)
}

// Progress says how far a run has come.
type Progress struct {
	Done, Total int
	// Last is the call that has just been saved, or nil at the start.
	Last *Call
	// Failure says why that call failed, if it did.
	Failure string
}

// A Call is one repetition of one case.
type Call struct {
	Case       string `json:"case"`
	Mode       string `json:"mode"`
	Skill      string `json:"skill"`
	Repetition int    `json:"repetition"` // counted from 1
	// PromptTokens is the cl100k count of the prompt, without what the CLI adds to it.
	PromptTokens int `json:"prompt_tokens"`
}

// Calls checks the corpus against the skills and lists the calls that Run would make.
// It starts no program and writes nothing.
func Calls(options Options) ([]Call, error) {
	p, err := newPlan(options)
	if err != nil {
		return nil, err
	}
	results, err := p.open(options)
	if err != nil {
		return nil, err
	}
	calls := []Call{}
	for _, j := range p.pending(results) {
		calls = append(calls, j.call())
	}
	return calls, nil
}

func (j job) call() Call {
	return Call{j.ID, j.Mode, j.Skill, j.repetition, tokens.Count(j.prompt())}
}
