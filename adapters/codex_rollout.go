package adapters

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// Types of records, and of the events among them.
const (
	metaRecord      = "session_meta"
	itemRecord      = "response_item"
	compactedRecord = "compacted"
	turnRecord      = "turn_context"
	usageRecord     = "token_usage_record"
	eventRecord     = "event_msg"

	turnStartEvent  = "task_started"
	tokenCountEvent = "token_count"
	rollbackEvent   = "thread_rolled_back"
)

// A Rollout is the log that Codex keeps of a thread. The log only grows, so what
// the model sees is found by replaying compactions and rollbacks. It shares memory with the data that it was read from.
type Rollout struct {
	// Window is the size of the model's context in tokens, or 0 if the log does not say.
	Window int
	// Used is how many of them the last request took that did work rather than write a summary, or 0.
	Used int
	// Notes are for the user, one line each: a torn line was skipped.
	Notes []string

	records  []*rolloutRecord
	entries  []*rolloutRecord // the items and compactions among them that were not rolled back
	preamble int              // how many of the first entries are known to begin no turn
	gap      error            // why the beginning of the thread is missing, if it is
}

// A rolloutRecord is a line of a rollout. Most are long superseded, so none is looked into until it is needed.
type rolloutRecord struct {
	raw         string
	kind        string // for an event, that of its payload
	isInherited bool   // it is in an earlier file of the thread
	used        int    // of an entry: the last count of tokens before the next one, or 0
}

func (r *rolloutRecord) isCompacted() bool            { return r.kind == compactedRecord }
func (r *rolloutRecord) get(path string) gjson.Result { return gjson.Get(r.raw, path) }
func (r *rolloutRecord) item() RolloutItem {
	return RolloutItem{rawjson.Spelled(gjson.Parse(r.raw), "payload")}
}

// isRollout reports whether data begins like a rollout.
func isRollout(data []byte) bool {
	first := firstRecord(data)
	types := []string{metaRecord, itemRecord, compactedRecord, eventRecord, turnRecord}
	return slices.Contains(types, first.Get("type").Str) && first.Get("payload").IsObject()
}

func firstRecord(data []byte) gjson.Result {
	return rawjson.Parse(rawjson.FirstLine(data))
}

func (l *Rollout) add(line *rawjson.Record, isInherited bool) {
	record := &rolloutRecord{raw: line.Raw, kind: line.Member("type").Str, isInherited: isInherited}
	if record.kind == eventRecord {
		record.kind = line.Member("payload", "type").Str
	}
	l.records = append(l.records, record)
	switch record.kind {
	case itemRecord, compactedRecord:
		l.entries = append(l.entries, record)
	case turnStartEvent:
		l.Window = int(line.Get("payload.model_context_window").Int())
	case tokenCountEvent:
		if used := line.Get("payload.info.last_token_usage.total_tokens"); used.Exists() && len(l.entries) > 0 {
			l.entries[len(l.entries)-1].used = int(used.Int())
		}
	case rollbackEvent:
		l.rollBack(line.Get("payload.num_turns").Int())
	}
}

// usedByLastWork returns the count for Rollout.Used.
func (l *Rollout) usedByLastWork() int {
	used := 0
	for i, e := range slices.Backward(l.entries) {
		if e.isCompacted() || l.isSummary(i) {
			used = 0
		} else if used = cmp.Or(used, e.used); used > 0 && e.item().IsWork() {
			break
		}
	}
	return used
}

// rollBack forgets the latest turns, and with them any compaction that happened in one.
func (l *Rollout) rollBack(turns int64) {
	for i := len(l.entries) - 1; i >= l.preamble && turns > 0; i-- {
		if e := l.entries[i]; !e.isCompacted() && e.item().IsTyped() {
			l.entries = l.entries[:i]
			turns--
		}
	}
	if turns > 0 {
		l.preamble = len(l.entries)
	}
}

// Live returns what the model would be sent next. If part of that is in a file that is missing, it returns the rest and an error.
func (l *Rollout) Live() ([]RolloutItem, error) { return liveAt(l.entries), l.checkWhole() }

// checkWhole returns an error if the thread's beginning is missing, and no compaction has made up for that.
func (l *Rollout) checkWhole() error {
	if l.Compactions() > 0 {
		return nil
	}
	return l.gap
}

// Compactions returns how many compactions the thread has had.
func (l *Rollout) Compactions() int {
	count := 0
	for _, e := range l.entries {
		if e.isCompacted() {
			count++
		}
	}
	return count
}

// LastWork returns the live context as it was when the model last worked, up to any
// compaction since then. WasCompacted says whether there has been one.
func (l *Rollout) LastWork() (items []RolloutItem, wasCompacted bool) {
	end := len(l.entries)
	for i, e := range slices.Backward(l.entries) {
		switch {
		case e.isCompacted():
			end, wasCompacted = i, true
		case l.isSummary(i):
			end = i
		case e.item().IsWork():
			return liveAt(l.entries[:end]), wasCompacted
		}
	}
	return nil, wasCompacted
}

