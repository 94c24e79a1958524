// Package dashboard serves the page that shows past compactions and usage. It answers only on the
// loopback interface, and shows data only to the owner of the data folder.
package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/usage"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// Options say what Serve shows, and where.
type Options struct {
	DataDir string
	Host    string        // a loopback address or "localhost"
	Port    int           // 0 takes any free port
	Idle    time.Duration // if set, Serve returns after this long without a request
}

// Serve calls ready with the page's address, and then answers until ctx ends.
func Serve(ctx context.Context, options Options, ready func(url string)) error {
	if !isLoopback(options.Host) {
		return fmt.Errorf("the dashboard shows transcripts, so it listens only on 127.0.0.1, ::1 or localhost, not on %q", options.Host)
	}
	dataDir, err := filepath.Abs(options.DataDir)
	if err != nil {
		return err
	}
	if err := datadir.Check(dataDir); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(options.Host, fmt.Sprint(options.Port)))
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	secret, err := claimSecret(dataDir)
	if err != nil {
		secret = rand.Text() // a folder that cannot be written can still be shown
	}
	handler := newHandler(dataDir, secret)
	if options.Idle > 0 {
		handler = whenIdle(handler, options.Idle, stop)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	ready(withSecret("http://"+listener.Addr().String(), secret))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// whenIdle calls stop once no request has come for a while.
func whenIdle(next http.Handler, idle time.Duration, stop func()) http.Handler {
	timer := time.AfterFunc(idle, stop)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timer.Stop()
		defer timer.Reset(idle)
		next.ServeHTTP(w, r)
	})
}

// newHandler routes requests. What is under /page/ belongs to the page, and changes with it.
func newHandler(dataDir, firstSecret string) http.Handler {
	// When the folder is deleted and made again, its new secret counts.
	secret := func() string { return cmp.Or(savedSecret(dataDir), firstSecret) }
	list := &runList{dataDir: dataDir}
	private := map[string]http.HandlerFunc{
		"/api/history": func(w http.ResponseWriter, _ *http.Request) { serveHistory(w, dataDir) },
		"/page/runs":   list.serveAll,
		"/page/run":    list.serveOne,
		"/page/usage":  usageRoute(dataDir),
	}
	routes := pageRoutes()
	routes["/api/health"] = func(w http.ResponseWriter, r *http.Request) { serveHealth(w, r, secret()) }
	maps.Copy(routes, private)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		switch route := routes[r.URL.Path]; {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			// Any web site can point a name of its own at 127.0.0.1, and then read what answers there.
			fail(w, http.StatusForbidden, "forbidden host")
		case route == nil:
			fail(w, http.StatusNotFound, "not found")
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			fail(w, http.StatusMethodNotAllowed, "method not allowed")
		case private[r.URL.Path] != nil && !hasSecret(r, secret()):
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, http.StatusUnauthorized, `This address lacks the dashboard's secret. Open the whole address that "tokenstamp dashboard" prints.`)
		default:
			route(w, r)
		}
	})
}

func serveHealth(w http.ResponseWriter, r *http.Request, secret string) {
	if address, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		w.Header().Set(proofHeader, proof(secret, "http://"+address.String(), r.URL.Query().Get("challenge")))
	}
	reply(w, http.StatusOK, map[string]bool{"ok": true})
}

func serveHistory(w http.ResponseWriter, dataDir string) {
	records, err := runs.Read(dataDir)
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	for i := range records {
		mask(&records[i])
	}
	reply(w, http.StatusOK, records)
}

// mask hides secrets on the way out, since save-token-jev's previews hide few and an error can quote one.
func mask(record *runs.Record) {
	record.Fallback = redact.Text(record.Fallback)
	for i, note := range record.Notes {
		record.Notes[i] = redact.Text(note)
	}
	for i, decision := range record.Decisions {
		record.Decisions[i].InputPreview = redact.Text(decision.InputPreview)
		record.Decisions[i].Subject = redact.Text(decision.Subject)
	}
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = runs.WriteJSON(w, value) // fails only when the client has gone
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"error": message})
}

//go:embed page
var pageFiles embed.FS

// pagePolicy lets nothing run but the page's own scripts, and lets those make no
// markup from a string, so text from a transcript can only ever be text.
var pagePolicy = []string{
	"default-src 'none'",
	"script-src 'self'",
	"style-src 'self'",
	"connect-src 'self'",
	"img-src data:",
	"base-uri 'none'",
	"form-action 'none'",
	"frame-ancestors 'none'",
	"require-trusted-types-for 'script'",
}

// pageRoutes returns a route for the page and for each of its files.
func pageRoutes() map[string]http.HandlerFunc {
	routes := map[string]http.HandlerFunc{"/": serveFile("page/index.html")}
	files, _ := pageFiles.ReadDir("page") // it is compiled in
	for _, file := range files {
		routes["/page/"+file.Name()] = serveFile("page/" + file.Name())
	}
	return routes
}

func serveFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		content, _ := pageFiles.ReadFile(name)
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)]+"; charset=utf-8")
		w.Header().Set("Content-Security-Policy", strings.Join(pagePolicy, "; "))
		_, _ = w.Write(content)
	}
}

// contentTypes does not come from package mime, which lets the Windows registry call a script plain text.
var contentTypes = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

// usageRoute answers one request at a time, so that the second finds in the cache what the first has read.
func usageRoute(dataDir string) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		query := r.URL.Query()
		source := usage.Source{Host: query.Get("host"), Cache: usage.CacheFile(), DataDir: dataDir}
		wanted := usage.Query{Project: query.Get("project"), Since: timeIn(query.Get("since")), Until: timeIn(query.Get("until"))}
		report, err := usage.Read(r.Context(), source, wanted, false)
		if err != nil {
			fail(w, http.StatusInternalServerError, err.Error())
			return
		}
		reply(w, http.StatusOK, report)
	}
}

// timeIn reads milliseconds since 1970. Anything else, such as JavaScript's Infinity, is the zero time.
func timeIn(text string) time.Time {
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
