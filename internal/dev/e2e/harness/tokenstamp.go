//go:build e2e

package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/runs"
)

// Tokenstamp runs the built binary, which must succeed, and returns its standard output.
func (u *User) Tokenstamp(args ...string) string {
	u.t.Helper()
	return u.Run(Binary(), args...)
}

// Doctor returns what doctor says of a host.
func (u *User) Doctor(host string) gjson.Result {
	u.t.Helper()
	output, err := u.Command(Binary(), "doctor", "--format=json").Output() // a problem gives status 1
	report := gjson.GetBytes(output, "hosts."+host)
	if !report.Exists() {
		u.t.Fatalf("doctor says nothing of %s: %v\n%s", host, err, output)
	}
	return report
}

// Runs returns the compactions that are recorded in the default data folder.
func (u *User) Runs() []runs.Record {
	u.t.Helper()
	records, err := runs.Read(filepath.Join(u.Home, ".local", "share", "tokenstamp"))
	Must(u.t, err)
	return records
}

// LosePath takes tokenstamp off the PATH, as when a desktop starts the host.
func (u *User) LosePath() {
	u.Env = slices.Clone(u.Env)
	for i, variable := range u.Env {
		if strings.HasPrefix(variable, "PATH=") {
			u.Env[i] = strings.Replace(variable, filepath.Dir(Binary())+":", "", 1)
		}
	}
}

// StandIn returns the path of a shell script that can take the binary's place.
func (u *User) StandIn(script string) string {
	u.t.Helper()
	path := filepath.Join(u.t.TempDir(), "tokenstamp")
	Must(u.t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	return path
}

// FullDisk returns a folder on a file system without room. Only the tests' own namespace sees it.
func (u *User) FullDisk() string {
	u.t.Helper()
	dir := u.t.TempDir()
	u.mount(dir, "-t", "tmpfs", "-o", "size=4k", "tmpfs")
	u.Write(filepath.Join(dir, "ballast"), strings.Repeat("x", 4096))
	return dir
}

// WriteEtc replaces /etc by a folder with one file, such as an administrator's policy.
// All of the package's tests see that, so the test must not be parallel.
func (u *User) WriteEtc(name, content string) {
	u.t.Helper()
	etc := u.t.TempDir()
	u.Write(filepath.Join(etc, name), content)
	u.mount("/etc", "--bind", etc)
}

func (u *User) mount(dir string, args ...string) {
	u.t.Helper()
	u.Run("mount", append(args, dir)...)
	// A host that is just being killed may still have a file open there.
	u.t.Cleanup(func() { Must(u.t, exec.Command("umount", "--lazy", dir).Run()) })
}
