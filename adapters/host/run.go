package host

import (
	"cmp"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A Run is one call of a hook.
type Run struct {
	host     string
	call     Call
	Event    gjson.Result // a JSON object
	Settings *settings.Settings
	origin   store.Origin

	// mu guards what follows, since a handler may outlive its deadline.
	mu     sync.Mutex
	record *runs.Record // nil until Begin
	link   string       // ends each message to the user, once ShowDashboard has set it
}

// Begin says that the event is a compaction, which the history is to record however it ends.
// Without a project, the origin is the folder that the host has started us in.
func (r *Run) Begin(origin store.Origin, trigger string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	origin.Project = datadir.Project(cmp.Or(origin.Project, "."))
	origin.Shared = true
	r.origin = origin
	r.record = &runs.Record{Host: r.host, SessionID: origin.Session, Project: origin.Project, Trigger: cmp.Or(trigger, "unknown")}
}

// beginWithoutSettings is Begin for a run that a bad setting stops, so that doctor can tell of it.
func (r *Run) beginWithoutSettings() {
	if r.call.DataDir == "" {
		return
	}
	r.Settings = &settings.Settings{DataDir: r.call.DataDir, StoreLimits: store.DefaultLimits()}
	session := rawjson.First(r.Event, "sessionId", "sessionID", "session_id").Str
	r.Begin(store.Origin{Project: r.Event.Get("cwd").Str, Session: session}, r.Event.Get("trigger").Str)
}

// Options returns the user's options, with an archive that tags what it stores with the origin.
func (r *Run) Options() compaction.Options { return r.Settings.OptionsFor(r.origin) }

// Amend changes the record that Begin started.
func (r *Run) Amend(change func(*runs.Record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.record != nil {
		change(r.record)
	}
}

// Discard undoes Begin.
func (r *Run) Discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record = nil
}

// ShowDashboard starts the dashboard unless it is switched off. Compaction goes on without one.
func (r *Run) ShowDashboard() {
	if !r.Settings.Dashboard || r.call.Dashboard == nil {
		return
	}
	url, err := r.call.Dashboard(r.Settings.DataDir, r.Settings.DashboardPort)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.link = ". Dashboard: " + url
	if err != nil {
		r.link = " (" + oneLine(err) + ")"
	}
}

// Sign completes a message to the user: it says whether Jev was asked, and where the dashboard is.
func (r *Run) Sign(message string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Settings != nil && r.Settings.JevWasAsked() {
		message += "; " + settings.JevNotice
	}
	return message + r.link
}

// finish records the run, with the reason if its handler failed.
func (r *Run) finish(failure string) (err error) {
	defer RecoverInto(&err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.record == nil {
		return nil
	}
	if failure != "" {
		r.record.Fallback, r.record.HandedOver = failure, false
	}
	return runs.Append(r.Settings.DataDir, *r.record, r.Settings.StoreLimits)
}

// Report enters a compaction's decisions in the record.
func (r *Run) Report(result *compaction.Result) {
	r.Amend(func(record *runs.Record) {
		record.Stats, record.Decisions, record.Notes = result.Stats, result.Decisions, result.Notes
	})
}

// ReportHandover enters in the record what is added to the host's summary.
func (r *Run) ReportHandover(h *window.Handover) {
	if h.Result != nil {
		r.Report(h.Result)
	}
	given, leftOut := h.Sizes()
	r.Amend(func(record *runs.Record) {
		record.Restored, record.LeftOut = runs.Size(given), runs.Size(leftOut)
		record.RecallID = h.LeftOutID
	})
}
