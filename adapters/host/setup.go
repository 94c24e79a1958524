package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Setup connects a host to tokenstamp.
type Setup struct {
	// Install and Uninstall only plan: they read files and never write one.
	Install, Uninstall func(*install.Plan, install.Target) error
	// Inspect looks at the user's settings and at the project's, whatever Target.ForProject says.
	Inspect func(*install.Status, install.Target)

	// Undo tells the user how to get back a session as it was before a compaction that we chose.
	Undo string
	// OldestVersion is the first release of the host that can run the plugin, such as "2.1.326", and OldestTiming
	// the first in which it may choose its moments. Either may be empty. Upgrade tells the user how to get a newer one.
	OldestVersion, OldestTiming, Upgrade string
}

// Install plans what connects the host. The plan is empty if that is done already.
func (h Host) Install(target install.Target) (*install.Plan, error) {
	kept, err := settings.ReadKept(target.ConfigDir, h.Name)
	if err != nil {
		return nil, err
	}
	kept.Set(target.Scope(), target.Settings)
	chosen := kept.For(target.Scope())

	plan := install.NewPlan(target)
	version := h.version()
	if problem, ok := h.versionProblem(version); ok {
		plan.Note("%s: %s.", problem.What, problem.Fix)
	}
	if target.Binary != install.Program {
		plan.Note("tokenstamp is not on the PATH, so %s is given its full path. Install again if you move it.", h.Title)
	}
	if scorer := chosen["scorer"]; scorer != "" && scorer != settings.ScorerLocal {
		plan.Note("At each compaction, Jev will be sent the conversation to rank the old results, if %s has a key for it. `--scorer local` stops that.", h.Title)
	}
	if err := h.Setup.Install(plan, target); err != nil {
		return nil, err
	}
	if !h.AddsToSummary { // such a host has no timing, and says itself what will happen
		plan.Note("%s", h.promise(target, chosen["timing"], version))
	}
	if len(target.Settings) > 0 {
		err = planKept(plan, kept)
	}
	if err == nil && target.DataDir != "" {
		err = plan.Keep(runs.TimingFile(target.DataDir, h.Name), nil) // so that the plugin tries again
	}
	return plan, err
}

// promise says what will happen from now on, how to undo it, and how to turn it off.
func (h Host) promise(target install.Target, timing, version string) string {
	command := target.Command("install", h.Name)
	if why := h.tooOldForTiming(version); why != "" {
		return fmt.Sprintf("For now tokenstamp will act only when %s would compact anyway, which does not lower the bill:\n%s.", h.Title, why)
	}
	if timing == settings.TimingHost {
		return fmt.Sprintf("tokenstamp will act only when %s would compact anyway, which does not lower the bill.\n"+
			"To let it choose cheaper moments, run `%s --timing auto`.", h.Title, command)
	}
	return fmt.Sprintf("In long %s sessions, tokenstamp will now cut old tool output whenever that saves money, and say so each time.\n"+
		"%s To turn it off, run `%s --timing host`.", h.Title, cmp.Or(h.Setup.Undo, "Your session keeps the originals, so undo works as before."), command)
}

func planKept(plan *install.Plan, kept settings.Kept) error {
	if kept.Path == "" {
		return errors.New("the settings cannot be kept, since there is no home folder")
	}
	return plan.Keep(kept.Path, kept.File())
}

// Uninstall plans what takes out all that Install put in, and nothing else.
func (h Host) Uninstall(target install.Target) (*install.Plan, error) {
	plan := install.NewPlan(target)
	if err := h.Setup.Uninstall(plan, target); err != nil {
		return nil, err
	}
	kept, damage := settings.ReadKept(target.ConfigDir, h.Name)
	if hadSome := kept.Clear(target.Scope()); hadSome || damage != nil {
		return plan, planKept(plan, kept)
	}
	return plan, nil
}

// IsPresent reports whether the user has the host: it is on the PATH, or has written logs, as from an editor.
func (h Host) IsPresent(target install.Target) bool {
	return install.CanRun(h.Name) || h.Logs.Folders != nil && slices.ContainsFunc(h.Logs.Folders(target), files.Exists)
}

// Inspect reads the host's settings. It runs the host only to ask for its version.
func (h Host) Inspect(target install.Target) install.Status {
	s := install.Status{Locations: []string{}, Problems: []install.Problem{}}
	if path, err := exec.LookPath(h.Name); err == nil {
		s.Found, s.Program = true, path
	}
	h.Setup.Inspect(&s, target)
	s.Installed, s.InstalledTwice = len(s.Locations) > 0, len(s.Locations) > 1
	s.Version = h.version()
	// An old host that does without tokenstamp is worth knowing about, but is no problem.
	if problem, ok := h.versionProblem(s.Version); ok && s.Installed {
		s.Problems = append(s.Problems, problem)
	} else if ok {
		s.Note = problem.What
	}
	if s.InstalledTwice {
		s.Problem("tokenstamp is installed twice, in "+strings.Join(s.Locations, " and "),
			fmt.Sprintf("keep one: `tokenstamp uninstall %s` removes the user's, and with --project the project's", h.Name))
	}
	return s
}

// versionTimeout is ample for a host that has to start Node.js first.
const versionTimeout = 10 * time.Second

// version asks the host's program for its version. It is empty if any would do, or if there is no answer.
func (h Host) version() string {
	if h.Setup.OldestVersion == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.Name, "--version")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return string(regexp.MustCompile(`\d+\.\d+\.\d+`).Find(output))
}

func (h Host) versionProblem(version string) (install.Problem, bool) {
	if !isOlder(version, h.Setup.OldestVersion) {
		return install.Problem{}, false
	}
	what := fmt.Sprintf("%s %s is too old for the plugin, which needs %s or later", h.Title, version, h.Setup.OldestVersion)
	return install.Problem{What: what, Fix: h.Setup.Upgrade}, true
}

// tooOldForTiming returns why the plugin chooses no moments in a version of the host, or "".
func (h Host) tooOldForTiming(version string) string {
	if !isOlder(version, h.Setup.OldestTiming) {
		return ""
	}
	return fmt.Sprintf("choosing its moments needs %s %s or later, and this is %s; %s", h.Title, h.Setup.OldestTiming, version, h.Setup.Upgrade)
}

// isOlder is false for a version that is not known. A build from source says 0.0.0.
func isOlder(version, than string) bool {
	return version != "" && version != "0.0.0" && than != "" && slices.Compare(numbersOf(version), numbersOf(than)) < 0
}

func numbersOf(version string) []int {
	var numbers []int
	for field := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(strings.TrimSuffix(field, "-dev")) // the rest is digits
		numbers = append(numbers, n)
	}
	return numbers
}
