package skill

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const valid = "name: a\ndescription: b\n"

// check compares findings, written as "line code". A stamp of "@" is current.
func check(t *testing.T, src string, rules Rules, want ...string) {
	t.Helper()
	s := parse(t, withCount(t, src))
	var got []string
	for _, f := range s.Check(rules) {
		line, _ := s.Position(f.Start)
		got = append(got, fmt.Sprint(line, " ", f.Code))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%.200q: got %q, want %q", src, got, want)
	}
}

// stamped returns a skill with a current stamp on line 2.
func stamped(front, body string) string {
	return "---\nmeasured_tokens: @\n" + front + "---\n" + body
}

func TestStampFindings(t *testing.T) {
	for lines, want := range map[string]string{
		"":                                         "1 missing-stamp",
		"measured_tokens: 1\n":                     "4 stale-stamp",
		"measured_tokens: many\n":                  "4 bad-stamp",
		"measured_tokens:\n":                       "4 bad-stamp",
		"measured_tokens: -1\n":                    "4 bad-stamp",
		"measured_tokens: 012\n":                   "4 bad-stamp",
		"measured_tokens: 1,200\n":                 "4 bad-stamp",
		"measured_tokens:@\n":                      "4 bad-stamp",
		"measured_tokens:\n  - 12\n":               "4 bad-stamp",
		"measured_tokens: 99999999999999999999\n":  "4 bad-stamp",
		"measured_tokens: @\nmeasured_tokens: @\n": "5 duplicate-stamp",
		"measured_tokens: @\nmetadata:\n  measured_tokens: @\n": "6 duplicate-stamp",
	} {
		check(t, "---\n"+valid+lines+"---\n", Rules{}, want)
	}
	check(t, "---\n"+valid+"metadata:\n  measured_tokens: '@' # generated\n---\n", Rules{})
	check(t, stamped(valid, ""), Rules{Placement: Metadata}, "2 misplaced-stamp")
	check(t, "---\n"+valid, Rules{}, "1 unclosed-frontmatter")
	check(t, "", Rules{}, "1 missing-stamp")
}

func TestMisplacedStampIsNotFixableBesideAString(t *testing.T) {
	findings := parse(t, withCount(t, stamped(valid+"metadata: text\n", ""))).Check(Rules{Placement: Metadata})
	if len(findings) != 1 || findings[0].Code != MisplacedStamp || findings[0].Fixable {
		t.Errorf("got %+v", findings)
	}
}

func TestSpecFindings(t *testing.T) {
	for _, name := range []string{"", "Upper", "a_b", "-a", "a-", "a--b", "[a]", strings.Repeat("a", 65)} {
		check(t, stamped("name: "+name+"\ndescription: b\n", ""), Rules{}, "3 bad-name")
	}
	check(t, stamped("name: "+strings.Repeat("é", 64)+"\ndescription: b\n", ""), Rules{})
	check(t, stamped(valid, ""), Rules{Folders: []string{"other"}}, "3 bad-name")
	check(t, stamped(valid, ""), Rules{Folders: []string{"other", "a"}})

	check(t, stamped("name: a\n", ""), Rules{}, "1 bad-description")
	check(t, stamped("name: a\ndescription: "+strings.Repeat("語", 1024)+"\n", ""), Rules{})
	check(t, stamped("name: a\ndescription: "+strings.Repeat("語", 1025)+"\n", ""), Rules{}, "4 bad-description")

	check(t, stamped("name: a\ndescription: Use when: asked\n", ""), Rules{}, "4 invalid-yaml")
	check(t, stamped(valid+"name: again\n", ""), Rules{}, "5 invalid-yaml")
	check(t, stamped(valid+"x: {"+strings.Repeat("k,", 30_000)+"}\n", ""), Rules{}, "5 invalid-yaml")
	var keys strings.Builder
	for i := range maxKeys + 1 {
		keys.WriteString(strconv.Itoa(i) + ",")
	}
	check(t, stamped(valid+"x: {"+keys.String()+"}\n", ""), Rules{}, "5 invalid-yaml")

	check(t, stamped(valid, strings.Repeat("word\n", 2500)), Rules{})
	check(t, stamped(valid, "\n"+strings.Repeat("word\n", 2500)), Rules{}, "7 large-body")
}

func TestValuesThatYAMLReadsOtherwise(t *testing.T) {
	for front, want := range map[string][]string{
		"name: a\ndescription: Post to #shipping when late\n":        {"4 cut-text"},
		"name: a\ndescription: One\n  two\t#three\n":                 {"4 cut-text"},
		valid + "when_to_use: for order #12\n":                       {"5 cut-text"},
		"name: a # short\ndescription: 'Post to #shipping' # note\n": nil,
		"name: a\ndescription: >\n  Post to #shipping\n":             nil,
		"name: a\ndescription: # note\n  C# and F#\n# note\n":        nil,
		"name: 8080\ndescription: true\n":                            {"3 not-text", "4 not-text"},
		"name: 2024-01-31\ndescription: 1.5\n":                       {"3 not-text", "4 not-text"},
		"name: '8080'\ndescription: true to form\n":                  nil,
		valid + "compatibility: " + strings.Repeat("語", 500) + "\n":  nil,
		valid + "compatibility: " + strings.Repeat("語", 501) + "\n":  {"5 bad-compatibility"},
		valid + "compatibility: [a]\n":                               {"5 bad-compatibility"},
	} {
		check(t, stamped(front, ""), Rules{}, want...)
	}
}