// isSummary reports whether an entry is the model's answer to a request for a summary, which is logged like any other.
func (l *Rollout) isSummary(i int) bool {
	e := l.entries[i]
	if rawjson.Spelled(gjson.Parse(e.raw), "metadata").Get("compaction_output").Bool() {
		return true
	}
	// Older releases do not label it.
	if i+1 == len(l.entries) || !l.entries[i+1].isCompacted() || e.get("payload.role").Str != "assistant" {
		return false
	}
	summary, text := l.entries[i+1].get("payload.message").Str, e.item().Text()
	return text != "" && strings.HasSuffix(summary, text)
}

func liveAt(entries []*rolloutRecord) []RolloutItem {
	var live []RolloutItem
	start := 0
	for i, e := range slices.Backward(entries) {
		if e.isCompacted() {
			live, start = itemsKeptBy(e, entries[:i]), i+1
			break
		}
	}
	for _, e := range entries[start:] {
		if item := e.item(); item.IsObject() {
			live = append(live, item)
		}
	}
	return live
}

// itemsKeptBy returns what a compaction left of the entries before it.
func itemsKeptBy(compacted *rolloutRecord, before []*rolloutRecord) []RolloutItem {
	var kept []RolloutItem
	if history := compacted.get("payload.replacement_history"); history.IsArray() {
		for _, item := range rawjson.Elements(history) {
			kept = append(kept, RolloutItem{item})
		}
		return kept
	}
	// Old releases logged only the summary, and put the user's messages before it.
	for _, e := range before {
		if item := e.item(); !e.isCompacted() && item.IsTyped() {
			kept = append(kept, item)
		}
	}
	return append(kept, summaryItem(compacted.get("payload.message")))
}

// kindsPath leads to the labels that say where each part of a message came from.
const kindsPath = "internal_chat_message_metadata_passthrough.content_item_kinds"

const summaryOpening = "Another language model started to solve this problem"

// hostOpenings begin the messages that Codex writes in the user's role. Older releases do not label them.
var hostOpenings = []string{
	"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>",
	"<skill>", "<subagent_notification>", "<user_shell_command>", summaryOpening,
}

// A RolloutItem is one input of the Responses API.
type RolloutItem struct{ gjson.Result }

func summaryItem(text gjson.Result) RolloutItem {
	item := gjson.Parse(`{"type":"message","role":"user","content":""}`)
	if text.Type == gjson.String {
		item = gjson.Parse(rawjson.Set(item, "content", text.Raw))
	}
	return RolloutItem{gjson.Parse(rawjson.Set(item, kindsPath, `["compaction.summary"]`))}
}

// Message returns the item in the form that compaction works on.
func (i RolloutItem) Message() *compaction.Message { return responsesMessage(i.Result) }

// Role returns who wrote a message, and nothing for other items.
func (i RolloutItem) Role() compaction.Role { return compaction.Role(i.Get("role").Str) }

