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

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const notKnown = "N/A"

// WriteMarkdown writes a report for people. It compares the skills with those under root.
func (results *Results) WriteMarkdown(w io.Writer, root string) error {
	page := show.Page{Title: "What the skills cost when a model runs them"}
	results.addFacts(page.Section())
	results.addSummaries(&page, root)
	results.addCalls(&page)
	s := page.Section("What these figures are not")
	s.Item("Completion is not a quality grade. It says that the CLI answered, and nothing judged the answer.")
	s.Item("A cost that the CLI reports is the list price, not a bill.")
	s.Item("Each call is one turn on a made-up task, without tools. Real work adds tool results and further turns.")
	s.Item("Repetitions of a case are alike, so a few cases say little about the spread in real use.")
	s.Item("Another model, CLI version, user configuration or state of the cache gives other figures.")
	return page.WriteMarkdown(w)
}

func (results *Results) addSummaries(page *show.Page, root string) {
	summaries := results.summariesUnder(root)
	if len(summaries) == 0 {
		return
	}
	s := page.Section("Tokens per call")
	s.Line("A call's total is its input, cache creation, cache reads and output, over every model")
	s.Line("that the CLI used for it. p50 and p90 are Hyndman-Fan type 7 percentiles of the")
	s.Line("completed calls. Failed calls are counted and left out of them.")
	calls := s.Table("Mode / skill", show.Right("Attempts"), show.Right("Completed"), show.Right("Failed"), show.Right("Cases"),
		show.Right("p50 tokens"), show.Right("p90 tokens"), show.Right("Min"), show.Right("Max"))

	s = page.Section("The file beside the call")
	s.Line("File tokens are the cl100k count of SKILL.md, which its stamp holds. The model counts")
	s.Line("with its own tokenizer, and a call also carries the CLI's instructions, the skill's")
	s.Line("other Markdown files, the task and the answer.")
	files := s.Table("Skill", show.Right("File tokens at the run"), show.Right("File tokens now"), show.Right("p50 tokens"), "The skill today")
	for _, s := range summaries {
		calls.Row(label(s.Mode, s.Skill), s.Attempts, s.Completed, s.Failed, s.Cases, tenths(s.P50), tenths(s.P90), whole(s.Min), whole(s.Max))
		files.Row(s.Skill, whole(s.drift.then), whole(s.drift.now), tenths(s.P50), s.drift)
	}
}

// addCalls adds the examples and the failures, if there are any.
func (results *Results) addCalls(page *show.Page) {
	isNoExample := func(r record) bool { return !r.completed() || r.Repetition != 1 || !strings.HasSuffix(r.Case, "-1") }
	if examples := slices.DeleteFunc(slices.Clone(results.Records), isNoExample); len(examples) > 0 {
		s := page.Section("Examples")
		s.Line(`The first repetition of each case whose id ends in "-1". Thinking is part of the output.`)
		table := s.Table("Mode / case", "Workload", show.Right("Uncached input"), show.Right("Cache creation"), show.Right("Cache read"),
			show.Right("Output"), show.Right("Total"))
		for _, r := range examples {
			table.Row(label(r.Mode, r.Case), r.Workload, r.Usage.Input, r.Usage.CacheCreation, r.Usage.CacheRead, r.Usage.Output, whole(r.Usage.Total))
		}
	}
	if failures := results.failures(); len(failures) > 0 {
		table := page.Section("Failed calls").Table("Case", show.Right("Repetition"), "Cause")
		for _, r := range failures {
			table.Row(r.Case, r.Repetition, r.failure())
		}
	}
}

