package settings

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A setting ties a flag and its variables to a field of Settings.
type setting struct {
	flag  string
	value value
	usage string
	// inherited is the variable that save-token-jev reads, if that is not SAVE_TOKEN_JEV_ and the flag's words.
	inherited string
	// kept decides if neither a flag nor a variable does.
	kept source
}

// A source is where a setting's text comes from.
type source struct{ name, text string }

func (s setting) variables() []string {
	words := strings.ToUpper(strings.ReplaceAll(s.flag, "-", "_"))
	return []string{"TOKENSTAMP_" + words, cmp.Or(s.inherited, "SAVE_TOKEN_JEV_"+words)}
}

func (s setting) addFlag(flags *pflag.FlagSet) {
	flags.AddFlag(&pflag.Flag{
		Name:        s.flag,
		Usage:       s.usage,
		Value:       &typed{s.value.text, s.value.kind, s.value.isList},
		DefValue:    s.value.text,
		NoOptDefVal: s.value.implied,
	})
}

func (s setting) load(flags *pflag.FlagSet) error {
	source, text := s.lookUp(flags)
	if source != "" && !s.value.set(strings.TrimSpace(text)) {
		return fmt.Errorf("%s must be %s, not %q", source, s.value.want, redact.Text(text))
	}
	return nil
}

func (s setting) isSet(flags *pflag.FlagSet) bool {
	source, _ := s.lookUp(flags)
	return source != ""
}

// lookUp returns the flag or variable that decides, and its text. An empty variable is not set.
func (s setting) lookUp(flags *pflag.FlagSet) (source, text string) {
	if flags != nil && flags.Changed(s.flag) {
		return "--" + s.flag, flags.Lookup(s.flag).Value.String()
	}
	for _, variable := range s.variables() {
		if text := os.Getenv(variable); strings.TrimSpace(text) != "" {
			return variable, text
		}
	}
	return s.kept.name, s.kept.text
}

// typed is a flag's value as the user typed it.
type typed struct {
	text, kind string
	isList     bool
}

func (t *typed) String() string { return t.text }
func (t *typed) Type() string   { return t.kind }
func (t *typed) Set(text string) error {
	if t.isList && t.text != "" {
		text = t.text + "," + text
	}
	t.text = text
	return nil
}
