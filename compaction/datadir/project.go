package datadir

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Project returns the project that a working folder belongs to, as stored data names it: the
// nearest folder at or above it that holds .git, or else the folder itself, with links resolved.
// It returns "" for "".
func Project(folder string) string {
	if folder == "" {
		return ""
	}
	folder = RealPath(folder)
	// A home folder that is under git for its dot files does not make one project of all that is in it.
	home, err := os.UserHomeDir()
	if err == nil {
		home = RealPath(home)
	}
	for dir := range files.Upwards(folder) {
		if dir == home || dir == filepath.Dir(dir) {
			break // a checkout of dot files is no project
		}
		if files.IsCheckout(dir) {
			return dir
		}
	}
	return folder
}

// checkoutIDName is a file of ours in a checkout's git folder. It moves with the checkout, and no clone or commit carries it.
const checkoutIDName = "tokenstamp-id"

// CheckoutID returns the random id that a project was given when it first stored a text, or "" if it has none.
func CheckoutID(project string) string {
	dir := gitFolder(project)
	if dir == "" {
		return ""
	}
	id, _ := files.Read(filepath.Join(dir, checkoutIDName), 1024)
	return strings.TrimSpace(string(id))
}

// ClaimCheckoutID is CheckoutID, but gives a checkout its id if it can be written.
func ClaimCheckoutID(project string) string {
	if dir := gitFolder(project); dir != "" && CheckoutID(project) == "" {
		if file, err := os.OpenFile(filepath.Join(dir, checkoutIDName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			_, _ = file.WriteString(rand.Text() + "\n")
			_ = file.Close()
		}
	}
	return CheckoutID(project)
}

// gitFolder returns the folder in which git keeps the state of a checkout, or "" if the project is none.
func gitFolder(project string) string {
	dir := filepath.Join(project, ".git")
	info, err := os.Lstat(dir)
	switch {
	case project == "" || err != nil:
		return ""
	case info.IsDir():
		return dir
	}
	// In a worktree or a submodule, .git is a file that names the folder.
	pointer, _ := files.Read(dir, files.MiB)
	dir, isPointer := strings.CutPrefix(strings.TrimSpace(string(pointer)), "gitdir: ")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(project, dir)
	}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil || !isPointer {
		return ""
	}
	return dir
}

// RealPath returns an absolute path without links. One that no longer exists keeps its links.
func RealPath(path string) string {
	if resolved, err := files.Resolve(path); err == nil {
		return resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
