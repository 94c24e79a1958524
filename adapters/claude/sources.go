package claude

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

// A source is one file of settings.
type source struct {
	path string
	*install.Document
}

// sources are files of which a later one overrides an earlier one.
type sources []source

func readSources(s *install.Status, paths ...string) sources {
	var all sources
	for _, path := range slices.Compact(paths) {
		if doc, err := install.ReadDocument(path, install.StrictJSON); err != nil {
			s.Unreadable(err)
		} else {
			all = append(all, source{path, doc})
		}
	}
	return all
}

// get returns the value that holds for a setting, and the file that gives it.
func (all sources) get(setting ...string) (value gjson.Result, path string) {
	for _, file := range slices.Backward(all) {
		if value = file.Get(setting...); value.Exists() {
			return value, file.path
		}
	}
	return value, ""
}

// listing returns a file in whose list some entry passes a test, or "". Lists add up across files.
func (all sources) listing(test func(gjson.Result) bool, setting ...string) string {
	for _, file := range all {
		if slices.ContainsFunc(file.Get(setting...).Array(), test) {
			return file.path
		}
	}
	return ""
}
