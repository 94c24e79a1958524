package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Run makes the calls, which cost money, and saves each one as it ends. A call that
// fails is a record, not an error. Cancelling ctx ends the calls that are under way.
// If the run stops early with a file to resume, Run returns results and an error.
func Run(ctx context.Context, options Options) (*Results, error) {
	if _, err := os.Lstat(options.Records); err == nil && !options.Resume {
		return nil, fmt.Errorf("records %s: the file already exists and is never overwritten; name a new one, or finish its run with --resume", options.Records)
	}
	p, err := newPlan(options)
	if err != nil {
		return nil, err
	}
	unlock, err := lock(options.Records)
	if err != nil {
		return nil, fmt.Errorf("records %s: %w", options.Records, files.Cause(err))
	}
	defer unlock()
	results, err := p.open(options)
	if err != nil {
		return nil, err
	}
	jobs := p.pending(results)
	if len(jobs) == 0 {
		return results, nil
	}

	r := &runner{options: options, plan: p, results: results}
	if r.cli, err = findCLI(ctx, cmp.Or(options.CLI, DefaultCLI)); err != nil {
		return nil, err
	}
	if err := r.begin(ctx); err != nil {
		return nil, fmt.Errorf("records %s: %w", options.Records, files.Cause(err))
	}
	err = r.work(ctx, jobs)
	if errors.Is(err, errLoggedOut) && !options.Resume && len(r.results.Records) == 0 {
		// Nothing was measured, so the same command should work after a login.
		return nil, errors.Join(err, os.Remove(options.Records))
	}
	return results, err
}

// lock keeps two runs from paying for the same calls and saving over each other.
func lock(records string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(records), 0o777); err != nil {
		return nil, err
	}
	file := flock.New(records + ".lock")
	locked, err := file.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, errors.New("another run is writing it")
	}
	return func() {
		_ = file.Close()
		_ = os.Remove(file.Path())
	}, nil
}

type runner struct {
	options Options
	plan    *plan
	cli     *cli

	mu      sync.Mutex // guards the records, their file and options.Progress
	results *Results
}

// begin writes the file once, to learn that it can be written before anything is paid.
func (r *runner) begin(ctx context.Context) (err error) {
	if !r.options.Resume {
		r.results.CLIVersion, r.results.Commit = r.cli.version, headCommit(ctx, r.plan.root)
		return r.results.save(r.options.Records, true)
	}
	// Saving through a link would replace the link.
	if r.options.Records, err = filepath.EvalSymlinks(r.options.Records); err != nil {
		return err
	}
	return r.results.save(r.options.Records, false)
}

// headCommit returns nil where there is no git, no repository or no commit.
func headCommit(ctx context.Context, root string) *string {
	out, err := exec.CommandContext(ctx, "git", "-C", root, "rev-parse", "--verify", "HEAD").Output()
	if err != nil {
		return nil
	}
	return new(strings.TrimSpace(string(out)))
}

// work starts no call after an error, but lets those that are being paid for finish.
func (r *runner) work(ctx context.Context, jobs []job) error {
	r.report(nil, "")
	group, open := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(r.options.Workers, DefaultWorkers))
	for _, j := range jobs {
		group.Go(func() error {
			if err := open.Err(); err != nil {
				return err
			}
			made, err := r.cli.ask(ctx, j, r.results.Model, cmp.Or(r.options.Timeout, DefaultTimeout))
			if err != nil {
				return err
			}
			return r.keep(j, made)
		})
	}
	return group.Wait()
}

func (r *runner) keep(j job, made record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cli.version != r.results.CLIVersion {
		made.CLIVersion = r.cli.version
	}
	r.results.Records = r.plan.insert(r.results.Records, made)
	if err := r.results.save(r.options.Records, false); err != nil {
		return fmt.Errorf("save %s: %w", r.options.Records, err)
	}
	r.report(new(j.call()), made.Error)
	return nil
}

func (r *runner) report(last *Call, failure string) {
	if r.options.Progress != nil {
		r.options.Progress(Progress{len(r.results.Records), r.results.Planned, last, failure})
	}
}
