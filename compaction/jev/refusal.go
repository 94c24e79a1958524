package jev

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const (
	statusOverloaded = 529
	maxDetailChars   = 200
)

// refusal explains a reply that is not 200, on one line.
func refusal(status int, body []byte) error {
	// A gateway nests Jev's own error in its message, so the name is looked for anywhere.
	if status == http.StatusRequestEntityTooLarge || status == http.StatusBadRequest && bytes.Contains(body, []byte("max_tokens_exceeded")) {
		return fmt.Errorf("HTTP %d: %w", status, ErrTooLong)
	}
	isPage := bytes.HasPrefix(bytes.TrimSpace(body), []byte("<"))
	message := fmt.Sprintf("HTTP %d: %s", status, meaning(status, isPage))
	if said := strings.Join(strings.Fields(detail(body)), " "); said != "" && !isPage {
		message += " (" + show.OneLine(redact.Clip(redact.Text(said), maxDetailChars)) + ")"
	}
	return errors.New(message)
}

func meaning(status int, isPage bool) string {
	switch {
	case status == http.StatusForbidden && isPage:
		return "the service's firewall blocked something in the transcript; the key is not at fault"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "the key was refused"
	case status == http.StatusPaymentRequired:
		return "the account has no credit"
	case status == http.StatusNotFound, status/100 == 3:
		return "Jev is not at this URL; JEV_BASE_URL must be the whole endpoint"
	case status == http.StatusTooManyRequests:
		return "the rate limit is reached"
	case status == statusOverloaded:
		return "the service is overloaded"
	case status >= http.StatusInternalServerError:
		return "the service failed"
	}
	return "the request was refused"
}

// detail returns what the server said, but never the request that it may echo.
func detail(body []byte) string {
	if !gjson.ValidBytes(body) {
		return strings.ToValidUTF8(string(body), "\uFFFD")
	}
	for _, field := range gjson.GetManyBytes(body, "detail", "detail.message", "detail.error_type", "detail.0.msg", "error", "error.message", "message") {
		if field.Str != "" {
			return field.Str
		}
	}
	return ""
}
