package dashboard

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed page/index.html
	pageHTML string
	//go:embed page/style.css
	pageStyle string
	//go:embed page/script.js
	pageScript string
)

// servePage sends the page in one piece. Its policy lets nothing run but its own script, and lets
// that script make no markup from a string, so text from a transcript can only ever be text.
func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", strings.Join([]string{
		"default-src 'none'",
		"script-src " + policyHash(pageScript),
		"style-src " + policyHash(pageStyle),
		"connect-src 'self'",
		"img-src data:",
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
		"require-trusted-types-for 'script'",
	}, "; "))
	_, _ = io.WriteString(w, strings.NewReplacer("/* style.css */", pageStyle, "/* script.js */", pageScript).Replace(pageHTML))
}

func policyHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
