package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The tool's definition. A model reads it in every request, so a test keeps it under 250 tokens.
const (
	ToolName        = activity.RecallTool
	ToolDescription = `Get back text that was cut from this conversation: tool results, calls and earlier messages. ` +
		`Give id to read one text, or query to search them all. Try it before you redo work or ask again.`
	ToolSchema = `{"type":"object","properties":{` +
		`"id":{"type":"string","description":"The 15 digits after \"tokenstamp recall\" in a mark, or from a search"},` +
		`"lines":{"type":"string","description":"With id: only lines A:B, by the numbers shown"},` +
		`"grep":{"type":"string","description":"With id: only lines matching this regexp"},` +
		`"query":{"type":"string","description":"A few words, a name or a path; with id, in that text"},` +
		`"page":{"type":"integer","description":"From 1"}}}`
)

const matchesPerPage = 10

// An Answer is the tool's answer to one call. Its text is for the model, also if it is an error.
type Answer struct {
	Text    string `json:"text"` // of at most 32,000 bytes
	IsError bool   `json:"isError"`
	// Attachment is the image or file that an id stands for. Text then names it, for a program that cannot show it.
	Attachment *compaction.Attachment `json:"attachment,omitempty"`
}

// Answer answers a model's call of the recall tool. A query keeps to the origin that was given to For.
func (s *Store) Answer(arguments json.RawMessage) Answer {
	answer, err := s.answer(arguments)
	if err != nil {
		return Answer{Text: err.Error(), IsError: true}
	}
	return answer
}

// CallTool is Answer for a program that gives its model only text. The text of an error is written for the model too.
func (s *Store) CallTool(arguments json.RawMessage) (string, error) {
	answer, err := s.answer(arguments)
	return answer.Text, err
}

func (s *Store) answer(raw json.RawMessage) (Answer, error) {
	a, err := parseArguments(raw)
	switch {
	case err != nil:
		return Answer{}, err
	case a.id != "":
		return s.answerID(a)
	case a.query != "":
		text, err := s.answerQuery(a)
		return Answer{Text: text}, err
	}
	return Answer{}, errors.New("give the id from a mark, or a query to search for")
}

type arguments struct {
	id, lines, grep, query string
	page                   int
}

// parseArguments takes what models really send: null or "" for an argument that is not used, and numbers for strings.
func parseArguments(raw []byte) (arguments, error) {
	object := gjson.ParseBytes(raw)
	isAbsent, isObject := len(raw) == 0 || object.Raw == "null", object.IsObject() && gjson.ValidBytes(raw)
	if !isAbsent && !isObject {
		return arguments{}, errors.New("the arguments must be a JSON object")
	}
	a := arguments{
		id:    object.Get("id").String(),
		lines: strings.TrimSpace(object.Get("lines").String()),
		grep:  object.Get("grep").String(),
		query: strings.TrimSpace(object.Get("query").String()),
		page:  1,
	}
	if id := object.Get("id"); id.Type == gjson.Number && id.Num >= 0 {
		a.id = formatID(id.Uint()) // a number has lost its leading zeros
	}
	a.id = bareID(a.id)
	if text := object.Get("page").String(); text != "" {
		const lastPage = 1 << 20
		number, err := strconv.Atoi(text)
		if err != nil || number < 0 || number > lastPage {
			return arguments{}, fmt.Errorf("page must be a whole number from 1 on, not %.40s", text)
		}
		a.page = max(number, 1)
	}
	return a, nil
}

func (s *Store) answerID(a arguments) (Answer, error) {
	selection, err := ParseSelection(a.lines, a.grep)
	if err != nil {
		return Answer{}, err
	}
	selection.Numbered = a.grep != ""
	selection.IsBrief = true
	text, err := s.Get(a.id)
	if errors.Is(err, ErrUnknown) {
		return Answer{}, fmt.Errorf("%w; try a query", err)
	} else if err != nil {
		return Answer{}, err
	}
	if attachment, ok := compaction.ParseAttachment(text); ok {
		if !attachment.IsText() {
			return Answer{Text: fmt.Sprintf("[%s. To save it: %s > FILE]", attachment, compaction.RecallCommand+a.id), Attachment: &attachment}, nil
		}
		text = string(attachment.Data)
	}

	// A model that fills in every argument means the most exact one.
	if a.query != "" && a.grep == "" && a.lines == "" {
		lines, err := searchIn(text, a.query)
		if lines == "" {
			return Answer{Text: "No line of that text matches. Give the id alone to read it, or the query alone to search all texts."}, err
		}
		return Answer{Text: lines + "[Give the id and lines to read around one.]"}, nil
	}
	var selected strings.Builder
	if found, err := selection.Write(&selected, text); err != nil {
		return Answer{}, err
	} else if !found {
		return Answer{Text: fmt.Sprintf("No line matches %.200q.", a.grep)}, nil
	}
	text, err = page(selected.String(), a.page)
	return Answer{Text: text}, err
}