func TestNameAndFolderMayDifferInUnicodeForm(t *testing.T) {
	const composed, decomposed = "r\u00e9sum\u00e9", "re\u0301sume\u0301"
	check(t, stamped("name: "+composed+"\ndescription: b\n", ""), Rules{Folders: []string{decomposed}})
	check(t, stamped("name: "+decomposed+"\ndescription: b\n", ""), Rules{Folders: []string{composed}})
}

func TestInvalidYAMLIsReportedOnItsLine(t *testing.T) {
	for lines, want := range map[string]int{
		"argument-hint: [id] [depot]\n":          5,
		"hint: \"a\" b\n":                        5,
		"hint: 'never closed\n":                  5,
		"hint: [a, b\n":                          5,
		"hint: `a\n":                             5,
		"hint: *nothing\n":                       5,
		"no colon\n":                             5,
		"- item\n":                               5,
		"metadata:\n  a: b\n  c: [d] [e]\n":      7,
		"metadata:\n    a: b\n  c: d\n":          7,
		"tools: [a,\n  b]\nhint: [id] [depot]\n": 7,
	} {
		check(t, stamped(valid+lines+"license: MIT\nother: x\n", ""), Rules{}, fmt.Sprint(want, " invalid-yaml"))
	}
}

func TestBaselineTakesTheBudgetsPlace(t *testing.T) {
	src := stamped(valid, strings.Repeat("word\n", 10))
	check(t, src, Rules{Budget: Budget{OnUse: 6}, Baseline: Budget{OnUse: 20}})
	check(t, src, Rules{Budget: Budget{OnUse: 6}, Baseline: Budget{OnUse: 18}}, "15 over-budget")
	check(t, src, Rules{Budget: Budget{OnUse: 20}, Baseline: Budget{OnUse: 6}})
	check(t, src, Rules{Baseline: Budget{OnUse: 6}})
}

func TestBudgetIsReportedWhereItRunsOut(t *testing.T) {
	src := stamped(valid, strings.Repeat("word\n", 10)) // two tokens on each of lines 6 to 15
	head := parse(t, src).Tokens - 20
	check(t, src, Rules{Budget: Budget{OnUse: 20, File: head + 20, Always: 2}})
	check(t, src, Rules{Budget: Budget{OnUse: 19}}, "15 over-budget")
	check(t, src, Rules{Budget: Budget{OnUse: 6}}, "9 over-budget")
	check(t, src, Rules{Budget: Budget{OnUse: 5}}, "8 over-budget")
	check(t, src, Rules{Budget: Budget{File: head + 6}}, "9 over-budget")
	check(t, src, Rules{Budget: Budget{Always: 1}}, "4 over-budget")

	long := stamped("name: a\ndescription: |\n"+strings.Repeat("  one two three four five six seven eight nine\n", 3), "")
	check(t, long, Rules{Budget: Budget{Always: 16}}, "6 over-budget")
}

func TestBudgetLeavesOutMarkedBlocks(t *testing.T) {
	budget := Budget{OnUse: 6, Exclude: []Markers{{"<!-- begin -->", "<!-- end -->"}}}
	block := "<!-- begin -->\n" + strings.Repeat("word\n", 10)
	check(t, stamped(valid, "word\n"+block+"<!-- end -->\nword\n"), Rules{Budget: budget})
	check(t, stamped(valid, "word\n"+block+"<!-- end -->\nword\nword\n"), Rules{Budget: budget}, "20 over-budget")
	check(t, stamped(valid, "word\n"+block), Rules{Budget: budget}, "8 over-budget")
}

func TestTheManualAgreesWithTheTableOfCodes(t *testing.T) {
	data, err := os.ReadFile("../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := strings.ReplaceAll(string(data), "\r\n", "\n")
	if n := strings.Count(manual, "\n## "); n != len(Codes()) {
		t.Errorf("the manual has %d sections for %d codes", n, len(Codes()))
	}
	statuses := map[Severity]string{Note: "0, also with `--strict`", StrictNote: "0, or 1 with `--strict`", Failure: "1", Fatal: "2"}
	for _, code := range Codes() {
		kind := code.Kind()
		if kind.Title == "" || kind.Description == "" || kind.Help == "" || !strings.Contains(manual, "\n## "+string(code)+"\n") {
			t.Errorf("%s needs its words in the table, and a section in the manual", code)
		}
		row := regexp.MustCompile(`(?m)^\|[^|]*\(#` + string(code) + `\)[^|]*\| (.*?) \|`).FindStringSubmatch(manual)
		if want := statuses[kind.Severity]; row == nil || row[1] != want {
			t.Errorf("the manual's table must give %s the exit status %q", code, want)
		}
	}
}
