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
	// Starts reports whether an event is the start of a compaction, which is then recorded. It is nil if every event is.
	Starts func(event gjson.Result) bool
	// Patience is how long the host waits for a hook, if our plugin cannot make it wait longer.
	Patience time.Duration
	// Notify returns a reply that only tells the user something. It is nil if that is a Reply.
	Notify func(notice string) any
}

// A Reply is what every plugin of ours is told of a compaction. Alone, it leaves the history to the host.
type Reply struct {
	Notice string `json:"notice"` // for the user, never the model
	// Append is the text that is to follow the host's own summary.
	Append string `json:"append,omitempty"`
	// State is for the plugin's next question; see advise. It is missing after a failure, and the plugin then rests.
	State window.Meter `json:"state,omitzero"`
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
	r := &Run{host: h, call: call}
	reply, err := h.Hook.answer(ctx, r)
	if err != nil {
		reason := oneLine(err)
		fmt.Fprintln(call.Stderr, "tokenstamp:", reason)
		r.Record.Fallback, r.Record.HandedOver = reason, false
		reply = h.Hook.notify(r.Notice(r.declining(reason)))
	}
	if err := r.finish(); err != nil {
		fmt.Fprintln(call.Stderr, "tokenstamp: this run is not in the history:", oneLine(err))
	}
	if err := rawjson.WriteLine(call.Stdout, reply); err != nil {
		fmt.Fprintln(call.Stderr, "tokenstamp:", oneLine(err))
	}
}

func (p Protocol) notify(notice string) any {
	if p.Notify == nil {
		return Reply{Notice: notice}
	}
	return p.Notify(notice)
}

// answer turns a panic into an error.
func (p Protocol) answer(ctx context.Context, r *Run) (reply any, err error) {
	defer RecoverInto(&err)
	if r.Event, err = parseEvent(r.call.Event); err != nil {
		return nil, err
	}
	r.Settings, err = r.call.Settings()
	if question := r.Event.Get("advise"); question.Exists() {
		if err != nil {
			return advice{Off: oneLine(err)}, nil
		}
		return r.advise(question), nil
	}

	r.identify()
	r.IsRecorded = p.Starts == nil || p.Starts(r.Event)
	if err != nil {
		return nil, err
	}
	// A plugin that got no answer to a compaction says why, so that there is a record of that too.
	if failure := r.Event.Get("failure"); failure.Exists() {
		return nil, errors.New(failure.Str)
	}
	return p.handleInTime(ctx, r)
}

func (p Protocol) handleInTime(ctx context.Context, r *Run) (any, error) {
	if p.Patience > 0 {
		r.Settings.Timeout = min(r.Settings.Timeout, p.Patience-grace)
	}
	limit := r.Settings.Timeout + grace
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %v", limit))
	defer cancel()

	// A handler stuck in a read cannot be stopped. It is left behind with its own copy of the run, and ends with the process.
	own, done := *r, make(chan struct{})
	var reply any
	var err error
	go func() {
		defer close(done)
		defer RecoverInto(&err)
		reply, err = p.Handle(ctx, &own)
	}()
	select {
	case <-done:
		*r = own
		return reply, err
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
