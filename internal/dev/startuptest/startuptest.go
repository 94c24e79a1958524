// Package startuptest runs a host's start-up rules on made-up files.
package startuptest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/startup"
)

// Files are texts by their path. A text that begins with "-> " makes a link.
// The session starts in the checkout "work", and the user's folder is "home". $ROOT stands for the folder above both.
type Files = map[string]string

// Write makes the files, and returns the options for a user who has none of the hosts' variables.
func Write(t *testing.T, rules startup.Rules, all Files) startup.Options {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); hostVariable.MatchString(name) {
			t.Setenv(name, "")
		}
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if all["work/.git"] == "" {
		all["work/.git/HEAD"] = ""
	}
	for path, text := range all {
		path, text = filepath.Join(root, path), strings.ReplaceAll(text, "$ROOT", filepath.ToSlash(root))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			if err := os.Symlink(target, path); err != nil {
				t.Skip(err)
			}
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rules.Name, rules.Title = "host", "The host"
	return startup.Options{Hosts: startup.Hosts{rules}, Host: rules.Name, Folder: filepath.Join(root, "work"), Home: filepath.Join(root, "home")}
}

var hostVariable = regexp.MustCompile(`^(CLAUDE|ANTHROPIC|SLASH_COMMAND|CODEX|OPENCODE|XDG|PI)_`)

// Predict returns what the one host of the options loads.
func Predict(t *testing.T, options startup.Options) startup.Prediction {
	t.Helper()
	report, err := startup.Predict(options)
	if err != nil {
		t.Fatal(err)
	}
	return report.Hosts[0]
}

// States lists the user's items, as in "CLAUDE.md full, a name-only".
func States(p startup.Prediction) string {
	var states []string
	for _, item := range p.Items {
		if item.Path != "" {
			states = append(states, item.Name+" "+string(item.State))
		}
	}
	return strings.Join(states, ", ")
}

// A Case is files and variables, with the States that they give and a part of the only problem, if any.
type Case struct {
	Files         Files
	Want, Problem string
}

// Check runs a case. Env has variables, as NAME=VALUE.
func (c Case) Check(t *testing.T, rules startup.Rules, env ...string) startup.Prediction {
	t.Helper()
	options := Write(t, rules, c.Files)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, strings.ReplaceAll(value, "$ROOT", filepath.Dir(options.Home)))
	}
	p := Predict(t, options)
	if got := States(p); got != c.Want {
		t.Errorf("got %s, want %s", got, c.Want)
	}
	if got := fmt.Sprint(p.Problems); !strings.Contains(got, c.Problem) || c.Problem == "" && len(p.Problems) > 0 {
		t.Errorf("got the problems %s, want %q", got, c.Problem)
	}
	return p
}

// Described returns a skill with a description of some length.
func Described(chars int) string {
	return "---\ndescription: " + strings.Repeat("x", chars) + "\n---\n"
}
