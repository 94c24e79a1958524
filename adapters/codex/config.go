package codex

import (
	"errors"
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
// An error quotes nothing of the file, which may be a repository's link to a secret.
func parseConfig(text string) (gjson.Result, error) {
	_, text = files.CutMark(text)
	var config map[string]any
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := fault.Position()
			return gjson.Result{}, fmt.Errorf("it is not valid TOML at line %d, column %d", line, column)
		}
		return gjson.Result{}, errors.New("it is not valid TOML")
	}
	data, err := rawjson.Marshal(config)
	return gjson.ParseBytes(data), err
}

// trustIn returns the user's decision, "trusted" or "untrusted", on the first of some folders that has one.
// It allows for the spellings of a folder that Codex has on Windows, where it lowers the case.
func trustIn(config gjson.Result, folders ...string) string {
	for _, folder := range folders {
		for key, project := range config.Get("projects").ForEach {
			if trust := project.Get("trust_level").Str; trust != "" && files.SamePath(key.Str, folder) {
				return trust
			}
		}
	}
	return ""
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
			next.key = strings.Join(names, ".")
			if node.Kind != unstable.KeyValue {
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
	if wasLast && strings.HasSuffix(text, "\n"+newline) {
		return strings.TrimSuffix(text, newline)
	}
	return text
}

// limitKey holds the size at which Codex compacts. What install sets there, and the line that it replaces, are noted
// in a comment, so that uninstall can put that back. It is all one line, since Codex adds its own keys between lines:
//
//	model_auto_compact_token_limit = 120000 # tokenstamp set 120000 in place of: model_auto_compact_token_limit = 200_000
const (
	limitKey  = "model_auto_compact_token_limit"
	ourLimit  = limitKey + " = %[1]d # tokenstamp set %[1]d"
	inPlaceOf = " in place of: "
)

// withLimit sets Codex's limit, unless that is 0.
func withLimit(text string, limit int) string {
	if limit == 0 {
		return text
	}
	ours, statements := fmt.Sprintf(ourLimit, limit), statementsOf(withoutLimit(text))
	if i := slices.IndexFunc(statements, func(s statement) bool { return s.table == "" && s.key == limitKey }); i >= 0 {
		statements[i].text = ours + inPlaceOf + statements[i].text
		return joinStatements(statements)
	}
	// A key outside any table has to come before them all.
	return joinStatements(slices.Insert(statements, 1, statement{text: ours + newlineOf(text)}))
}

// installedLimit returns the limit that withLimit has set, or 0. One that the user has changed since then is theirs.
func installedLimit(text string) int {
	config, _ := parseConfig(text)
	limit := int(config.Get(limitKey).Int())
	if ours := fmt.Sprintf(ourLimit, limit); !strings.Contains(text, ours+inPlaceOf) && !strings.Contains(text, ours+newlineOf(text)) {
		return 0
	}
	return limit
}

// withoutLimit undoes withLimit.
func withoutLimit(text string) string {
	ours := fmt.Sprintf(ourLimit, installedLimit(text))
	return strings.NewReplacer(ours+inPlaceOf, "", ours+newlineOf(text), "").Replace(text)
}
