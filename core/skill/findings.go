package skill

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Finding is one thing that is wrong in a project: with a skill, an instruction file or the
// configuration. The command line and the editor report the same ones.
type Finding struct {
	Code     Code
	Severity Severity
	Message  string
	Fixable  bool // Restamp mends it

	Path string // of its file, from the root and with slashes; a Skill leaves it for its catalog to fill in
	Line int    // from 1
	// Span is the text at fault, which begins on Line. It is zero if the finding is about the whole line.
	Span
}

// Error returns the finding as one line, for a command that it stops.
func (f Finding) Error() string {
	return fmt.Sprintf("%s:%d: %s", show.OneLine(f.Path), f.Line, show.OneLine(f.Message))
}

// A Severity says what a finding does to a check.
type Severity int

// The severities, from least to most. A new kind of note is a Note, so that an upgrade fails nobody's check.
const (
	Note       Severity = iota // never fails a check
	StrictNote                 // fails only a strict check
	Failure                    // fails a check
	Fatal                      // makes the input invalid
)

// Fails reports whether this severity fails any check.
func (s Severity) Fails() bool { return s >= Failure }

// A Code names a kind of finding.
type Code string

// The codes of all findings.
const (
	StaleStamp          Code = "stale-stamp"
	MissingStamp        Code = "missing-stamp"
	BadStamp            Code = "bad-stamp"
	DuplicateStamp      Code = "duplicate-stamp"
	MisplacedStamp      Code = "misplaced-stamp"
	UnclosedFrontmatter Code = "unclosed-frontmatter"
	BadFile             Code = "bad-file"
	OverBudget          Code = "over-budget"
	OverCatalogBudget   Code = "over-catalog-budget"
	LargeBody           Code = "large-body"
	InvalidYAML         Code = "invalid-yaml"
	BadName             Code = "bad-name"
	BadDescription      Code = "bad-description"
	ConflictedStamp     Code = "conflicted-stamp"
	MergeConflict       Code = "merge-conflict"
	BadCompatibility    Code = "bad-compatibility"
	CutText             Code = "cut-text"
	NotText             Code = "not-text"
	OverStartupBudget   Code = "over-startup-budget"
	DroppedDescription  Code = "dropped-description"
	UnreadInstructions  Code = "unread-instructions"
	BadConfig           Code = "config" // of the configuration or the baseline; it cannot be switched off
)

// Codes returns every code, sorted.
func Codes() []Code { return slices.Sorted(maps.Keys(kinds)) }

// Kind returns what the findings with this code have in common.
func (c Code) Kind() Kind { return kinds[c] }

// IsAboutStamp reports whether a finding with this code calls for a restamp.
func (c Code) IsAboutStamp() bool {
	return strings.HasSuffix(string(c), "-stamp") || c == UnclosedFrontmatter || c == MergeConflict
}

// A Kind explains a code.
type Kind struct {
	Severity    Severity // unless the configuration raises it
	Title       string
	Description string
	Help        string // what to do
}

const helpRestamp = "Run tokenstamp --write, and commit the result."

