package settings

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A value reads text into one field of Settings.
type value struct {
	kind    string // what the help calls it
	text    string // the default, as a user would type it
	implied string // what the flag means with nothing after it, if that is allowed
	want    string // what an error says that it must be
	isList  bool   // a flag that is repeated adds to it
	set     func(text string) (ok bool)
}

// whole is a number of units, from least to most.
func whole[N ~int | ~int64](field *N, unit N, least, most int) value {
	return value{
		kind: "N",
		text: fmt.Sprint(int64(*field / unit)),
		want: fmt.Sprintf("a whole number from %d to %s", least, show.Comma(most)),
		set: func(text string) bool {
			n, err := strconv.Atoi(text)
			*field = N(n) * unit
			return err == nil && n >= least && n <= most
		},
	}
}

// size is a number of tokens, which may be typed as the reports print it.
func size(field *int) value {
	return value{kind: "N", text: fmt.Sprint(*field), want: show.SizeForms, set: func(text string) bool {
		n, err := show.ParseSize(text)
		*field = n
		return err == nil
	}}
}

func share(field *float64) value {
	return value{kind: "0..1", text: fmt.Sprint(*field), want: "a number from 0 to 1", set: func(text string) bool {
		x, err := strconv.ParseFloat(text, 64)
		*field = x
		return err == nil && x >= 0 && x <= 1
	}}
}

func words(field *string) value {
	return value{kind: "TEXT", text: *field, set: func(text string) bool {
		*field = text
		return true
	}}
}

// names is a list that commas separate.
func names(field *string) value {
	v := words(field)
	v.kind, v.isList = "NAME", true
	return v
}

func oneOf(field *string, choices ...string) value {
	return value{kind: "NAME", text: *field, want: "one of " + strings.Join(choices, ", "), set: func(text string) bool {
		*field = strings.ToLower(text)
		return slices.Contains(choices, *field)
	}}
}

func onOff(field *bool) value {
	return value{kind: "on|off", text: "on", want: "on or off", set: func(text string) bool {
		text = strings.ToLower(text)
		*field = slices.Contains([]string{"on", "true", "yes", "1"}, text)
		return *field || slices.Contains([]string{"off", "false", "no", "0"}, text)
	}}
}

// switchedOn is onOff for a flag that stands alone.
func switchedOn(field *bool) value {
	v := onOff(field)
	v.kind, v.text, v.implied = "bool", "false", "true"
	return v
}

// folder is made absolute, because the dashboard that a hook starts runs elsewhere.
func folder(field *string) value {
	return value{kind: "DIR", want: "a folder", set: func(text string) bool {
		path, err := filepath.Abs(text)
		*field = path
		return err == nil && text != ""
	}}
}

func endpoint(field *string) value {
	return value{kind: "URL", text: *field, want: "an http or https URL", set: func(text string) bool {
		u, err := url.Parse(text)
		*field = text
		return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	}}
}
