package recall

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The tool's definition. A model reads it in every request, so a test keeps it under 250 tokens.
const (
	ToolDescription = `Get back text that was cut from this conversation: tool results, calls and earlier messages. ` +
		`Give id to read one text, or query to search all that this project has stored. Try it before you redo work or ask again.`
	ToolSchema = `{"type":"object","properties":{` +
		`"id":{"type":"string","description":"The 15 digits after \"tokenstamp recall\" in a mark, or from a search"},` +
		`"lines":{"type":"string","description":"With id: only lines A:B"},` +
		`"grep":{"type":"string","description":"With id: only lines matching this regexp"},` +
		`"query":{"type":"string","description":"A few words, a name or a file path"},` +
		`"page":{"type":"integer","description":"From 1"}}}`
)

const matchesPerPage = 10

// Call answers a model's call of the tool, made in a project and a session. An error is worded for the model.
//
// An id recalls from the whole folder, since only a mark or a search can have given it away. A query keeps to the
// project, and to the session if that has worked elsewhere. Texts that were stored with no project belong to none.
func Call(folder *packs.Folder, caller packs.Origin, arguments []byte) (string, error) {
	a, err := parseArguments(arguments)
	switch {
	case err != nil:
		return "", err
	case a.id != "" && a.query != "":
		return "", errors.New("give id or query, not both; to look inside one text, give id and grep")
	case a.id != "":
		return a.read(folder)
	case a.query != "":
		return a.search(folder, caller)
	}
	return "", errors.New("give the id from a mark, or a query to search for")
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
		a.id = packs.FormatID(id.Uint()) // a number has lost its leading zeros
	}
	a.id = BareID(a.id)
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

// BareID drops what is easily copied along with the id of a mark.
func BareID(id string) string {
	if _, after, ok := strings.Cut(id, "tokenstamp recall "); ok {
		id = after
	}
	return strings.TrimSuffix(strings.TrimSpace(id), "]")
}

func (a arguments) read(folder *packs.Folder) (string, error) {
	selection, err := ParseSelection(a.lines, a.grep)
	if err != nil {
		return "", err
	}
	selection.Numbered = a.grep != ""
	text, err := folder.Get(a.id)
	if errors.Is(err, packs.ErrUnknown) {
		return "", fmt.Errorf("%w; try a query", err)
	} else if err != nil {
		return "", err
	}
	var selected strings.Builder
	if found, err := selection.Write(&selected, text); err != nil {
		return "", err
	} else if !found {
		return fmt.Sprintf("No line matches %.200q.", a.grep), nil
	}
	return page(selected.String(), a.page)
}

func (a arguments) search(folder *packs.Folder, caller packs.Origin) (string, error) {
	isOwn := func(o packs.Origin) bool { return caller.Session != "" && o.Session == caller.Session }
	results, err := Search{
		Query:   a.query,
		Within:  func(o packs.Origin) bool { return o.Project == caller.Project || isOwn(o) },
		Session: caller.Session,
		Limit:   a.page * matchesPerPage,
	}.Run(folder)
	if err != nil {
		return "", err
	}
	damage := ""
	if len(results.Problems) > 0 {
		damage = " Some stored text is damaged; tokenstamp doctor says more."
	}
	if results.Total == 0 {
		return "Nothing that this project has stored matches. Try other words." + damage, nil
	}
	skipped := (a.page - 1) * matchesPerPage
	if skipped >= len(results.Matches) {
		return "", fmt.Errorf("there is no page %d: the search found %s", a.page, show.Plural(results.Total, "text"))
	}

	matches := results.Matches[skipped:]
	listing := Listing(matches, func(o packs.Origin) string {
		switch {
		case isOwn(o):
			return "this session"
		case caller.Session != "":
			return "another session"
		}
		return ""
	})
	footer := "Give an id to read its text."
	if !results.Matches[0].HasAllWords {
		footer = "No text has every word. " + footer
	}
	if more := results.Total - len(results.Matches); more > 0 {
		footer += fmt.Sprintf(" For %s more, repeat the call with page=%d.", show.Comma(more), a.page+1)
	}
	return page(listing+"["+footer+damage+"]", 1)
}
