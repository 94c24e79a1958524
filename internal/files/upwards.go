package files

import (
	"iter"
	"path/filepath"
)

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