// kinds is the one table of codes. A test holds docs/findings.md to it.
var kinds = map[Code]Kind{
	StaleStamp: {
		Failure,
		"The stamp differs from the count",
		"The number in measured_tokens: is not the file's count of tokens. Any edit of the file can cause this.",
		helpRestamp,
	},
	MissingStamp: {
		Failure,
		"The skill has no stamp",
		"The frontmatter has no measured_tokens: key, at the top level or under metadata:.",
		helpRestamp + ` To work without stamps, put disable = ["missing-stamp"] in .tokenstamp.toml.`,
	},
	BadStamp: {
		Failure,
		"The stamp is not a number",
		"The value of measured_tokens: is not a plain whole number.",
		helpRestamp,
	},
	DuplicateStamp: {
		Failure,
		"The skill has more than one stamp",
		"The frontmatter has several measured_tokens: keys, as a merge can leave it.",
		helpRestamp,
	},
	ConflictedStamp: {
		Failure,
		"The stamp has a merge conflict",
		"Two branches restamped the skill, and the frontmatter holds git's conflict markers around both stamps.",
		helpRestamp,
	},
	MergeConflict: {
		Failure,
		"The frontmatter has a merge conflict",
		"The frontmatter holds git's conflict markers, and the two sides differ in more than their stamps.",
		"Resolve the conflict, keeping either stamp. Then run tokenstamp --write.",
	},
	MisplacedStamp: {
		StrictNote,
		"The stamp is not under metadata",
		"The project puts stamps under metadata:, where validators accept them, and this one stands at the top level.",
		helpRestamp,
	},
	UnclosedFrontmatter: {
		Fatal,
		"The frontmatter is never closed",
		"The first line is ---, and no later line is, so nothing tells the frontmatter from the body.",
		"Add a line of --- after the frontmatter's last key.",
	},
	BadFile: {
		Fatal,
		"The file cannot be measured",
		"The file is unreadable, too large, not UTF-8, a symbolic link, or wrongly named.",
		"Mend the cause that the message names. A skill must be a regular UTF-8 file named SKILL.md.",
	},
	OverBudget: {
		Failure,
		"The file is over a budget",
		"A skill or an instruction file has more tokens than its budget in .tokenstamp.toml allows, or has grown past its baseline.",
		"Shorten the text, or move detail to a file that the agent reads on demand. To accept the size, run tokenstamp baseline.",
	},
	OverCatalogBudget: {
		Failure,
		"The always-loaded text of all skills is over its budget",
		"The names and descriptions in the project, or in one plugin, together have more tokens than their budget allows.",
		"Shorten the longest descriptions, which tokenstamp table --tiers --sort always lists first.",
	},
	OverStartupBudget: {
		Failure,
		"What a host loads at the start is over its budget",
		"The project's instruction files and lists of skills, commands and sub-agents cost each session of a host more than the budget allows.",
		"Shorten the largest items, which tokenstamp context --project lists first.",
	},
	DroppedDescription: {
		Note,
		"A host drops or shortens the description",
		"A host caps its list of skills, and sends this skill with part of its description or none.",
		"Shorten the descriptions. tokenstamp context --project says how much has to go.",
	},
	UnreadInstructions: {
		Note,
		"A host does not read all of the file",
		"A host caps the size of instruction files, and the model never sees the text past that point.",
		"Shorten the file, or move detail to skills or to files that the agent reads on demand.",
	},
	LargeBody: {
		StrictNote,
		"The body is larger than the specification advises",
		"The body has more than the 5,000 tokens that the Agent Skills specification advises.",
		"Move reference material to other files in the skill's folder, and link to them.",
	},
	InvalidYAML: {
		StrictNote,
		"The frontmatter is invalid YAML",
		"The frontmatter is not a YAML mapping, or repeats a key. Some hosts skip such a skill.",
		"Mend the line. The usual cause is a colon or a bracket in a value that has no quotes.",
	},
	BadName: {
		StrictNote,
		"The name breaks the specification",
		"The Agent Skills specification asks for a name of 1 to 64 lower-case letters, digits and single hyphens that equals the folder's name.",
		"Change the name, or rename the folder.",
	},
	BadDescription: {
		StrictNote,
		"The description breaks the specification",
		"The Agent Skills specification asks for a description of 1 to 1,024 characters.",
		"Say briefly what the skill does and when to use it.",
	},
	BadCompatibility: {
		Note,
		"The compatibility field breaks the specification",
		"The Agent Skills specification allows 1 to 500 characters of text in compatibility:.",
		"Shorten the value, or remove the key.",
	},
	CutText: {
		Note,
		"YAML cuts the text at a #",
		"In a value without quotes, a # after a space begins a comment, so hosts never see the text after it.",
		"Put quotes around the value.",
	},
	NotText: {
		Note,
		"YAML does not read the value as text",
		"A value such as 8080 or true is a number or a truth value to YAML, and a host that expects text may skip the skill.",
		"Put quotes around the value.",
	},
	BadConfig: {
		Fatal,
		"The configuration has a fault",
		".tokenstamp.toml or .tokenstamp-baseline has a line that is not understood, or that has no effect.",
		"Mend the line as the message says.",
	},
}
