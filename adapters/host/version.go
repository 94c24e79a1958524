package host

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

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

// versionProblem reports whether a version is too old. A build from source says 0.0.0, and passes.
func (h Host) versionProblem(version string) (install.Problem, bool) {
	if version == "" || version == "0.0.0" || slices.Compare(numbersOf(version), numbersOf(h.Setup.OldestVersion)) >= 0 {
		return install.Problem{}, false
	}
	what := fmt.Sprintf("%s %s is too old for the plugin, which needs %s or later", h.Title, version, h.Setup.OldestVersion)
	return install.Problem{What: what, Fix: h.Setup.Upgrade}, true
}

func numbersOf(version string) []int {
	var numbers []int
	for field := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(field) // they are digits
		numbers = append(numbers, n)
	}
	return numbers
}
