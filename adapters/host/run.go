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
	r.origin = origin
	r.record = &runs.Record{Host: r.host, SessionID: origin.Session, Project: origin.Project, Trigger: cmp.Or(trigger, "unknown")}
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
	if r.link = ". Dashboard: " + url; err != nil {
		r.link = " (" + oneLine(err) + ")"
	}
}

// WithLink completes a message to the user.
func (r *Run) WithLink(message string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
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
