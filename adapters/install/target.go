// Package install has what every host needs in order to connect tokenstamp, to disconnect it and
// to report on the connection: plans of file changes, settings files and copies of plugins.
package install

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Program is the name of the binary, and of its plugins.
const Program = "tokenstamp"

// A Target says whose settings are meant.
type Target struct {
	Home       string
	Project    string // the working directory
	ForProject bool   // the project's settings, not the user's
	// ConfigDir is the user's folder of configuration, and DataDir our data folder. Either may be empty.
	ConfigDir, DataDir string
	// Binary is how a host starts tokenstamp: by name if the PATH has it, which
	// survives upgrades and suits every member of a project, else by its path.
	Binary string
	// CompactAt is the size at which the host is to compact by itself, or 0 to leave that as it is.
	CompactAt int
	// Settings are those to keep for the host's hooks, by the names of their flags.
	Settings map[string]string
}

// NewTarget returns the target for the current user and working directory.
func NewTarget(forProject bool) (Target, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Target{}, err
	}
	project, err := files.Resolve(".") // hosts know a project by its real path
	if err != nil {
		return Target{}, err
	}
	binary := Program
	if !CanRun(Program) {
		if binary, err = os.Executable(); err != nil {
			return Target{}, err
		}
	}
	config, _ := os.UserConfigDir() // few installs need it
	return Target{Home: home, ConfigDir: config, Project: project, ForProject: forProject, Binary: binary}, nil
}

// Folder returns the folder that a variable names, or else one under the home.
func (t Target) Folder(variable string, underHome ...string) string {
	dir := os.Getenv(variable)
	switch {
	case dir == "":
		return filepath.Join(t.Home, filepath.Join(underHome...))
	case filepath.IsAbs(dir):
		return filepath.Clean(dir)
	default:
		return filepath.Join(t.Project, dir)
	}
}

// ProjectFolders returns dir and the folders above it in its repository, or dir alone outside one.
func ProjectFolders(dir string) []string {
	top, _ := files.Nearest(dir, files.IsCheckout)
	return slices.Collect(files.UpwardsWithin(cmp.Or(top, dir), dir))
}

// TrustFolders returns those for which a host may have recorded the trust in dir. A git worktree shares that of its main checkout.
func TrustFolders(dir string) []string {
	folders := ProjectFolders(dir)
	return append(folders, files.MainCheckout(folders[len(folders)-1]))
}

// CanRun reports whether a name or a path leads to a program.
func CanRun(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

// Scope returns the project that a target means, or nothing for the user.
func (t Target) Scope() string {
	if t.ForProject {
		return t.Project
	}
	return ""
}

// Command returns the command that a user types to install or uninstall in the same settings.
func (t Target) Command(verb, host string) string {
	if t.ForProject {
		return Program + " " + verb + " " + host + " --project"
	}
	return Program + " " + verb + " " + host
}
