//go:build e2e

// Package install follows docs/install.md from the checkout's last commit, and uses the binary that results.
package install

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newBuilder returns a user who has Go with its modules downloaded, and no tokenstamp.
func newBuilder(t *testing.T) *harness.User {
	u := harness.NewUser(t)
	u.Env = append(u.Env,
		"PATH="+filepath.Dir(os.Getenv("E2E_GO"))+":"+os.Getenv("PATH"),
		"GOMODCACHE="+os.Getenv("E2E_GOMODCACHE"), "GOCACHE="+os.Getenv("E2E_GOCACHE"), "GOPROXY=off",
		"URL=file://"+harness.Checkout("."),
	)
	return u
}

// commandsUnder returns the first block of shell commands after a heading of the page.
func commandsUnder(t *testing.T, u *harness.User, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(u.Read(harness.Checkout("docs/install.md")), "\n## "+heading+"\n")
	_, block, _ := strings.Cut(section, "```sh\n")
	commands, _, found := strings.Cut(block, "```")
	if !found {
		t.Fatalf("the page has no commands under %q", heading)
	}
	return commands
}

// follow runs a section of the page, and returns the tokenstamp that is then on the PATH.
func follow(t *testing.T, u *harness.User, heading string) string {
	t.Helper()
	lines := strings.Split(u.Run("bash", "-ec", commandsUnder(t, u, heading)+"command -v tokenstamp"), "\n")
	printed, binary := lines[len(lines)-3], lines[len(lines)-2]
	if !strings.HasSuffix(printed, show.Version) || !strings.HasPrefix(binary, u.Home) {
		t.Fatalf("installed %q at %s", printed, binary)
	}
	return binary
}

func TestFromAGitURL(t *testing.T) {
	u := newBuilder(t)
	binary := follow(t, u, "From the source")
	u.Run("rm", "-rf", "tokenstamp")
	use(t, binary)
}

func TestFromAnArchive(t *testing.T) {
	builder := newBuilder(t)
	builder.Run("bash", "-ec", `git clone "$URL" . && make dist PLATFORMS=linux/amd64`)
	u := harness.NewUser(t)
	u.Env = append(u.Env, "PATH="+os.Getenv("PATH"))
	u.Run("cp", "-r", filepath.Join(builder.Project, "dist")+"/.", ".")
	builder.Run("find", ".", "-mindepth", "1", "-delete")

	binary := follow(t, u, "From an archive")
	checkStatic(t, binary)
	folder := "tokenstamp_" + show.Version + "_linux_amd64"
	checkLicences(t, binary, filepath.Join(u.Project, folder))

	u.Env = append(u.Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	u.Run("bash", "-ec", commandsUnder(t, u, "Completions"))
	for shell, name := range map[string]string{"bash": "tokenstamp.bash", "zsh": "_tokenstamp", "fish": "tokenstamp.fish", "powershell": "tokenstamp.ps1"} {
		if u.Read(filepath.Join(folder, "completions", name)) != u.Run(binary, "completion", shell) {
			t.Errorf("the archive's completions for %s are not the binary's", shell)
		}
	}
	u.Run("diff", "-r", filepath.Join(folder, "editors", "nvim"), harness.Checkout("editors/nvim"))
	u.Run("rm", "-rf", folder)
	use(t, binary)
}

func checkStatic(t *testing.T, binary string) {
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is linked dynamically")
	}
}

// checkLicences goes by the list of modules that the linker wrote into the binary.
func checkLicences(t *testing.T, binary, folder string) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil || len(info.Deps) == 0 {
		t.Fatalf("the binary names no modules: %v", err)
	}
	paths := []string{"LICENSE", "licenses/go/LICENSE", "licenses/tiktoken-vocabularies/LICENSE"}
	for _, module := range info.Deps {
		paths = append(paths, "licenses/"+module.Path)
	}
	for _, path := range paths {
		if _, err := os.Stat(filepath.Join(folder, path)); err != nil {
			t.Error(err)
		}
	}
}
