package replay

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const notKnown = "N/A"

const percentilesHead = `
## Tokens per call

A call's total is its input, cache creation, cache reads and output, over every model
that the CLI used for it. p50 and p90 are Hyndman-Fan type 7 percentiles of the
completed calls. Failed calls are counted and left out of them.

| Mode / skill | Attempts | Completed | Failed | Cases | p50 tokens | p90 tokens | Min | Max |
|---|---:|---:|---:|---:|---:|---:|---:|---:|
`

const filesHead = `
## The file beside the call

File tokens are the cl100k count of SKILL.md, which its stamp holds. The model counts
with its own tokenizer, and a call also carries the CLI's instructions, the skill's
other Markdown files, the task and the answer.

| Skill | File tokens at the run | File tokens now | p50 tokens | The skill today |
|---|---:|---:|---:|---|
`

const examplesHead = `
## Examples

The first repetition of each case whose id ends in "-1". Thinking is part of the output.

| Mode / case | Workload | Uncached input | Cache creation | Cache read | Output | Total |
|---|---|---:|---:|---:|---:|---:|
`

const failuresHead = `
## Failed calls

| Case | Repetition | Cause |
|---|---:|---|
`

const caveats = `
## What these figures are not

- Completion is not a quality grade. It says that the CLI answered, and nothing judged the answer.
- A cost that the CLI reports is the list price, not a bill.
- Each call is one turn on a made-up task, without tools. Real work adds tool results and further turns.
- Repetitions of a case are alike, so a few cases say little about the spread in real use.
- Another model, CLI version, user configuration or state of the cache gives other figures.
`

// WriteMarkdown writes a report for people. It compares the skills with those under root.
func (r *Results) WriteMarkdown(w io.Writer, root string) error {
	var out strings.Builder
	r.document.writeHead(&out)

	var percentiles, files, examples, failures [][]string
	p := currentProject(root)
	for _, s := range summarize(r.document.Records) {
		percentiles = append(percentiles, []string{
			label(s.Mode, s.Skill), strconv.Itoa(s.Attempts), strconv.Itoa(s.Completed), strconv.Itoa(s.Failed),
			strconv.Itoa(s.Cases), tenths(s.P50), tenths(s.P90), whole(s.Min), whole(s.Max),
		})
		d := driftOf(p, s)
		files = append(files, []string{s.Skill, whole(d.then), whole(d.now), tenths(s.P50), d.String()})
	}
	for _, each := range r.document.Records {
		if u := each.Usage; !each.completed() {
			failures = append(failures, []string{each.Case, strconv.Itoa(each.Repetition), each.failure()})
		} else if each.Repetition == 1 && strings.HasSuffix(each.Case, "-1") {
			examples = append(examples, []string{
				label(each.Mode, each.Case), each.Workload,
				whole(&u.Input), whole(&u.CacheCreation), whole(&u.CacheRead), whole(&u.Output), whole(u.Total),
			})
		}
	}
	writeTable(&out, percentilesHead, percentiles)
	writeTable(&out, filesHead, files)
	writeTable(&out, examplesHead, examples)
	writeTable(&out, failuresHead, failures)
	out.WriteString(caveats)
	_, err := io.WriteString(w, out.String())
	return err
}

func (d *document) writeHead(out *strings.Builder) {
	models, versions := map[string]bool{}, map[string]bool{d.CLIVersion: true}
	began, dollars := "", 0.0
	for _, r := range d.Records {
		used := parseModelUsage(r.ModelUsage)
		for model := range used {
			models[model] = true
		}
		dollars += used.dollars()
		versions[cmp.Or(r.CLIVersion, d.CLIVersion)] = true
		began = min(cmp.Or(began, r.StartedAt), r.StartedAt)
	}

	out.WriteString("# What the skills cost when a model runs them\n\n")
	fact := func(name, value string) {
		if value != "" {
			fmt.Fprintf(out, "- %s: %s\n", name, markdown.Escape(value))
		}
	}
	fact("Calls", show.Comma(len(d.Records)))
	fact("Unfinished", d.unfinished())
	fact("Corrected afterwards", d.Correction.Reason)
	fact("CLI", strings.Join(slices.Sorted(maps.Keys(versions)), ", "))
	fact("Model requested", d.Model)
	fact("Models that answered", strings.Join(slices.Sorted(maps.Keys(models)), ", "))
	fact("First call", began)
	if d.Commit != nil {
		fact("Source commit", *d.Commit)
	}
	fact("Corpus", d.CorpusFile)
	fact("Corpus SHA-256", d.CorpusHash)
	if dollars > 0 {
		fact("Reported cost", fmt.Sprintf("%.4f USD at list price", dollars))
	}
}

// writeTable leaves out a section that has no rows.
func writeTable(out *strings.Builder, head string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	out.WriteString(head)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(out, "| %s ", markdown.Escape(cell))
		}
		out.WriteString("|\n")
	}
}

// failure falls back on the response, where Apache Magpie leaves the CLI's message.
func (r record) failure() string {
	if r.Error == "" && r.Response != nil {
		return excerpt(*r.Response)
	}
	return cmp.Or(r.Error, notKnown)
}

func label(mode, name string) string {
	if mode == "" {
		return name
	}
	return mode + " / " + name
}

func whole(n *int) string {
	if n == nil {
		return notKnown
	}
	return show.Comma(*n)
}

// tenths writes one decimal, unless it is zero.
func tenths(d *decimal) string {
	if d == nil {
		return notKnown
	}
	n := int(math.Round(float64(*d) * 10))
	return strings.TrimSuffix(fmt.Sprintf("%s.%d", show.Comma(n/10), n%10), ".0")
}
