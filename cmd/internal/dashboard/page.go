package dashboard

import (
	"embed"
	"net/http"
	"path"
	"strings"
)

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
