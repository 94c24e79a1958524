// Package hooktest sends events to a host's hook, in the test's own process.
package hooktest

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

// Answer returns a host's reply to an event. Unless the flags say otherwise, the scorer is the local one.
func Answer(t *testing.T, h host.Host, event map[string]any, dataDir string, flags ...string) gjson.Result {
	t.Helper()
	data, err := json.Marshal(event)
	if err != nil {
		t.Error(err) // not Fatal, since some tests run hooks side by side
	}
	var reply bytes.Buffer
	load := func() (*settings.Settings, error) { return Settings(dataDir, flags...) }
	h.Answer(t.Context(), host.Call{Event: data, Settings: load, Stdout: &reply, Stderr: io.Discard})
	return gjson.ParseBytes(bytes.TrimSpace(reply.Bytes()))
}

// Settings returns those with which Answer runs a hook.
func Settings(dataDir string, flags ...string) (*settings.Settings, error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.AddFlags(set)
	if err := set.Parse(append([]string{"--scorer=local", "--dashboard=off", "--data-dir=" + dataDir}, flags...)); err != nil {
		return nil, err
	}
	return settings.Load(set)
}

// WatchJev points hooks with the flag --scorer=jev at a stand-in for Jev. Sent returns all that it has got so far.
func WatchJev(t *testing.T) (sent func() string) {
	jev := jevtest.New(t)
	for _, variable := range jev.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return func() string {
		var bodies strings.Builder
		for _, request := range jev.Requests() {
			bodies.WriteString(request.Body)
		}
		return bodies.String()
	}
}

// Counts checks that a text has each of some pieces so many times.
func Counts(t *testing.T, text string, want int, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if got := strings.Count(text, piece); got != want {
			t.Errorf("%.60q is there %d times, want %d, in:\n%.1500s", piece, got, want, text)
		}
	}
}
