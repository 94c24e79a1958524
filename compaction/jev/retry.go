package jev

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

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
