package dashboard

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// Starting a dashboard needs the real binary, so internal/dev/e2e/dashboard covers that.

// serve runs a dashboard until the test ends, and returns its address.
func serve(t *testing.T, dir string) string {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	address, done := make(chan string), make(chan error, 1)
	go func() {
		done <- Serve(ctx, Options{DataDir: dir, Host: "127.0.0.1"}, func(url string) { address <- url })
		close(address)
	}()
	t.Cleanup(func() {
		stop()
		must(t, <-done)
	})
	return <-address
}

func portOf(t *testing.T, address string) int {
	t.Helper()
	parsed, err := url.Parse(address)
	must(t, err)
	port, err := strconv.Atoi(parsed.Port())
	must(t, err)
	return port
}

func TestEnsureFindsTheRunningDashboard(t *testing.T) {
	dir := t.TempDir()
	want := serve(t, dir)
	t.Chdir(dir)
	if got, err := Ensure(".", portOf(t, want)); got != want {
		t.Errorf("got %q and %v, want %s", got, err, want)
	}
}

func TestEnsureSaysWhatHasThePort(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]bool{"ok": true}) // as save-token-jev's does
	}))
	defer other.Close()
	silent := httptest.NewUnstartedServer(nil)
	defer silent.Close()

	for address, want := range map[string]string{
		serve(t, t.TempDir()): "shows another data folder",
		other.URL:             "another program has it",
		"http://" + silent.Listener.Addr().String(): "does not answer",
	} {
		if got, err := Ensure(t.TempDir(), portOf(t, address)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q and %v, want an error with %q", got, err, want)
		}
	}
}
