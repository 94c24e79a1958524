package report

import (
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

// A rule describes a code to a code-scanning service, which makes an alert of each finding.
type rule struct {
	title       string
	description string
	help        string // what to do
}

const helpRestamp = "Run tokenstamp --write, and commit the result."

var rules = map[skill.Code]rule{
	skill.StaleStamp: {
		"The stamp differs from the count",
		"The number in measured_tokens: is not the file's count of tokens. Any edit of the file can cause this.",
		helpRestamp,
	},
	skill.MissingStamp: {
		"The skill has no stamp",
		"The frontmatter has no measured_tokens: key, at the top level or under metadata:.",
		helpRestamp + ` To work without stamps, put disable = ["missing-stamp"] in .tokenstamp.toml.`,
	},
	skill.BadStamp: {
		"The stamp is not a number",
		"The value of measured_tokens: is not a plain whole number.",
		helpRestamp,
	},
	skill.DuplicateStamp: {
		"The skill has more than one stamp",
		"The frontmatter has several measured_tokens: keys, as a merge can leave it.",
		helpRestamp,
	},
	skill.ConflictedStamp: {
		"The stamp has a merge conflict",
		"Two branches restamped the skill, and the frontmatter holds git's conflict markers around both stamps.",
		helpRestamp,
	},
	skill.MergeConflict: {
		"The frontmatter has a merge conflict",
		"The frontmatter holds git's conflict markers, and the two sides differ in more than their stamps.",
		"Resolve the conflict, keeping either stamp. Then run tokenstamp --write.",
	},
	skill.MisplacedStamp: {
		"The stamp is not under metadata",
		"The project puts stamps under metadata:, where validators accept them, and this one stands at the top level.",
		helpRestamp,
	},
	skill.UnclosedFrontmatter: {
		"The frontmatter is never closed",
		"The first line is ---, and no later line is, so nothing tells the frontmatter from the body.",
		"Add a line of --- after the frontmatter's last key.",
	},
	skill.BadFile: {
		"The file cannot be measured",
		"The file is unreadable, too large, not UTF-8, a symbolic link, or wrongly named.",
		"Mend the cause that the message names. A skill must be a regular UTF-8 file named SKILL.md.",
	},
	skill.OverBudget: {
		"The file is over a budget",
		"A skill or an instruction file has more tokens than its budget in .tokenstamp.toml allows, or has grown past its baseline.",
		"Shorten the text, or move detail to a file that the agent reads on demand. To accept the size, run tokenstamp baseline.",
	},
	skill.OverCatalogBudget: {
		"The always-loaded text of all skills is over its budget",
		"The names and descriptions in the project, or in one plugin, together have more tokens than their budget allows.",
		"Shorten the longest descriptions, which tokenstamp table --tiers --sort always lists first.",
	},
	skill.OverStartupBudget: {
		"What a host loads at the start is over its budget",
		"The project's instruction files and lists of skills, commands and sub-agents cost each session of a host more than the budget allows.",
		"Shorten the largest items, which tokenstamp context --project lists first.",
	},
	skill.DroppedDescription: {
		"A host drops or shortens the description",
		"A host caps its list of skills, and sends this skill with part of its description or none.",
		"Shorten the descriptions. tokenstamp context --project says how much has to go.",
	},
	skill.UnreadInstructions: {
		"A host does not read all of the file",
		"A host caps the size of instruction files, and the model never sees the text past that point.",
		"Shorten the file, or move detail to skills or to files that the agent reads on demand.",
	},
	skill.LargeBody: {
		"The body is larger than the specification advises",
		"The body has more than the 5,000 tokens that the Agent Skills specification advises.",
		"Move reference material to other files in the skill's folder, and link to them.",
	},
	skill.InvalidYAML: {
		"The frontmatter is invalid YAML",
		"The frontmatter is not a YAML mapping, or repeats a key. Some hosts skip such a skill.",
		"Mend the line. The usual cause is a colon or a bracket in a value that has no quotes.",
	},
	skill.BadName: {
		"The name breaks the specification",
		"The Agent Skills specification asks for a name of 1 to 64 lower-case letters, digits and single hyphens that equals the folder's name.",
		"Change the name, or rename the folder.",
	},
	skill.BadDescription: {
		"The description breaks the specification",
		"The Agent Skills specification asks for a description of 1 to 1,024 characters.",
		"Say briefly what the skill does and when to use it.",
	},
	skill.BadCompatibility: {
		"The compatibility field breaks the specification",
		"The Agent Skills specification allows 1 to 500 characters of text in compatibility:.",
		"Shorten the value, or remove the key.",
	},
	skill.CutText: {
		"YAML cuts the text at a #",
		"In a value without quotes, a # after a space begins a comment, so hosts never see the text after it.",
		"Put quotes around the value.",
	},
	skill.NotText: {
		"YAML does not read the value as text",
		"A value such as 8080 or true is a number or a truth value to YAML, and a host that expects text may skip the skill.",
		"Put quotes around the value.",
	},
	catalog.ConfigCode: {
		"The configuration has a fault",
		".tokenstamp.toml or .tokenstamp-baseline has a line that is not understood, or that has no effect.",
		"Mend the line as the message says.",
	},
}
