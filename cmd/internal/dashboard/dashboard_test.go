package dashboard

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func add(t *testing.T, dir string, record runs.Record) {
	t.Helper()
	must(t, runs.Append(dir, record, store.Limits{}))
}

const testSecret = "open-sesame"

func request(path string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:43127"+path, nil)
	r.Header.Set("Authorization", "Bearer "+testSecret)
	return r
}

// answer returns the reply to a request, which must have a status.
func answer(t *testing.T, h http.Handler, r *http.Request, status int) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	if w.Code != status {
		t.Fatalf("%s %s%s: got %d %.200s, want %d", r.Method, r.Host, r.RequestURI, w.Code, w.Body, status)
	}
	return w
}

func getJSON[T any](t *testing.T, h http.Handler, path string) (value T) {
	t.Helper()
	must(t, json.Unmarshal(answer(t, h, request(path), http.StatusOK).Body.Bytes(), &value))
	return value
}

func TestRoutesOfAnUnusedFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "unused")
	for _, c := range []struct {
		method, path string
		status       int
		body         string
	}{
		{"GET", "/api/health", 200, `{"ok":true}`},
		{"GET", "/api/history", 200, `[]`},
		{"GET", "/api/history?since=then", 200, `[]`},
		{"GET", "/api", 404, `{"error":"not found"}`},
		{"GET", "/format-version", 404, `{"error":"not found"}`},
		{"POST", "/api/history", 405, `{"error":"method not allowed"}`},
	} {
		r := request(c.path)
		r.Method = c.method
		if got := answer(t, newHandler(dir, testSecret), r, c.status).Body.String(); got != c.body {
			t.Errorf("%s %s: got %s, want %s", c.method, c.path, got, c.body)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the dashboard made the folder")
	}
}

func TestDataIsOnlyForTheOwner(t *testing.T) {
	dir := t.TempDir()
	add(t, dir, runs.Record{Project: "/srv/pantry"})
	h := newHandler(dir, testSecret)
	for _, path := range []string{"/api/history?", "/page/runs?", "/page/run?id=" + listRuns(t, h)[0].ID + "&"} {
		for query, status := range map[string]int{"": 401, "token=": 401, "token=open": 401, "token=" + testSecret: 200} {
			r := request(path + query)
			r.Header.Del("Authorization")
			if body := answer(t, h, r, status).Body.String(); strings.Contains(body, "pantry") != (status == 200) {
				t.Errorf("%s%s: got %s", path, query, body)
			}
		}
	}

	answer(t, h, request("/page/usage?token=wrong"), 401)

	// The folder's secret wins over the one that the server began with.
	secret, err := claimSecret(dir)
	must(t, err)
	answer(t, h, request("/api/history"), 401)
	answer(t, h, request("/api/history?token="+secret), 200)
}

func TestOnlyLoopbackNamesAreAnswered(t *testing.T) {
	h := newHandler(t.TempDir(), testSecret)
	for status, hosts := range map[int][]string{
		http.StatusOK:        {"127.0.0.1", "127.0.0.1:8080", "localhost:8080", "LOCALHOST", "[::1]:8080"},
		http.StatusForbidden: {"", "site.example", "127.0.0.1.site.example", "localhost.site.example:8080", "0.0.0.0:8080"},
	} {
		for _, host := range hosts {
			for _, path := range []string{"/", "/api/history", "/page/runs"} {
				r := request(path)
				r.Host = host
				answer(t, h, r, status)
			}
		}
	}
}

func TestPageLoadsOnlyItsOwnFiles(t *testing.T) {
	h := newHandler(t.TempDir(), testSecret)
	w := answer(t, h, request("/"), http.StatusOK)
	policy := w.Header().Get("Content-Security-Policy")
	for tag, want := range map[string]struct{ rule, contentType string }{
		`<script type="module" src`:   {"script-src 'self';", "text/javascript"},
		`<link rel="stylesheet" href`: {"style-src 'self';", "text/css"},
	} {
		found := regexp.MustCompile(tag+`="(/page/[^"]+)"`).FindAllStringSubmatch(w.Body.String(), -1)
		if len(found) != 1 || !strings.Contains(policy, want.rule) {
			t.Fatalf("the page has %d of %s, and the policy %s", len(found), tag, policy)
		}
		if got := answer(t, h, request(found[0][1]), http.StatusOK).Header().Get("Content-Type"); !strings.HasPrefix(got, want.contentType) {
			t.Errorf("%s is sent as %s", found[0][1], got)
		}
	}
}

func TestSecretsAreMaskedOnEveryRoute(t *testing.T) {
	const text = "login password=hunter2hunter2"
	dir := t.TempDir()
	add(t, dir, runs.Record{Fallback: text, Notes: []string{text}, Decisions: []compaction.Decision{{InputPreview: text, Subject: text}}})
	h := newHandler(dir, testSecret)
	for _, path := range []string{"/api/history", "/page/runs", "/page/run?id=" + listRuns(t, h)[0].ID} {
		body := answer(t, h, request(path), http.StatusOK).Body.String()
		if strings.Contains(body, "hunter2") || !strings.Contains(body, "login password=[redacted]") {
			t.Errorf("%s: got %s", path, body)
		}
	}
}

func TestUpgradeWhileServingIsReported(t *testing.T) {
	dir := t.TempDir()
	h := newHandler(dir, testSecret)
	must(t, os.WriteFile(filepath.Join(dir, "format-version"), []byte("2\n"), 0o600))
	for _, path := range []string{"/api/history", "/page/runs"} {
		if body := answer(t, h, request(path), http.StatusInternalServerError).Body.String(); !strings.Contains(body, "upgrade tokenstamp") {
			t.Errorf("%s: got %s", path, body)
		}
	}
}

func TestEachRequestPutsOffTheIdleExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan time.Time, 1)
		h := whenIdle(http.NotFoundHandler(), time.Minute, func() { stopped <- time.Now() })
		for range 3 {
			time.Sleep(59 * time.Second)
			answer(t, h, request("/"), http.StatusNotFound)
		}
		last := time.Now()
		if got := (<-stopped).Sub(last); got != time.Minute {
			t.Errorf("it stopped %v after the last request", got)
		}
	})
}
