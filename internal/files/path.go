package files

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Cause drops the operation and path from an error, for a message that names the file already.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Exists reports whether a path leads to a file or a folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Within reports whether path is a folder or lies below it. It follows no links.
func Within(folder, path string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}

// ErrOutside is the fault of a file that a project names, or links to, outside itself.
var ErrOutside = errors.New("leads outside the root, so it was not read")

// Leaves reports whether a path is spelled as one inside root, which has no links, and leads out of it through a link.
func Leaves(root, path string) bool {
	actual, err := filepath.EvalSymlinks(path)
	return err == nil && Within(root, path) && !Within(root, actual)
}

// Resolve returns the one spelling of a file or folder that exists: absolute, without links, and in the disk's own case.
func Resolve(path string) (string, error) {
	abs, err := filepath.Abs(withoutLongPrefix(path))
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(withoutLongPrefix(abs))
	if err != nil {
		return "", err
	}
	return storedCase(resolved), nil
}

// SamePath reports whether two absolute paths are spellings of one. It follows no links.
func SamePath(a, b string) bool {
	if runtime.GOOS == "windows" {
		return strings.EqualFold(filepath.Clean(withoutLongPrefix(a)), filepath.Clean(withoutLongPrefix(b)))
	}
	return a == b
}

// withoutLongPrefix turns Windows' \\?\C:\work into C:\work. Package os adds the prefix where a path needs it.
func withoutLongPrefix(path string) string {
	rest, isLong := strings.CutPrefix(path, `\\?\`)
	if !isLong || runtime.GOOS != "windows" {
		return path
	}
	if share, ok := strings.CutPrefix(rest, `UNC\`); ok {
		return `\\` + share
	}
	if filepath.IsAbs(rest) {
		return rest
	}
	return path
}

// Destination returns the file that a write to path must replace, so that a link stays a link.
// Unlike for filepath.EvalSymlinks, that file and its folders may be yet to be made.
func Destination(path string) (string, error) {
	const maxLinks = 40 // as many as Linux follows
	return destination(path, maxLinks)
}

func destination(path string, links int) (string, error) {
	if links == 0 {
		return "", errors.New("too many links")
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return resolved, err
	}
	dir, err := destination(filepath.Dir(path), links)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil {
		return path, nil //nolint:nilerr // it is no link
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return destination(target, links-1)
}

// Upwards yields a folder and then each one above it, up to and with the top of
// the file system. It does not look at the disk. A relative path ends at ".".
func Upwards(folder string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := filepath.Clean(folder); yield(at) && at != filepath.Dir(at); {
			at = filepath.Dir(at)
		}
	}
}

// UpwardsWithin is Upwards that ends with top. It yields nothing for a folder outside top.
func UpwardsWithin(top, folder string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := range Upwards(folder) {
			if !Within(top, at) || !yield(at) {
				return
			}
		}
	}
}

// Nearest returns the first of Upwards(folder) that has some quality, such as IsCheckout.
func Nearest(folder string, is func(folder string) bool) (string, bool) {
	for at := range Upwards(folder) {
		if is(at) {
			return at, true
		}
	}
	return "", false
}