// Text returns the words of a message.
func (i RolloutItem) Text() string {
	var texts []string
	for _, part := range i.Message().Parts {
		if part.Type == compaction.TypeText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// IsWork reports whether the item is something that the model said or did, or a tool's answer.
func (i RolloutItem) IsWork() bool {
	if kind := i.Get("type").Str; kind != "message" {
		return strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_call_output")
	}
	return i.Role() == compaction.RoleAssistant
}

// IsSummary reports whether the item is the message in which Codex hands its summary to the model.
func (i RolloutItem) IsSummary() bool {
	isLabelled := i.Get(kindsPath + `.#(=="compaction.summary")`).Exists()
	return i.Role() == compaction.RoleUser && (isLabelled || strings.HasPrefix(i.Text(), summaryOpening))
}

// IsTyped reports whether the item is a message that the user wrote, and not Codex in the user's role.
func (i RolloutItem) IsTyped() bool {
	if i.Get("type").Str != "message" || i.Role() != compaction.RoleUser {
		return false
	}
	isLabelled := false
	for _, kind := range rawjson.Elements(i.Get(kindsPath)) {
		if strings.HasPrefix(kind.Str, "user.") {
			return true
		}
		isLabelled = isLabelled || kind.Str != "unknown"
	}
	text := strings.TrimSpace(i.Text())
	return !isLabelled && !slices.ContainsFunc(hostOpenings, func(opening string) bool { return strings.HasPrefix(text, opening) })
}

const (
	// maxChain limits how many files a thread may span. It also ends a circle.
	maxChain = 1000
	// tailSize is how much of a file RolloutEndsInWork reads.
	tailSize = 256 << 10
)

// ReadRollout returns the thread whose newest file is at path.
func ReadRollout(path string) (*Rollout, error) {
	data, err := readUnpacked(path, MaxSize)
	if err != nil {
		return nil, err
	}
	if !isRollout(data) {
		return nil, fmt.Errorf("%s is not a Codex rollout", path)
	}
	log, err := parseRollout(data, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return log, nil
}

// A rolloutPiece is the part of a file that belongs to a thread.
type rolloutPiece struct {
	path       string
	data       []byte
	endOrdinal int64
}

// parseRollout is ReadRollout for a file that has been read. A revert or a fork starts a file that only names
// the one with the earlier turns, which is looked for near path. Without a path, data is all there is.
func parseRollout(data []byte, path string) (*Rollout, error) {
	log := &Rollout{}
	chain := []rolloutPiece{{path, data, math.MaxInt64}}
	if path != "" {
		chain, log.gap = followBases(chain[0])
	}
	for i, p := range slices.Backward(chain) {
		notes, err := rawjson.Lines(p.data, func(record *rawjson.Record) {
			if i == 0 || record.Get("ordinal").Int() < p.endOrdinal {
				log.add(record, i > 0)
			}
		})
		if err != nil && i > 0 {
			return nil, fmt.Errorf("it continues %s: %w", p.path, err)
		} else if err != nil {
			return nil, err
		}
		for _, note := range notes {
			if i > 0 {
				note += " that it continues, " + p.path
			}
			log.Notes = append(log.Notes, note)
		}
	}
	log.Used = log.usedByLastWork()
	return log, nil
}

// followBases returns the pieces of a thread, the newest first, as far back as they can be read.
func followBases(newest rolloutPiece) ([]rolloutPiece, error) {
	chain := []rolloutPiece{newest}
	for room := MaxSize - len(newest.data); ; {
		last := chain[len(chain)-1]
		base := firstRecord(last.data).Get("payload.history_base")
		if !base.IsObject() {
			return chain, nil
		}
		id := base.Get("thread_id").Str
		earlier, err := readBase(last.path, base, room)
		if err == nil && (len(chain) == maxChain || slices.ContainsFunc(chain, func(p rolloutPiece) bool { return p.path == earlier.path })) {
			err = fmt.Errorf("the files form a circle, or there are more than %d", maxChain)
		}
		if err != nil {
			return chain, fmt.Errorf("the earlier turns are in the rollout of thread %q: %w", id, err)
		}
		chain = append(chain, earlier)
		room -= len(earlier.data)
	}
}

func readBase(from string, base gjson.Result, room int) (rolloutPiece, error) {
	path, err := findThread(from, base.Get("thread_id").Str)
	if err != nil {
		return rolloutPiece{}, err
	}
	data, err := readUnpacked(path, int64(room))
	if err != nil {
		return rolloutPiece{}, err
	}
	// The offset no longer holds in a copy with other line endings, but the ordinal does.
	p := rolloutPiece{path, data, math.MaxInt64}
	if end := base.Get("end_byte_offset").Int(); end > 0 && end <= int64(len(data)) && data[end-1] == '\n' {
		p.data = data[:end]
	}
	if end := base.Get("end_ordinal_exclusive"); end.Exists() {
		p.endOrdinal = end.Int()
	}
	return p, nil
}

// findThread looks beside a file, and then in the folders where Codex keeps threads by day or archives them.
func findThread(near, id string) (string, error) {
	near, err := filepath.Abs(near)
	if err != nil {
		return "", err
	}
	dirs := []string{filepath.Dir(near)}
	isSessions := func(dir string) bool {
		return filepath.Base(dir) == "sessions" || filepath.Base(dir) == "archived_sessions"
	}
	if sessions, ok := files.Nearest(dirs[0], isSessions); ok {
		home := filepath.Dir(sessions)
		days, _ := fs.Glob(os.DirFS(home), "sessions/*/*/*")
		for _, dir := range slices.Backward(append([]string{"archived_sessions"}, days...)) {
			dirs = append(dirs, filepath.Join(home, dir))
		}
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if id != "" && strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".zst"), id+".jsonl") {
				return filepath.Join(dir, entry.Name()), nil
			}
		}
	}
	return "", errors.New("it is neither in the same folder nor among Codex's sessions")
}

func readUnpacked(path string, limit int64) ([]byte, error) {
	data, err := files.Read(path, limit)
	if err != nil {
		return nil, err
	}
	if data, err = unpack(data, limit); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// RolloutEndsInWork reports whether the end of a file shows that the model has worked since the last
// compaction. That settles most resumed threads at once, however long. If it is false, ReadRollout can tell.
func RolloutEndsInWork(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	start := max(0, info.Size()-tailSize)
	tail, _ := io.ReadAll(io.NewSectionReader(f, start, tailSize))
	// The first line may lack its beginning.
	for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))[1:]) {
		record := rawjson.Parse(line)
		switch kind := record.Get("type").Str; {
		case kind == compactedRecord, record.Get("payload.type").Str == rollbackEvent:
			return false
		case kind == itemRecord && !record.Get("metadata.compaction_output").Bool() && (RolloutItem{record.Get("payload")}).IsWork():
			return true
		}
	}
	return false
}
