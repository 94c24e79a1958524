package usage

import (
	"bytes"
	"cmp"
	"hash/fnv"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// maxNameChars bounds the name of a tool, a skill or a model, so that no text can pass for one.
const maxNameChars = 128

// mostTokens is far beyond any request. A figure above it is damage, and would spoil every sum.
const mostTokens = 1 << 30

// A digest is all that is kept of a log: names and numbers, and none of its text.
// Its fields are exported for the cache.
type digest struct {
	Path string
	File fileState

	Host       string
	Session    string // for a sub-agent, that of its parent
	IsSubagent bool
	Project    string
	Notes      []string

	Labels []label
	Models []string
	Steps  []step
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
)

// An amount is tokens of cl100k_base under a label.
type amount struct{ Label, Tokens int32 }

// A step is a request, and what happened since the one before. A log's last step has no request.
type step struct {
	Request uint64 // equal in each log that has a copy, and 0 if there is none
	Time    int64  // in milliseconds since 1970, or 0
	Model   int32
	Billed  Billed
	Aside   bool // the request was not sent this context: see adapters.Usage
	// IsCopy says that the step belongs to another log. A fork's log may say so itself, and markCopies finds the rest.
	IsCopy bool

	Compacted bool     // the context starts again from Added
	Added     []amount // for a listed skill, its new size
	Uses      []use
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
	next   step
	labels map[label]int32
	tools  map[string]string           // by the id of a call
	bodies map[*compaction.Part]string // the skill that a part loads
	// preamble has the texts that the host put before the first prompt, such as
	// instruction files. They are start-up context, also when they come again.
	preamble map[string]bool
	used     map[int32]bool // the labels of the skills that earlier steps used
}

func newDigest(session *adapters.Transcript, h host.Host) *digest {
	d := &digester{
		digest: &digest{
			Host: h.Name, Session: strings.Clone(session.ID), IsSubagent: session.IsSubagent,
			Project: strings.Clone(session.Project), Notes: session.Notes,
		},
		labels: map[label]int32{}, tools: map[string]string{}, bodies: map[*compaction.Part]string{},
		preamble: preambleOf(session.Events), used: map[int32]bool{},
	}
	if session.IsSubagent {
		d.Session = strings.Clone(session.ParentID)
	}
	skills := skillsOf(session.Events, h)
	listed, uses := map[int][]host.ListedSkill{}, map[int][]string{}
	for _, entry := range skills.Listed {
		listed[entry.Event] = append(listed[entry.Event], entry)
	}
	for _, use := range skills.Uses {
		uses[use.Event] = append(uses[use.Event], use.Name)
		for _, part := range use.Body {
			d.bodies[part] = use.Name
		}
	}
	for i, event := range session.Events {
		if !event.Time.IsZero() {
			d.next.Time = event.Time.UnixMilli()
		}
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

func (d *digester) addRequest(event adapters.Event) {
	usage := event.Usage
	figures := []int{usage.Input, usage.CacheWrite, usage.CacheRead, usage.Output}
	if slices.Min(figures) < 0 || slices.Max(figures) > mostTokens {
		if note := "skipped a request whose tokens are not a possible number"; !slices.Contains(d.Notes, note) {
			d.Notes = append(d.Notes, note)
		}
		return
	}
	request := step{Time: d.next.Time, Aside: true}
	if !usage.Aside {
		request, d.next = d.next, step{Time: d.next.Time}
	}
	for _, use := range request.Uses {
		d.used[use.Label] = true
	}
	request.Request, request.Billed, request.IsCopy = keyOf(d.Host, usage.ID), billedOf(usage), event.Inherited
	model := nameOf(cmp.Or(event.Model, "unknown"))
	if !slices.Contains(d.Models, model) {
		d.Models = append(d.Models, model)
	}
	request.Model = int32(slices.Index(d.Models, model))
	d.Steps = append(d.Steps, request)
}

func (d *digester) addUse(name string, event adapters.Event) {
	key := keyOf(d.Host, name, event.Time.String(), event.Message.ID, event.Message.Parts[0].ID)
	d.next.Uses = append(d.next.Uses, use{d.labelOf(label{kindLoadedSkill, name}), d.next.Time, key})
}

func (d *digester) addContext(event adapters.Event) {
	if event.Compaction != nil {
		isHistory := func(a amount) bool { return d.Labels[a.Label].Kind != kindListedSkill }
		d.next.Compacted, d.next.Added = true, slices.DeleteFunc(d.next.Added, isHistory)
		for _, message := range event.Compaction.Kept {
			d.addMessage(message)
		}
	}
	if event.Message != nil && !event.Abandoned {
		d.addMessage(event.Message)
	}
	if d.next.Compacted && roleOf(event) == compaction.RoleAssistant {
		// An answer without a request is one that a plugin's compaction wrote again, and so is what led to it.
		d.next.Uses = slices.DeleteFunc(d.next.Uses, func(u use) bool { return d.used[u.Label] })
	}
}

// addMessage leaves out thinking, images and the host's own messages. What the bill has beyond our count is theirs.
func (d *digester) addMessage(message *compaction.Message) {
	if message.Role == compaction.RoleSystem || message.Role == compaction.RoleDeveloper {
		return
	}
	for _, part := range message.Parts {
		var l label
		switch skill, isBody := d.bodies[part]; {
		case isBody:
			l = label{kindLoadedSkill, skill}
		case part.Type == compaction.TypeToolCall:
			d.tools[part.ID], l = part.Name, label{kindCallInput, part.Name}
		case part.Type == compaction.TypeToolResult:
			l = label{kindToolResult, cmp.Or(d.tools[part.CallID], "unknown")}
		case part.Type == compaction.TypeText && !d.preamble[part.Text]:
			l = label{Kind: kindWords}
		default:
			continue
		}
		d.add(l, tokens.Count(textOf(part)))
	}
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
	d.next.Added = append(d.next.Added, amount{d.labelOf(l), int32(count)})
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

// keyOf never returns 0.
func keyOf(parts ...string) uint64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, strings.Join(parts, "\x00")) // a hash cannot fail
	return hash.Sum64() | 1<<63
}
