// Package replay measures what a skill costs when a model runs it. It sends the
// cases of a corpus through the Claude Code CLI, keeps a record of each call, and
// summarises the usage that the CLI reported. Only Run calls a model.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The values of the options that are left at zero.
const (
	DefaultCLI         = "claude"
	DefaultModel       = "claude-haiku-4-5-20251001"
	DefaultRepetitions = 2
	DefaultWorkers     = 4
	DefaultTimeout     = 180 * time.Second
)

// Options describes a run. No number may be negative.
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

// maxCalls bounds a run, and so what a slip of the finger can cost.
const maxCalls = 5000

var errTooManyCalls = fmt.Errorf("the run needs more than the limit of %s", show.Plural(maxCalls, "call"))

// A plan is a corpus whose every case has been checked against its skill.
// It holds the skills' text, so an edit during the run cannot reach a prompt.
type plan struct {
	root      string // resolved
	corpus    *corpus
	scenarios []*scenario
	position  map[string]int    // in the corpus, by case id
	hashes    map[string]string // of all the skills' files, by path
}

// A job is a call that is yet to be made.
type job struct {
	*scenario
	repetition int
}

func newPlan(options Options) (*plan, error) {
	project, err := openProject(options.Root)
	if err != nil {
		return nil, err
	}
	root := project.root
	if options.Corpus == "" {
		if options.Corpus, err = findCorpus(root); err != nil {
			return nil, err
		}
	}
	c, err := readCorpus(options.Corpus)
	if err != nil {
		return nil, err
	}

	p := &plan{root: root, corpus: c, position: map[string]int{}, hashes: map[string]string{}}
	context := c.context()
	skills := map[string]*sources{}
	for i, each := range c.Cases {
		s := skills[each.Skill]
		if s == nil {
			if s, err = project.readSources(each.Skill); err != nil {
				return nil, fmt.Errorf("case %q: %w", each.ID, err)
			}
			skills[each.Skill] = s
			maps.Copy(p.hashes, s.hashes)
		}
		if s.mode != each.Mode {
			return nil, fmt.Errorf("mode mismatch: case %q has %s, but skill %q has %s", each.ID, describeMode(each.Mode), each.Skill, describeMode(s.mode))
		}
		p.scenarios = append(p.scenarios, &scenario{each, s, context})
		p.position[each.ID] = i
	}
	return p, nil
}

func describeMode(mode string) string {
	if mode == "" {
		return "no mode"
	}
	return fmt.Sprintf("mode %q", mode)
}

// open returns the results that a run starts from: none yet, or those that it resumes.
func (p *plan) open(options Options) (*Results, error) {
	results := &Results{
		Schema:     schema,
		Kind:       kind,
		Model:      cmp.Or(options.Model, DefaultModel),
		CorpusFile: filepath.Base(p.corpus.path),
		CorpusHash: p.corpus.hash,
		Sources:    p.hashes,
		Records:    []record{},
	}
	if options.Resume {
		var err error
		if results, err = Open(options.Records); err != nil {
			return nil, err
		}
		if err := p.checkResume(results, options); err != nil {
			return nil, fmt.Errorf("cannot resume %s: %w", options.Records, err)
		}
	}
	results.Repetitions = cmp.Or(options.Repetitions, results.Repetitions, DefaultRepetitions)
	if results.Repetitions > maxCalls/len(p.scenarios) {
		return nil, errTooManyCalls
	}
	results.Planned = results.Repetitions * len(p.scenarios)
	return results, nil
}

// checkResume refuses to put calls that measure different things in one file.
func (p *plan) checkResume(results *Results, options Options) error {
	const restore = "restore it, or start a new records file"
	switch file := firstDifference(results.Sources, p.hashes); {
	case results.Repetitions < 1:
		return errors.New("another tool wrote it, with other prompts; start a new records file")
	case results.CorpusHash != p.corpus.hash:
		return fmt.Errorf("the corpus has changed: %s is not the %s that the run began with; %s", p.corpus.path, show.OneLine(results.CorpusFile), restore)
	case file != "":
		return fmt.Errorf("the skill file %s has changed since the run began; %s", show.OneLine(file), restore)
	case options.Model != "" && options.Model != results.Model:
		return fmt.Errorf("the run began with the model %q, not %q", results.Model, options.Model)
	case options.Repetitions != 0 && options.Repetitions < results.Repetitions:
		return fmt.Errorf("the run began with %s, which can only be raised", show.Plural(results.Repetitions, "repetition"))
	}
	for _, r := range results.Records {
		if i, ok := p.position[r.Case]; !ok || r.PromptHash != p.scenarios[i].promptHash() {
			return fmt.Errorf("the prompt of case %q has changed; start a new records file", r.Case)
		}
	}
	return nil
}

// pending lists the calls that have no record: every case once, then every case again.
func (p *plan) pending(results *Results) []job {
	type key struct {
		id         string
		repetition int
	}
	done := map[key]bool{}
	for _, r := range results.Records {
		done[key{r.Case, r.Repetition}] = true
	}
	var jobs []job
	for repetition := 1; repetition <= results.Repetitions; repetition++ {
		for _, s := range p.scenarios {
			if !done[key{s.ID, repetition}] {
				jobs = append(jobs, job{s, repetition})
			}
		}
	}
	return jobs
}

// insert keeps records in the order of pending, whichever call ends first.
func (p *plan) insert(records []record, r record) []record {
	i, _ := slices.BinarySearchFunc(records, r, func(a, b record) int {
		return cmp.Or(a.Repetition-b.Repetition, p.position[a.Case]-p.position[b.Case])
	})
	return slices.Insert(records, i, r)
}
