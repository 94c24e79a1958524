package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// grace is how long a hook may run past the timeout setting, so
// that the local scorer still has its turn when Jev used all of that.
const grace = 20 * time.Second

// A Protocol is how one host's events are answered. Replies are written as one line of JSON.
type Protocol struct {
	// Sent reports whether an event is this host's. It is nil for a host that always passes --host.
	Sent func(event gjson.Result) bool
	// Handle returns the reply to an event, or the reason to leave the work to the host.
	Handle func(context.Context, *Run) (reply any, err error)
	// Timing returns the size at which the host's own settings have it compact, or why
	// they forbid choosing a moment. It is nil if only the plugin can tell.
	Timing func(*Run) (threshold window.Billed, off string)
	// Starts reports whether an event is the start of a compaction. It is nil if every event is.
	Starts func(event gjson.Result) bool
	// Patience is how long the host waits for a hook, if our plugin cannot make it wait longer.
	Patience time.Duration
	// Decline returns the reply that leaves the work to the host.
	Decline func(reason string) any
}

// Recognizes reports whether data is one of the host's events, and not something else, such as a transcript.
func (p Protocol) Recognizes(data []byte) bool {
	// The events that are recognized are small, and a transcript is not worth a scan.
	const maxEventSize = 64 << 10
	if p.Sent == nil || len(data) > maxEventSize {
		return false
	}
	event, err := parseEvent(data)
	return err == nil && p.Sent(event)
}

// A Call is one event of a host, with what its hook needs from the command.
type Call struct {
	Event    []byte
	Settings func() (*settings.Settings, error)
	// DataDir is where a run is recorded whose other settings are wrong. It may be empty.
	DataDir string
	// Dashboard returns the dashboard's address, having started it if need be. It may be nil.
	Dashboard      func(dataDir string, port int) (url string, err error)
	Stdout, Stderr io.Writer
}

// Answer replies to one event, and records the run. It never fails: if it cannot
// compact, the reply leaves that to the host, and standard error has the reason.
func (h Host) Answer(ctx context.Context, call Call) {
	p, stdout, stderr := h.Hook, call.Stdout, call.Stderr
	r := &Run{host: h.Name, call: call}
	reply, err := p.answer(ctx, r, call.Event, call.Settings)
	var reason string
	if err != nil {
		reason = oneLine(err)
		reply = p.Decline(r.Sign(reason))
		fmt.Fprintln(stderr, "tokenstamp:", reason)
	}
	if err := r.finish(reason); err != nil {
		fmt.Fprintln(stderr, "tokenstamp: this run is not in the history:", oneLine(err))
	}
	if err := rawjson.WriteLine(stdout, reply); err != nil {
		fmt.Fprintln(stderr, "tokenstamp:", oneLine(err))
	}
}

// answer runs the host's handler within a deadline, and turns a panic into an error.
func (p Protocol) answer(ctx context.Context, r *Run, event []byte, load func() (*settings.Settings, error)) (reply any, err error) {
	defer RecoverInto(&err)
	if r.Event, err = parseEvent(event); err != nil {
		return nil, err
	}
	question := r.Event.Get("advise")
	if r.Settings, err = load(); err != nil && question.Exists() {
		return advice{Off: oneLine(err)}, nil
	} else if err != nil {
		if p.Starts == nil || p.Starts(r.Event) {
			r.beginWithoutSettings()
		}
		return nil, err
	}
	if question.Exists() {
		return p.advise(r, question), nil
	}
	if p.Patience > 0 {
		r.Settings.Timeout = min(r.Settings.Timeout, p.Patience-grace)
	}
	limit := r.Settings.Timeout + grace
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %v", limit))
	defer cancel()

	// A handler stuck in a read cannot be stopped. It is left behind, and ends with the process.
	type outcome struct {
		reply any
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() { done <- o }()
		defer RecoverInto(&o.err)
		o.reply, o.err = p.Handle(ctx, r)
	}()
	select {
	case o := <-done:
		return o.reply, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// RecoverInto is deferred, and turns a panic into an error.
func RecoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

func parseEvent(data []byte) (gjson.Result, error) {
	data, err := files.Decode(data)
	if err == nil {
		err = rawjson.Check(data)
	}
	if err != nil {
		return gjson.Result{}, fmt.Errorf("the hook event cannot be read: %w", err)
	}
	event := rawjson.Parse(data)
	if !event.IsObject() {
		return gjson.Result{}, errors.New("the hook event is not a JSON object")
	}
	return event, nil
}

// oneLine returns an error as a reason that is fit to be shown and stored.
func oneLine(err error) string {
	return redact.Line(err.Error())
}
