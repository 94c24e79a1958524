package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

const mainPackage = "github.com/tokenstamp/tokenstamp/cmd/tokenstamp"

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// goTool runs the go command for the platform. Without cgo, a binary is static.
func (p platform) goTool(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return out, nil
}

// release returns the name and the content of the platform's archive.
func (p platform) release(shared []file) (string, []byte, error) {
	program, extension, pack := "tokenstamp", ".tar.gz", packTar
	if p.os == "windows" {
		program, extension, pack = "tokenstamp.exe", ".zip", packZip
	}
	binary, err := p.build()
	if err != nil {
		return "", nil, err
	}
	licenses, err := p.licenses()
	if err != nil {
		return "", nil, err
	}
	folder := fmt.Sprintf("tokenstamp_%s_%s_%s", show.Version, p.os, p.arch)
	archive, err := pack(folder, slices.Concat([]file{{name: program, data: binary, executable: true}}, shared, licenses))
	return folder + extension, archive, err
}

func (p platform) build() ([]byte, error) {
	scratch, err := os.MkdirTemp("", "tokenstamp-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "binary")
	if _, err := p.goTool("build", "-trimpath", "-ldflags", "-s -w", "-o", binary, mainPackage); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

// sharedFiles returns what is the same on every platform: the completions, the licence, the manual
// and the Neovim plugin.
func sharedFiles() ([]file, error) {
	var files []file
	host := platform{runtime.GOOS, runtime.GOARCH}
	for _, c := range []struct{ shell, name string }{
		{"bash", "tokenstamp.bash"}, {"zsh", "_tokenstamp"}, {"fish", "tokenstamp.fish"}, {"powershell", "tokenstamp.ps1"},
	} {
		script, err := host.goTool("run", "-trimpath", mainPackage, "completion", c.shell)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: "completions/" + c.name, data: script})
	}

	add := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files = append(files, file{name: filepath.ToSlash(path), data: data})
		return err
	}
	pages, _ := filepath.Glob("*.md") // fails only for a bad pattern
	for _, path := range append(pages, "LICENSE", "docs", filepath.Join("editors", "nvim")) {
		if err := filepath.WalkDir(path, add); err != nil {
			return nil, err
		}
	}
	return files, nil
}