// What the tool says when there are texts that a query may not read.
const (
	noSessionNote = `A query searches one conversation, and this call names none. Pass one id to "tokenstamp compact --session" ` +
		`and as "session" to "tokenstamp mcp call", or in Go to Store.For. Until then, give the id from a mark.`
	unfiledNote = `Texts that were stored with no session, as by the first release or by "tokenstamp compact" without --session, ` +
		`are not searched. Their ids work, and the user can search them with "tokenstamp recall --all-projects --search WORDS".`
)

// readable returns the packs that the store's origin may search: those of its session and, in a coding agent, what the
// project's other sessions share. The note is for a search that finds nothing, and says what else there is.
func (s *Store) readable() (packs []listedPack, note string, err error) {
	all, err := s.folder.listPacks(nil)
	if err != nil {
		return nil, "", err
	}
	isOfProject := inProject(s.origin.Project, all)
	packs = within(all, s.isOwn)
	isPrivate := !s.origin.Shared || slices.ContainsFunc(packs, func(p listedPack) bool { return !p.origin.Shared })
	if !isPrivate {
		packs = within(all, func(o *Origin) bool { return s.isOwn(o) || o.Shared && isOfProject(o) })
	}

	unshared := within(all, func(o *Origin) bool { return !o.Shared && (o.Project == "" || isOfProject(o)) })
	if s.origin.Session == "" && (isPrivate || len(unshared) > 0) {
		note = " " + noSessionNote
	}
	if slices.ContainsFunc(unshared, func(p listedPack) bool { return p.origin.Session == "" }) {
		note += " " + unfiledNote
	}
	return packs, note, nil
}

func (s *Store) isOwn(o *Origin) bool { return s.origin.Session != "" && o.Session == s.origin.Session }

func (s *Store) answerQuery(a arguments) (string, error) {
	packs, note, err := s.readable()
	if err != nil {
		return "", err
	}
	results, err := s.folder.search(packs, a.query, s.origin.Session, a.page*matchesPerPage)
	if err != nil {
		return "", err
	}
	if len(packs) == 0 && s.origin.Session == "" && note != "" {
		return "", errors.New(strings.TrimSpace(note))
	}
	damage := ""
	if len(results.Problems) > 0 {
		damage = " Some stored text is damaged; tokenstamp doctor says more."
	}
	if results.Total == 0 {
		return "No stored text matches. Try other words." + note + damage, nil
	}
	skipped := (a.page - 1) * matchesPerPage
	if skipped >= len(results.Matches) {
		return "", fmt.Errorf("there is no page %d: the search found %s", a.page, show.Plural(results.Total, "text"))
	}

	matches := results.Matches[skipped:]
	listing := Listing(matches, func(o Origin) string {
		switch {
		case s.isOwn(&o):
			return "this session"
		case s.origin.Session != "":
			return "another session"
		}
		return ""
	})
	footer := "Give an id to read its text."
	if !results.HasAllWords {
		footer = "No text has every word. " + footer
	}
	if more := results.Total - len(results.Matches); more > 0 {
		footer += fmt.Sprintf(" For %s more, repeat the call with page=%d.", show.Comma(more), a.page+1)
	}
	return page(listing+"["+footer+damage+"]", 1)
}

// A page, with its last line, is below the caps that hosts put on a tool's output. The
// lowest are Codex's 40,000 bytes, which it may fill with JSON, and OpenCode's 2,000 lines.
const (
	pageBytes   = 32_000
	pageLines   = 1_500
	footerBytes = 200
)

// page returns one page of a text, counted from 1. Unless that is all of the text, a last line says so.
func page(text string, number int) (string, error) {
	var pages []string
	for rest := strings.ToValidUTF8(text, "\uFFFD"); rest != "" || len(pages) == 0; {
		end := endOfPage(rest)
		pages, rest = append(pages, rest[:end]), rest[end:]
	}
	if number > len(pages) {
		return "", fmt.Errorf("there is no page %d: the answer has %s", number, show.Plural(len(pages), "page"))
	}
	shown := pages[number-1]
	if len(pages) == 1 {
		return shown, nil
	}

	footer := fmt.Sprintf("page %d of %d", number, len(pages))
	if !strings.HasSuffix(shown, "\n") {
		shown += "\n"
		if number < len(pages) {
			footer += ", which ends inside a line"
		}
	}
	if number < len(pages) {
		footer += fmt.Sprintf("; for more, repeat the call with page=%d", number+1)
	}
	return shown + "[" + footer + "]", nil
}

// endOfPage returns the length of the first page of text. That ends with a line, unless the line is longer than a page.
func endOfPage(text string) int {
	size, lines, endOfLine := 0, 0, 0
	for at, r := range text {
		if size += bytesInJSON(r); size > pageBytes-footerBytes || lines == pageLines-1 {
			if endOfLine == 0 {
				return at
			}
			return endOfLine
		}
		if r == '\n' {
			lines, endOfLine = lines+1, at+1
		}
	}
	return len(text)
}

func bytesInJSON(r rune) int {
	switch {
	case strings.ContainsRune("\"\\\n\r\t", r):
		return len(`\n`)
	case r < ' ':
		return len(`\u001b`)
	}
	return len(string(r))
}