func (results *Results) addFacts(s *show.Section) {
	models, versions := map[string]bool{}, map[string]bool{results.CLIVersion: true}
	began, dollars := "", 0.0
	for _, r := range results.Records {
		used := parseModelUsage(r.ModelUsage)
		for model := range used {
			models[model] = true
		}
		dollars += used.dollars()
		versions[cmp.Or(r.CLIVersion, results.CLIVersion)] = true
		began = min(cmp.Or(began, r.StartedAt), r.StartedAt)
	}

	fact := func(name, value string) {
		if value != "" {
			s.Item(name, ": ", value)
		}
	}
	fact("Calls", show.Comma(len(results.Records)))
	fact("Unfinished", results.unfinished())
	fact("Corrected afterwards", results.Correction.Reason)
	fact("CLI", strings.Join(slices.Sorted(maps.Keys(versions)), ", "))
	fact("Model requested", results.Model)
	fact("Models that answered", strings.Join(slices.Sorted(maps.Keys(models)), ", "))
	fact("First call", began)
	if results.Commit != nil {
		fact("Source commit", *results.Commit)
	}
	fact("Corpus", results.CorpusFile)
	fact("Corpus SHA-256", results.CorpusHash)
	if dollars > 0 {
		fact("Reported cost", fmt.Sprintf("%.4f USD at list price", dollars))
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

// A summary is the calls to one skill in one mode. What only completed calls can give is nil without any.
type summary struct {
	Mode      string   `json:"mode"`
	Skill     string   `json:"skill"`
	Attempts  int      `json:"attempts"`
	Completed int      `json:"completed"`
	Failed    int      `json:"failed"`
	Cases     int      `json:"distinct_cases"`
	P50       *decimal `json:"p50_total_tokens"`
	P90       *decimal `json:"p90_total_tokens"`
	Min       *int     `json:"min_total_tokens"`
	Max       *int     `json:"max_total_tokens"`

	records []record
	drift   drift
}

// A decimal keeps its point in JSON, so that a reader always gets the same type.
type decimal float64

func (d decimal) MarshalJSON() ([]byte, error) {
	text := strconv.FormatFloat(float64(d), 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return []byte(text), nil
}

// WriteJSON writes an array with the percentiles of each mode and skill.
func (results *Results) WriteJSON(w io.Writer) error {
	return rawjson.Write(w, summarize(results.Records))
}

// summarize sorts by mode, then by skill.
func summarize(records []record) []summary {
	type key struct{ mode, skill string }
	groups := map[key][]record{}
	for _, r := range records {
		k := key{r.Mode, r.Skill}
		groups[k] = append(groups[k], r)
	}
	byName := func(a, b key) int { return cmp.Or(cmp.Compare(a.mode, b.mode), cmp.Compare(a.skill, b.skill)) }
	summaries := []summary{}
	for _, k := range slices.SortedFunc(maps.Keys(groups), byName) {
		summaries = append(summaries, summarizeGroup(groups[k]))
	}
	return summaries
}

func summarizeGroup(records []record) summary {
	var totals []int
	cases := map[string]bool{}
	for _, r := range records {
		if r.completed() {
			totals = append(totals, *r.Usage.Total)
			cases[r.Case] = true
		}
	}
	s := summary{
		Mode: records[0].Mode, Skill: records[0].Skill, records: records,
		Attempts: len(records), Completed: len(totals), Failed: len(records) - len(totals), Cases: len(cases),
	}
	if len(totals) > 0 {
		slices.Sort(totals)
		s.P50, s.P90 = new(percentile(totals, 0.5)), new(percentile(totals, 0.9))
		s.Min, s.Max = &totals[0], &totals[len(totals)-1]
	}
	return s
}

// percentile is Hyndman and Fan's type 7. The conversions around the products keep
// the compiler from fusing operations, so every processor gives the same last digit.
func percentile(sorted []int, fraction float64) decimal {
	index := float64(float64(len(sorted)-1) * fraction)
	below := int(index)
	step := sorted[min(below+1, len(sorted)-1)] - sorted[below]
	return decimal(float64(sorted[below]) + float64(float64(step)*(index-float64(below))))
}

// A drift compares the skill that was measured with the one under the root today.
type drift struct {
	then, now *int   // tokens of SKILL.md; nil where that is not known
	compared  bool   // whether there were hashes and files to compare
	changed   string // the first file that differs
}

// summariesUnder also compares each skill with the one under a root today, if that can be opened.
func (results *Results) summariesUnder(root string) []summary {
	summaries := summarize(results.Records)
	p, openErr := openProject(root)
	for i, s := range summaries {
		summaries[i].drift.then = s.records[0].SkillTokens
		if openErr != nil {
			continue
		}
		if now, err := p.readSources(s.Skill); err == nil {
			summaries[i].drift.compare(s.records, now)
		}
	}
	return summaries
}

func (d *drift) compare(records []record, now *sources) {
	d.now = &now.tokens
	for _, r := range records {
		if len(r.Sources) > 0 && d.changed == "" {
			d.compared, d.changed = true, firstDifference(r.Sources, now.hashes)
		}
	}
	if d.then == nil && d.compared && d.changed == "" {
		d.then = d.now
	}
}

func (d drift) String() string {
	switch {
	case d.now == nil:
		return "not readable under the root"
	case !d.compared:
		return "no hashes to compare"
	case d.changed != "":
		return "changed since the run: " + d.changed
	default:
		return "as measured"
	}
}

// Warnings says, a sentence each, why the figures may mislead: the run is
// unfinished, or a skill under root is no longer the one that was measured.
func (results *Results) Warnings(root string) []string {
	var warnings []string
	if unfinished := results.unfinished(); unfinished != "" {
		warnings = append(warnings, "the run is unfinished: "+unfinished)
	}
	for _, s := range results.summariesUnder(root) {
		if file := s.drift.changed; file != "" {
			warnings = append(warnings, show.OneLine(file)+" has changed since the run")
		}
	}
	return warnings
}

// unfinished says how far the run came, or nothing if it came to its end.
func (results *Results) unfinished() string {
	if len(results.Records) >= results.Planned {
		return ""
	}
	return fmt.Sprintf("it holds %s of %s; --run --resume makes the rest", show.Comma(len(results.Records)), show.Plural(results.Planned, "call"))
}
