package host

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Run is one call of a hook.
type Run struct {
	Event    gjson.Result // a JSON object
	Settings *settings.Settings
	// Origin is the session and the project that the event is about.
	Origin store.Origin
	// Chosen is why the plugin started the compaction. It is empty if the host or the user did.
	Chosen window.Reason
	// Record is what the history is to say of the run, if IsRecorded. That holds
	// from the start of a compaction, however it ends, unless its handler finds no news in it.
	Record     runs.Record
	IsRecorded bool

	host Host
	call Call
	link string // ends each message to the user, once ShowDashboard has set it
}

// identify reads what all events have, in each host's spelling.
// Without a folder, the project is the one that the host has started us in.
func (r *Run) identify() {
	r.Origin = store.Origin{
		Project: datadir.Project(cmp.Or(r.Event.Get("cwd").Str, ".")),
		Session: rawjson.First(r.Event, "sessionId", "sessionID", "session_id").Str,
		Shared:  true,
	}
	r.Chosen = window.Reason(r.Event.Get("chosen").Str)
	trigger := rawjson.First(r.Event, "trigger", "reason").Str
	if r.Chosen != "" || trigger == "threshold" {
		trigger = "auto"
	}
	r.Record = runs.Record{
		Host: r.host.Name, SessionID: r.Origin.Session, Project: r.Origin.Project, AgentID: r.Event.Get("agentId").Str,
		Trigger: cmp.Or(trigger, "unknown"), Chosen: string(r.Chosen),
	}
}

// Decode reads the event into a struct.
func (r *Run) Decode(event any) error {
	if err := json.Unmarshal(rawjson.Bytes(r.Event), event, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("the hook event cannot be read: %w", err)
	}
	return nil
}

// Options returns the user's options, with an archive that tags what it stores with the origin.
func (r *Run) Options() compaction.Options { return r.Settings.OptionsFor(r.Origin) }

// ShowDashboard starts the dashboard unless it is switched off. Compaction goes on without one.
func (r *Run) ShowDashboard() {
	if !r.Settings.Dashboard || r.call.Dashboard == nil {
		return
	}
	url, err := r.call.Dashboard(r.Settings.DataDir, r.Settings.DashboardPort)
	r.link = ". Dashboard: " + url
	if err != nil {
		r.link = " (" + oneLine(err) + ")"
	}
}

// Notice completes a line for the user. It adds some notes, whether Jev was asked, and where the dashboard is.
func (r *Run) Notice(line string, notes ...string) string {
	line = show.OneLine(redact.Text(strings.Join(append([]string{line}, notes...), "; ")))
	if r.Settings != nil && r.Settings.JevWasAsked() {
		line += "; " + settings.JevNotice
	}
	return line + r.link
}

// declining tells the user why we do not compact. The host then does, unless the moment was ours.
func (r *Run) declining(reason string) string {
	if r.Chosen != "" {
		return "tokenstamp left the history as it is: " + reason
	}
	return "tokenstamp leaves this compaction to " + r.host.Title + ": " + reason
}

// finish stores the record, if there is one. It does so even if a setting is wrong, so that doctor can tell of that.
func (r *Run) finish() (err error) {
	defer RecoverInto(&err)
	switch {
	case r.IsRecorded && r.Settings != nil:
		return runs.Append(r.Settings.DataDir, r.Record, r.Settings.StoreLimits)
	case r.IsRecorded && r.call.DataDir != "":
		return runs.Append(r.call.DataDir, r.Record, store.DefaultLimits())
	}
	return nil
}

// Report enters a compaction's decisions in the record.
func (r *Run) Report(result *compaction.Result) {
	r.Record.Stats, r.Record.Decisions, r.Record.Notes = result.Stats, result.Decisions, result.Notes
}

// ReportHandover enters in the record what is added to the host's summary.
func (r *Run) ReportHandover(h *window.Handover) {
	if h.Result != nil {
		r.Report(h.Result)
	}
	given, leftOut := h.Sizes()
	r.Record.Restored, r.Record.LeftOut, r.Record.RecallID = runs.Size(given), runs.Size(leftOut), h.LeftOutID
}
