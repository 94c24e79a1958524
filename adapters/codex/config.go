package codex

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// parseConfig returns a config.toml as JSON, since hooks and servers have the same shape in both.
func parseConfig(text string) (gjson.Result, error) {
	_, text = files.CutMark(text)
	var config map[string]any
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		return gjson.Result{}, err
	}
	data, err := rawjson.Marshal(config)
	return gjson.ParseBytes(data), err
}

// A statement is a header, a key with its value, or a comment, and the blank lines after it.
// The edits here leave every byte of the other statements as it was.
type statement struct {
	text  string
	table string // that it is in or begins, with dots
	key   string // empty for a header or a comment
	kind  unstable.Kind
}

// statementsOf splits valid TOML. The first statement is only what precedes the others.
func statementsOf(text string) []statement {
	mark, text := files.CutMark(text)
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	statements, start := []statement{{text: mark}}, 0
	for table := ""; parser.NextExpression(); {
		node := parser.Expression()
		next, offset := statement{kind: node.Kind}, node.Raw.Offset
		if node.Kind != unstable.Comment {
			var names []string
			for key := node.Key(); key.Next(); {
				names, offset = append(names, string(key.Node().Data)), key.Node().Raw.Offset
			}
			if next.key = strings.Join(names, "."); node.Kind != unstable.KeyValue {
				table, next.key = next.key, ""
			}
		}
		next.table = table
		end := strings.LastIndexByte(text[:offset], '\n') + 1
		statements[len(statements)-1].text += text[start:end]
		statements, start = append(statements, next), end
	}
	statements[len(statements)-1].text += text[start:]
	return statements
}

func joinStatements(statements []statement) string {
	var text strings.Builder
	for _, s := range statements {
		text.WriteString(s.text)
	}
	return text.String()
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

type keyValue struct {
	key   string
	value any
}

// setValues sets keys in a table, which it adds at the end if there is none.
func setValues(text, table string, values []keyValue) string {
	if len(values) == 0 {
		return text
	}
	// A file without a final newline is left without one.
	newline := newlineOf(text)
	if _, rest := files.CutMark(text); rest != "" && !strings.HasSuffix(rest, "\n") {
		return strings.TrimSuffix(setValues(text+newline, table, values), newline)
	}
	statements := statementsOf(text)
	header := slices.IndexFunc(statements, func(s statement) bool { return s.table == table })
	if header < 0 {
		if len(statements) > 1 {
			statements = append(statements, statement{text: newline})
		}
		header, statements = len(statements), append(statements, statement{text: "[" + table + "]" + newline})
	}
	for _, v := range slices.Backward(values) {
		line, _ := toml.Marshal(map[string]any{v.key: v.value}) // strings and lists of them always encode
		fresh := statement{text: strings.TrimSpace(string(line))}
		if i := slices.IndexFunc(statements, func(s statement) bool { return s.table == table && s.key == v.key }); i >= 0 {
			old := statements[i].text
			statements[i].text = fresh.text + old[len(strings.TrimRight(old, " \t\r\n")):]
		} else {
			fresh.text += newline
			statements = slices.Insert(statements, header+1, fresh)
		}
	}
	return joinStatements(statements)
}

// removeTable undoes setValues, and also removes the tables below the table. Comments stay.
func removeTable(text, table string) string {
	newline := newlineOf(text)
	if _, rest := files.CutMark(text); rest != "" && !strings.HasSuffix(rest, "\n") {
		return strings.TrimSuffix(removeTable(text+newline, table), newline)
	}
	inTable := func(s statement) bool { return s.kind != unstable.Comment && strings.HasPrefix(s.table+".", table+".") }
	statements := statementsOf(text)
	wasLast := inTable(statements[len(statements)-1])
	text = joinStatements(slices.DeleteFunc(statements, inTable))
	if wasLast && strings.HasSuffix(text, newline+newline) {
		return strings.TrimSuffix(text, newline)
	}
	return text
}

// limitKey holds the size at which Codex compacts. What install sets there, and what it replaces,
// is noted in comments in the file itself, so that uninstall can put the old line back:
//
//	model_auto_compact_token_limit = 120000 # tokenstamp set 120000
//	# before tokenstamp: model_auto_compact_token_limit = 200_000
const (
	limitKey   = "model_auto_compact_token_limit"
	ourLimit   = limitKey + " = %[1]d # tokenstamp set %[1]d"
	theirLimit = "# before tokenstamp: "
)

func isLimit(s statement) bool { return s.table == "" && s.key == limitKey }

// withLimit sets Codex's limit, unless that is 0.
func withLimit(text string, limit int) string {
	if limit == 0 {
		return text
	}
	statements := statementsOf(withoutLimit(text))
	ours := statement{text: fmt.Sprintf(ourLimit, limit) + newlineOf(text)}
	at := slices.IndexFunc(statements, isLimit)
	if at >= 0 {
		statements[at].text = theirLimit + statements[at].text
	}
	// A key outside any table has to come before them all.
	return joinStatements(slices.Insert(statements, max(at, 1), ours))
}

// withoutLimit undoes withLimit. A limit that the user has changed since then is theirs, and stays.
func withoutLimit(text string) string {
	config, _ := parseConfig(text)
	ours := fmt.Sprintf(ourLimit, config.Get(limitKey).Int()) + newlineOf(text)
	before, after, found := strings.Cut(text, ours)
	if !found {
		return text
	}
	return before + strings.TrimPrefix(after, theirLimit)
}
