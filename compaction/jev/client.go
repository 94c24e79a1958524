package jev

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// What a Client uses when its fields are empty.
const (
	DefaultURL   = "https://api.typesafe.ai/v1/systemone"
	DefaultModel = "jev-latest"
)

const (
	maxReplyBytes = 8 * files.MiB
	// minKeyBytes keeps a made-up key such as "test" from being masked in ordinary words.
	minKeyBytes = 12
)

// A Client is the Transport for Jev's HTTP API, or a gateway to it.
type Client struct {
	Key   string
	URL   string // the whole endpoint
	Model string
	// HTTPClient makes each attempt. The default allows it ten seconds, and follows no redirect.
	HTTPClient *http.Client
}

// Ask posts the request, and retries twice if the failure may pass.
func (c *Client) Ask(ctx context.Context, request Request) (map[string]float64, error) {
	if c.Key == "" {
		return nil, errors.New("a jev.Client needs a Key")
	}
	body := encode(struct {
		Model string `json:"model"`
		Request
	}{cmp.Or(c.Model, DefaultModel), request})

	status, reply, err := c.post(ctx, c.withoutKey(body))
	if err != nil {
		return nil, err
	}
	if status != http.StatusOK {
		return nil, refusal(status, c.withoutKey(reply))
	}
	return readAnswers(reply, request.Questions)
}

func (c *Client) post(ctx context.Context, body []byte) (status int, reply []byte, err error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(c.URL, DefaultURL), body)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	request.Header.Set("Content-Type", "application/json")

	response, err := retrying(c.HTTPClient).Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if reply, err = files.ReadAll(response.Body, maxReplyBytes); err != nil {
		return 0, nil, fmt.Errorf("reading the reply: %w", err)
	}
	return response.StatusCode, reply, nil
}

// withoutKey masks the one secret that is known for certain, whatever its shape.
func (c *Client) withoutKey(data []byte) []byte {
	if len(c.Key) < minKeyBytes {
		return data
	}
	return bytes.ReplaceAll(data, []byte(c.Key), []byte(redact.Mask))
}

// readAnswers returns the answers that there are. The Scorer sees to it that none is missing.
func readAnswers(reply []byte, questions map[string]Question) (map[string]float64, error) {
	all := gjson.GetBytes(reply, "answers")
	if !json.Valid(reply) || !all.IsObject() {
		return nil, errors.New("the reply is not JSON with answers; the URL must be the whole endpoint")
	}
	answers := map[string]float64{}
	for id, answer := range all.Map() {
		question, wasAsked := questions[id]
		if !wasAsked {
			continue
		}
		kind, yes := answer.Get("type"), answer.Get("noul")
		if yes.Type != gjson.Number || kind.Exists() && kind.Str != question.Type {
			return nil, fmt.Errorf("the answer to %s is not a probability", id)
		}
		answers[id] = yes.Num
	}
	return answers, nil
}

// A Transport carries questions to Jev. Client is the one for the HTTP API.
// It is called from several goroutines at once.
type Transport interface {
	// Ask returns the probability of yes for each question, by the question's id.
	Ask(ctx context.Context, request Request) (map[string]float64, error)
}

// TransportFunc makes a Transport of a function.
type TransportFunc func(ctx context.Context, request Request) (map[string]float64, error)

// Ask calls f.
func (f TransportFunc) Ask(ctx context.Context, request Request) (map[string]float64, error) {
	return f(ctx, request)
}

// ErrTooLong is what a Transport's error wraps when Jev refuses a request for its size.
// The Scorer then asks again in smaller ones.
var ErrTooLong = errors.New("the request has too many tokens")

// A Request is the body of a call to Jev, but for the model. Its secrets are masked already.
type Request struct {
	State     json.RawMessage     `json:"state"`
	Questions map[string]Question `json:"questions"`
}

// A Question can be answered with yes or no.
type Question struct {
	Type         string   `json:"type"` // "noul", Jev's name for that
	Instructions string   `json:"instructions"`
	Criteria     Criteria `json:"criteria"`
}

// Criteria say when the answer is yes, and when no.
type Criteria struct {
	True  string `json:"true"`
	False string `json:"false"`
}

// The retry policy is that of TypeSafe's own SDK.
const (
	retries        = 2
	attemptTimeout = 10 * time.Second
	firstWait      = 500 * time.Millisecond
	longestWait    = 5 * time.Second
	jitter         = 0.25
	// A server that asks for more than this gets the usual wait.
	longestAskedWait = time.Minute
)

func retrying(client *http.Client) *retryablehttp.Client {
	standard := &http.Client{
		Timeout: attemptTimeout,
		// The transcript goes where the user said, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &retryablehttp.Client{
		HTTPClient:   cmp.Or(client, standard),
		RetryMax:     retries,
		RetryWaitMin: firstWait,
		RetryWaitMax: longestWait,
		CheckRetry:   shouldRetry,
		Backoff:      backoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err != nil {
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	wait, _ := askedWait(response)
	if deadline, ok := ctx.Deadline(); ok && wait > time.Until(deadline) {
		return false, nil // better to fall back now than at the deadline
	}
	status := response.StatusCode
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError, nil
}

func backoff(first, longest time.Duration, attempt int, response *http.Response) time.Duration {
	if wait, ok := askedWait(response); ok {
		return wait
	}
	return time.Duration(float64(min(first<<attempt, longest)) * (1 - jitter*rand.Float64()))
}

// askedWait returns how long a response says to wait, if it says so within reason.
func askedWait(response *http.Response) (time.Duration, bool) {
	if response == nil {
		return 0, false
	}
	seconds := -1.0
	after := response.Header.Get("Retry-After")
	if ms, err := strconv.ParseFloat(response.Header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(after, 64); err == nil {
		seconds = s
	} else if date, err := http.ParseTime(after); err == nil {
		seconds = max(time.Until(date).Seconds(), 0)
	}
	if seconds >= 0 && seconds <= longestAskedWait.Seconds() {
		return time.Duration(seconds * float64(time.Second)), true
	}
	return 0, false
}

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
