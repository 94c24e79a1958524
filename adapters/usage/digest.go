package usage

import (
	"bytes"
	"cmp"
	"hash/fnv"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/pretty"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// maxNameChars bounds the name of a tool, a skill or a model, so that no text can pass for one.
const maxNameChars = 128

// mostTokens is far beyond any request. A figure above it is damage, and would spoil every sum.
const mostTokens = 1 << 30

// countedWhole is the size of a log up to which all its text is counted. On larger ones that would add two thirds to the time.
const countedWhole = 128 << 10

// A digest is all that is kept of a log: names and numbers, and none of its text.
// Its fields are exported for the cache.
type digest struct {
	Path string
	File fileState

	Host       string
	ID, Parent string // of the session, and of the one that it is a fork or a sub-agent of
	IsSubagent bool
	Project    string
	Window     int // the size of the model's context, if the log says
	Notes      []string

	Labels  []label
	Models  []string
	Bundled []string // the skills that the log shows to be the host's own
	Steps   []step
	Totals  []total
}

// session returns the id of the session that a log counts towards.
func (d *digest) session() string {
	if d.IsSubagent {
		return d.Parent
	}
	return d.ID
}

// A total is the host's own running sum, which it logged between two times.
type total struct {
	Start, After, Before int64
	LastID               string // of the response before it
	Charges              []adapters.Charge
}

// A label says what some tokens of a context are.
type label struct {
	Kind kind
	Name string // of the tool or the skill
}

type kind uint8

const (
	kindWords kind = iota
	kindCallInput
	kindToolResult
	kindLoadedSkill
	kindListedSkill // part of the start-up context, so no compaction removes it
	kindReminder
	kindImage
	kinds // how many there are
)

// An amount is tokens of cl100k_base under a label.
type amount struct{ Label, Tokens int32 }

// A step is a request, and what happened since the one before. A log's last step has no request.
type step struct {
	Request uint64 // the hash of adapters.Usage.Key, and 0 if there is none
	ID      string // of the response
	Time    int64  // in milliseconds since 1970, or 0
	Model   int32
	Billed  Billed
	Aside   bool // the request was not sent this context: see adapters.Usage
	IsExtra bool // it is a charge that goes with other requests, and is none itself
	// Unfinished says that the output may have been more than the log says.
	Unfinished bool
	// IsCopy says that the step belongs to another log. A fork's log may say so itself, and markCopies finds the rest.
	IsCopy bool

	Compacted bool // the context starts again from Added
	Shortened bool // by tokenstamp, with or without that
	Asked     bool // the user asked for the compaction
	AtPrompt  bool // the user has spoken

	Added []amount // for a listed skill, its new size
	Uses  []use
	// Words and Work are the new words, and the new calls and results, without what a compaction wrote again.
	// Answer is the model's own part of those, and Thought says that it came with thinking which stays in the context.
	Words, Work, Answer int32
	Thought             bool
	Calls               callCounts

	// These are filled in for each report, and are not in the cache.
	model *window.Model
	cost  Cost // of the input
	run   *run // the record of a compaction before this request
}

// callCounts counts calls. The last three may show an agent missing something.
type callCounts struct{ All, Edits, Recalls, Rereads, FailedEdits int32 }

func (s *step) isOwnRequest() bool { return !s.Aside && s.Billed.Sent() > 0 }

// wasCompacted reports whether anyone compacted the history just before the step.
func (s *step) wasCompacted() bool { return s.Compacted || s.Shortened }

// bills yields the steps for which something was billed, and requests those of them that were sent the log's own context.
func (d *digest) bills() iter.Seq[*step] {
	return d.stepsWhere(func(s *step) bool { return s.Request != 0 })
}
func (d *digest) requests() iter.Seq[*step] { return d.stepsWhere((*step).isOwnRequest) }

func (d *digest) stepsWhere(is func(*step) bool) iter.Seq[*step] {
	return func(yield func(*step) bool) {
		for i := range d.Steps {
			if s := &d.Steps[i]; is(s) && !yield(s) {
				return
			}
		}
	}
}

// A use is one use of a skill.
type use struct {
	Label int32
	Time  int64
	Key   uint64 // equal in a copy that keeps the time
}

// A digester turns a session's events into steps.
type digester struct {
	*digest
	isSampled bool
	samplers  map[label]*sampler
	next      step
	last      int // the index of the newest of the log's own requests, or -1
	labels    map[label]int32
	calls     map[string]*call            // by id
	read      map[string]bool             // the files that were read
	bodies    map[*compaction.Part]string // the skill that a part loads
	// preamble has the texts that the host put before the first prompt, such as
	// instruction files. They are start-up context, also when they come again.
	preamble map[string]bool
	used     map[int32]bool // the labels of the skills that earlier steps used
}

type call struct {
	tool       string
	isOpenEdit bool // it changes a file, and its result is yet to come
}

func newDigest(session *adapters.Transcript, h host.Host, file logFile) *digest {
	d := &digester{
		digest: &digest{
			Path: file.path, File: file.state, Host: h.Name, ID: strings.Clone(session.ID), Parent: strings.Clone(session.ParentID),
			IsSubagent: session.IsSubagent, Project: strings.Clone(session.Project), Window: session.Window, Notes: session.Notes,
		},
		isSampled: file.unpackedSize() > countedWhole, samplers: map[label]*sampler{},
		last: -1, preamble: preambleOf(session.Events), labels: map[label]int32{},
		calls: map[string]*call{}, read: map[string]bool{}, bodies: map[*compaction.Part]string{}, used: map[int32]bool{},
	}
	skills := skillsOf(session.Events, h)
	listed, uses := map[int][]host.ListedSkill{}, map[int][]string{}
	for _, entry := range skills.Listed {
		listed[entry.Event] = append(listed[entry.Event], entry)
		if entry.IsBundled && !slices.Contains(d.Bundled, entry.Name) {
			d.Bundled = append(d.Bundled, nameOf(entry.Name))
		}
	}
	for _, use := range skills.Uses {
		uses[use.Event] = append(uses[use.Event], use.Name)
		for _, part := range use.Body {
			d.bodies[part] = use.Name
		}
	}
	d.Steps = make([]step, 0, len(session.Events)/2)
	for i, event := range session.Events {
		d.addTime(event)
		d.next.Shortened = d.next.Shortened || event.Shortened
		if event.Usage != nil {
			d.addRequest(event)
		}
		for _, entry := range listed[i] {
			d.add(label{kindListedSkill, entry.Name}, tokens.Count(entry.Entry))
		}
		for _, name := range uses[i] {
			d.addUse(name, event)
		}
		d.addContext(event)
	}
	d.Steps = slices.Clone(append(d.Steps, d.next)) // without spare room
	return d.digest
}

func preambleOf(events []adapters.Event) map[string]bool {
	preamble := map[string]bool{}
	var prompt []*compaction.Part // the newest of the user's messages
	for _, event := range events {
		if event.Usage != nil || event.Summary || roleOf(event) == compaction.RoleAssistant {
			break
		}
		if roleOf(event) == compaction.RoleUser {
			for _, part := range prompt {
				preamble[part.Text] = true
			}
			prompt = event.Message.Parts
		}
	}
	return preamble
}

func roleOf(event adapters.Event) compaction.Role {
	if event.Message == nil {
		return ""
	}
	return event.Message.Role
}

func (d *digester) addTime(event adapters.Event) {
	if !event.Time.IsZero() {
		d.next.Time = event.Time.UnixMilli()
		if n := len(d.Totals); n > 0 && d.Totals[n-1].Before == math.MaxInt64 {
			d.Totals[n-1].Before = d.next.Time
		}
	}
	if event.Totals == nil {
		return
	}
	sum := total{Start: event.Totals.Start.UnixMilli(), After: d.next.Time, Before: math.MaxInt64}
	if d.last >= 0 {
		sum.LastID = d.Steps[d.last].ID
	}
	for _, charge := range event.Totals.Charges {
		sum.Charges = append(sum.Charges, adapters.Charge{Model: nameOf(charge.Model), Billed: charge.Billed})
	}
	// Of two with nothing between them, the later one says all.
	d.Totals = append(slices.DeleteFunc(d.Totals, func(t total) bool { return t.Before == math.MaxInt64 }), sum)
}

func (d *digester) addRequest(event adapters.Event) {
	usage := event.Usage
	isImpossible := func(c adapters.Charge) bool { return max(c.Input, c.CacheWrite, c.CacheRead, c.Output) > mostTokens }
	if isImpossible(adapters.Charge{Billed: usage.Billed}) || slices.ContainsFunc(usage.Also, isImpossible) {
		if note := "skipped a request whose tokens are not a possible number"; !slices.Contains(d.Notes, note) {
			d.Notes = append(d.Notes, note)
		}
		return
	}
	request := step{Time: d.next.Time, Aside: true}
	if !usage.Aside && usage.Sent() > 0 {
		// Some releases log a placeholder for the output, and nothing marks it but the length of the answer.
		if d.last >= 0 && 3*d.Steps[d.last].Billed.Output < int(d.next.Answer) {
			d.Steps[d.last].Unfinished = true
		}
		request, d.next, d.last = d.next, step{Time: d.next.Time}, len(d.Steps)
	}
	for _, use := range request.Uses {
		d.used[use.Label] = true
	}
	request.Request, request.ID, request.Model = keyOf(d.Host, usage.Key), idOf(usage.ID), d.modelOf(event.Model)
	request.Billed, request.Unfinished, request.IsCopy = usage.Billed, usage.Unfinished, event.Inherited
	d.Steps = append(d.Steps, request)
	for i, charge := range usage.Also {
		d.Steps = append(d.Steps, step{
			Request: keyOf(d.Host, usage.Key, strconv.Itoa(i)), Time: request.Time, Model: d.modelOf(charge.Model),
			Billed: charge.Billed, Aside: true, IsExtra: true, IsCopy: event.Inherited,
		})
	}
}

func (d *digest) modelOf(name string) int32 {
	name = cmp.Or(name, "unknown")
	if !slices.Contains(d.Models, name) {
		name = nameOf(name)
	}
	if !slices.Contains(d.Models, name) {
		d.Models = append(d.Models, name)
	}
	return int32(slices.Index(d.Models, name))
}

func (d *digester) addUse(name string, event adapters.Event) {
	key := keyOf(d.Host, name, event.Time.String(), event.Message.ID, event.Message.Parts[0].ID)
	d.next.Uses = append(d.next.Uses, use{d.labelOf(label{kindLoadedSkill, name}), d.next.Time, key})
}

func (d *digester) addContext(event adapters.Event) {
	if event.Compaction != nil {
		isHistory := func(a amount) bool { return d.Labels[a.Label].Kind != kindListedSkill }
		d.next.Compacted, d.next.Asked = true, event.Compaction.Manual
		d.next.Added = slices.DeleteFunc(d.next.Added, isHistory)
		for _, message := range event.Compaction.Kept {
			d.addMessage(message)
		}
	}
	if event.Abandoned {
		return
	}
	if event.Message != nil {
		d.addMessage(event.Message)
	}
	d.addReminder(event.Reminder)
	if d.next.Compacted && roleOf(event) == compaction.RoleAssistant {
		// An answer without a request is one that a plugin's compaction wrote again, and so is what led to it.
		d.next.Uses = slices.DeleteFunc(d.next.Uses, func(u use) bool { return d.used[u.Label] })
	}
}

// addReminder leaves out what the host says at the start, or says again after a compaction, which is start-up context.
func (d *digester) addReminder(text string) {
	if text != "" && d.last >= 0 && !d.next.Compacted {
		l := label{Kind: kindReminder}
		d.add(l, d.count(l, compaction.Text(text)))
	}
}

func (d *digester) addMessage(message *compaction.Message) {
	for _, part := range message.Parts {
		if message.Role == compaction.RoleSystem || message.Role == compaction.RoleDeveloper {
			d.addReminder(part.Text)
			continue
		}
		if part.Type == compaction.TypeOpaque && message.Role != compaction.RoleUser {
			// OpenAI's reasoning has no role. Its summary is not sent, but the reasoning is.
			d.next.Thought = d.next.Thought || !part.Unsent || message.Role == compaction.RoleUnknown
		} else if part.Type == compaction.TypeOpaque || bytes.HasPrefix(part.Output, []byte("[")) {
			d.add(label{Kind: kindImage}, len(part.Attachments())*compaction.AttachmentTokens)
		}
		switch part.Type {
		case compaction.TypeToolCall:
			d.addPart(message.Role, part, label{kindCallInput, d.addCall(part)})
		case compaction.TypeToolResult:
			d.addPart(message.Role, part, label{kindToolResult, d.addResult(part)})
		case compaction.TypeText:
			if !d.preamble[part.Text] {
				d.addPart(message.Role, part, label{Kind: kindWords})
			}
		}
	}
}

func (d *digester) addPart(role compaction.Role, part *compaction.Part, l label) {
	if skill, isBody := d.bodies[part]; isBody {
		l = label{kindLoadedSkill, skill}
	}
	n := d.count(l, part)
	d.add(l, n)
	if d.next.Compacted {
		return
	}
	if role == compaction.RoleAssistant && part.Type != compaction.TypeToolResult {
		d.next.Answer += int32(n)
	}
	if part.Type != compaction.TypeText {
		d.next.Work += int32(n)
		return
	}
	d.next.Words += int32(n)
	d.next.AtPrompt = d.next.AtPrompt || role == compaction.RoleUser && !part.FromHost
}

// addCall returns the name of the tool. It counts a call once, however often a compaction writes it again.
func (d *digester) addCall(part *compaction.Part) string {
	if d.calls[part.ID] != nil && d.next.Compacted {
		return part.Name
	}
	does := activityOf(part)
	d.calls[part.ID] = &call{tool: part.Name, isOpenEdit: does.Kind.Changes()}
	d.next.Calls.All++
	switch {
	case does.Kind.Changes():
		d.next.Calls.Edits++
	case does.Kind == activity.Recall:
		d.next.Calls.Recalls++
	case does.Kind == activity.Read:
		if slices.ContainsFunc(does.Files, func(file string) bool { return d.read[file] }) {
			d.next.Calls.Rereads++
		}
		for _, file := range does.Files {
			d.read[file] = true
		}
	}
	return part.Name
}

// activityOf spares taking apart the many commands that neither print a file, patch one nor recall.
func activityOf(call *compaction.Part) activity.Activity {
	input := rawjson.View(call.Input)
	mentions := func(word string) bool { return strings.Contains(input, word) }
	if strings.HasPrefix(input, `{"command":`) && !slices.ContainsFunc([]string{"cat ", "sed ", "nl ", "*** ", "recall", `"path"`}, mentions) {
		return activity.Activity{}
	}
	return activity.Of(call.Name, call.Input)
}

// addResult returns the name of the tool.
func (d *digester) addResult(part *compaction.Part) string {
	c := d.calls[part.CallID]
	if c == nil {
		return "unknown"
	}
	if c.isOpenEdit && part.IsError {
		d.next.Calls.FailedEdits++
	}
	c.isOpenEdit = false
	return c.tool
}

func (d *digester) count(l label, part *compaction.Part) int {
	switch {
	case !d.isSampled || l.Kind == kindLoadedSkill:
		return tokens.Count(textOf(part))
	case bytes.HasPrefix(part.Output, []byte(`"`)):
		return entry(d.samplers, l).count(rawjson.View(part.Output), true)
	case part.Type == compaction.TypeToolCall:
		return entry(d.samplers, l).count(rawjson.View(part.Input), bytes.HasPrefix(part.Input, []byte(`"`)))
	}
	return entry(d.samplers, l).count(textOf(part), false)
}

// A sampler estimates the tokens of one kind of text in a large log, from a short sample of every so many bytes.
// The parts of a report are sums of thousands of texts and are held to the bills, so the errors cancel.
type sampler struct {
	unsampled     int // bytes since the last sample
	bytes, tokens int // of all samples
}

// count takes a text, or with isQuoted a JSON string, which is too dear to decode whole.
func (s *sampler) count(text string, isQuoted bool) int {
	const sampleBytes, stride, leastSampled, leastOwn = 192, 16 << 10, 512, 4
	s.unsampled += len(text)
	samples := s.unsampled / stride
	if isQuoted && len(text) >= 3*sampleTokens { // a result that may go into a model's ratio
		samples = max(samples, leastOwn)
	} else if s.bytes < leastSampled {
		samples = max(samples, min(len(text)/(4*sampleBytes), leastOwn), 1)
	}
	s.unsampled %= stride
	before := *s
	for i := range samples {
		sample := text
		if len(text) > 2*sampleBytes {
			start := (2*i+1)*len(text)/(2*samples) - sampleBytes/2
			sample = text[wordStart(text, start):wordStart(text, start+sampleBytes)]
		}
		s.bytes += len(sample)
		if isQuoted {
			// A sample may end inside an escape, and what comes before that will do.
			decoded, _ := jsontext.AppendUnquote(nil, `"`+strings.Trim(sample, `"`)+`"`)
			sample = string(decoded)
		}
		s.tokens += tokens.Count(sample)
	}
	sampledBytes, sampledTokens := s.bytes, s.tokens
	if samples >= leastOwn { // a long text goes by its own samples
		sampledBytes, sampledTokens = s.bytes-before.bytes, s.tokens-before.tokens
	}
	return (len(text)*sampledTokens + sampledBytes/2) / max(sampledBytes, 1)
}

// wordStart moves an offset on to where a token is likely to begin, if that is near, and at least to a whole character.
func wordStart(text string, at int) int {
	const reach = 24
	for i := at; i < min(at+reach, len(text)); i++ {
		if text[i] == ' ' && text[i-1] > ' ' || text[i-1] == '\n' && text[i] != '\n' {
			return i
		}
	}
	for end := at + utf8.UTFMax; at < min(end, len(text)) && !utf8.RuneStart(text[at]); {
		at++
	}
	return at
}

// textOf returns the text of a part that the model reads, without any images.
func textOf(part *compaction.Part) string {
	switch part.Type {
	case compaction.TypeToolResult:
		return part.OutputText()
	case compaction.TypeToolCall:
		if bytes.HasPrefix(part.Input, []byte(`"`)) {
			return rawjson.Text(rawjson.Parse(part.Input))
		}
		return string(pretty.Ugly(part.Input))
	}
	return part.Text
}

func (d *digester) add(l label, count int) {
	index := d.labelOf(l)
	if n := len(d.next.Added); n > 0 && d.next.Added[n-1].Label == index && l.Kind != kindListedSkill {
		d.next.Added[n-1].Tokens += int32(count)
		return
	}
	d.next.Added = append(d.next.Added, amount{index, int32(count)})
}

func (d *digester) labelOf(l label) int32 {
	index, ok := d.labels[l]
	if !ok {
		index = int32(len(d.Labels))
		d.labels[l], d.Labels = index, append(d.Labels, label{l.Kind, nameOf(l.Name)})
	}
	return index
}

// nameOf returns a name that does not keep its whole log in memory.
func nameOf(text string) string { return strings.Clone(redact.Clip(text, maxNameChars)) }

// idOf returns the id of a response, or a hash of the record that stands in for a missing one.
func idOf(id string) string {
	if len(id) > maxNameChars || strings.HasPrefix(id, "{") {
		return strconv.FormatUint(keyOf(id), 16)
	}
	return strings.Clone(id)
}

// keyOf never returns 0.
func keyOf(parts ...string) uint64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, strings.Join(parts, "\x00")) // a hash cannot fail
	return hash.Sum64() | 1<<63
}
