// Package compat holds a build to what earlier releases promised.
//
// A promise is one line of a file in testdata/compat: a flag, a route, or a
// JSON field with its kind of value. A build may offer more, and must offer every line.
package compat

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var promise = flag.Bool("promise", false, "add what this build offers to testdata/compat, for a release")

// Check fails the test for each line of the file that is not on offer.
func Check(t testing.TB, file string, offered []string) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil && !*promise {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("a release promised this, and it is gone or changed: %s", line)
		}
	}
	if !*promise {
		return
	}
	all := slices.Concat(promised, offered)
	slices.Sort(all)
	if err := os.WriteFile(file, []byte(strings.Join(slices.Compact(all), "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Fields returns the path and kind of each value in a JSON document, such as "name.skills[].tokens number".
func Fields(name string, value gjson.Result) []string {
	fields := []string{name + " " + kindOf(value)}
	if value.Type != gjson.JSON {
		return fields
	}
	for key, child := range value.ForEach {
		step := "." + key.Str
		if value.IsArray() {
			step = "[]"
		}
		fields = append(fields, Fields(name+step, child)...)
	}
	return fields
}

func kindOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "array"
	case value.IsObject():
		return "object"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}
