package skill

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

const (
	oldFile = "/p/my é/SKILL.md"
	newFile = "/p/my é/references/moved.md"
	stub    = "See [references/moved.md](references/moved.md).\n"
)

var paths = MovePaths{Old: oldFile, New: newFile, Root: "/", FindOld: func(file string) (string, bool) { return path.Dir(file), file == oldFile }}

// moveTitled moves the first section with a title.
func moveTitled(t *testing.T, s *Skill, title string) (*Move, error) {
	t.Helper()
	sections := s.Outline().Sections
	i := slices.IndexFunc(sections, func(section Section) bool { return section.Title == title })
	if i < 0 {
		t.Fatalf("no section %q in %q", title, s.Source)
	}
	return s.Move(sections[i], paths)
}

func TestMove(t *testing.T) {
	for name, tc := range map[string]struct{ before, after, moved string }{
		"subsections go along": {
			"# T\n\n## M\n\nx\n\n### S\n\ny\n\n## N\n", "# T\n\n## M\n\n" + stub + "\n## N\n", "## M\n\nx\n\n### S\n\ny\n",
		},
		"no blank lines, no final newline": {"## M\nx\n## N\ny", "## M\n\n" + stub + "\n## N\ny", "## M\nx\n"},
		"the last section":                 {"M\n--\nx", "M\n--\n\n" + stub, "M\n--\nx\n"},
		"paths": {
			"## M\n[a](a.md#x) ![b](<./my b.png> 'b') [c](references/c.md) [d](../d/) [e](https://e.org/e) [f](/f) [g](${DIR}/g)\n<img src=\"h.png\"> `[i](i)`\n",
			"## M\n\n" + stub,
			"## M\n[a](../a.md#x) ![b](<../my b.png> 'b') [c](c.md) [d](../../d/) [e](https://e.org/e) [f](/f) [g](${DIR}/g)\n<img src=\"../h.png\"> `[i](i)`\n",
		},
		"anchors are numbered anew": {
			"[a](#ex) [b](#ex-1) [m](#m)\n## M\n### Ex\n[a](#ex) [b](SKILL.md#ex-1) [m](#M)\n## Ex\n",
			"[a](references/moved.md#ex) [b](#ex) [m](#m)\n## M\n\n" + stub + "\n## Ex\n",
			"## M\n### Ex\n[a](#ex) [b](../SKILL.md#ex) [m](#M)\n",
		},
		"anchors of other scripts, and with markup": {
			"[a](#%E8%AA%9E) [b](#step-1-go_on--x)\n## M\n### 語\n### _Step_ 1: `go_on` & [x](y)\n",
			"[a](references/moved.md#%E8%AA%9E) [b](references/moved.md#step-1-go_on--x)\n## M\n\n" + stub,
			"## M\n### 語\n### _Step_ 1: `go_on` & [x](../y)\n",
		},
		"ids in braces and in HTML": {
			"[a](#own) [b](#s-own) [c](#tag) [d](#block)\n## M\n### S {#own}\n<h4 id=tag>T</h4>\n\nx\n{: .note #block }\n",
			"[a](references/moved.md#own) [b](references/moved.md#s-own) [c](references/moved.md#tag) [d](references/moved.md#block)\n## M\n\n" + stub,
			"## M\n### S {#own}\n<h4 id=tag>T</h4>\n\nx\n{: .note #block }\n",
		},
		"pictures": {
			"## M\n<source srcset=\"a.png, b.png 2x,c.png 3x\"> <video poster=d.png>\n", "## M\n\n" + stub,
			"## M\n<source srcset=\"../a.png, ../b.png 2x,../c.png 3x\"> <video poster=../d.png>\n",
		},
		"definitions are repeated": {
			"[in]\n## M\n[x][Out]\n\n[in]: in.md\n## N\n[out]: <o t.md> 'a \"b\"'\n",
			"[in]\n## M\n\n" + stub + "\n[in]: in.md\n\n## N\n[out]: <o t.md> 'a \"b\"'\n",
			"## M\n[x][Out]\n\n[in]: ../in.md\n\n[out]: <../o t.md> 'a \"b\"'\n",
		},
		"what leads in to the next section stays": {
			"## M\nx\n\n---\n\n<!-- begin -->\n<a id=\"n\"></a>\n## N\n", "## M\n\n" + stub + "\n---\n\n<!-- begin -->\n<a id=\"n\"></a>\n## N\n", "## M\nx\n",
		},
		"a marked block stays whole": {"## M\n<!-- a -->\nx\n<!-- /a -->\n", "## M\n\n" + stub, "## M\n<!-- a -->\nx\n<!-- /a -->\n"},
		"a footnote":                 {"## M\nx[^1]\n\n[^1]: Ibid.\n", "## M\n\n" + stub, "## M\nx[^1]\n\n[^1]: Ibid.\n"},
		"imports":                    {"## M\nAsk @maria, read @docs/a.md.\n", "## M\n\n" + stub, "## M\nAsk @maria, read @../docs/a.md.\n"},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			saved := func(text string) string { return strings.ReplaceAll(text, "\n", eol) }
			s, _ := ParsePlain(bom + saved(tc.before))
			m, err := moveTitled(t, s, "M")
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if diff := cmp.Diff([]string{bom + saved(tc.after), saved(tc.moved)}, []string{Apply(s.Source, m.Edits), m.Text}); diff != "" {
				t.Errorf("%s (-want +got)\n%s", name, diff)
			}
		}
	}
}

func TestMoveRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"## M\n\n---\n## N\n":                                    "empty",
		"## M\nx[^1]\n## N\n[^1]: A note.\n":                     "footnote",
		"[a]: a.md\n## M\n[a]\n```\nnever closed\n":              "definition",
		"## M\n" + strings.Repeat("| [a](a.md) |\n", 100_000/40): "too long",
	} {
		if _, err := moveTitled(t, parse(t, text), "M"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestFileStem(t *testing.T) {
	for title, want := range map[string]string{
		"Step 1: `Build` [it](a.md)": "step-1-build-it", "../..": "section", "AUX": "aux-section", "Agents": "agents-section", "使い方": "使い方",
		strings.Repeat("seventeen ", 9): "seventeen-seventeen-seventeen-seventeen",
	} {
		if got := (Section{Title: title}).FileStem(); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

// A site is some Markdown files as a browser gets them. It is made by goldmark's own
// renderer and ids, and by net/url, so it shares no logic with a Move.
type site struct {
	words   []string            // the numbered words, each of which a text has once
	links   map[string]*url.URL // by the word that is the link's text
	anchors map[string]string   // from an address to the first word after that anchor
}

var (
	numberedWord = regexp.MustCompile(`w\d+`)
	renderedLink = regexp.MustCompile(`<a href="([^"]*)"[^>]*>(w\d+)|<img src="([^"]*)" alt="(w\d+)`)
	renderedID   = regexp.MustCompile(`(?s) id="([^"]*)"`)
	renderer     = goldmark.New(goldmark.WithParserOptions(parser.WithAutoHeadingID(), parser.WithAttribute()), goldmark.WithRendererOptions(html.WithUnsafe()))
)

func render(t *testing.T, texts map[string]string) site {
	t.Helper()
	s := site{links: map[string]*url.URL{}, anchors: map[string]string{}}
	for file, text := range texts {
		var out bytes.Buffer
		if err := renderer.Convert([]byte(strings.TrimPrefix(text, bom)), &out); err != nil {
			t.Fatal(err)
		}
		page := out.String()
		s.words = append(s.words, numberedWord.FindAllString(text, -1)...)
		for _, link := range renderedLink.FindAllStringSubmatch(page, -1) {
			s.links[link[2]+link[4]], _ = (&url.URL{Path: file}).Parse(link[1] + link[3])
		}
		for _, id := range renderedID.FindAllStringSubmatchIndex(page, -1) {
			after := page[id[1]:]
			word := numberedWord.FindStringIndex(after)
			if stub := strings.Index(after, "See <a"); stub >= 0 && (word == nil || stub < word[0]) {
				after = texts[newFile] // the reader follows the link that stands for the section
			}
			s.anchors[file+"#"+page[id[2]:id[3]]] = numberedWord.FindString(after)
		}
	}
	slices.Sort(s.words)
	return s
}

// destinations says where each link takes a reader: to the word after an anchor, or else to an address.
func (s site) destinations() map[string]string {
	all := map[string]string{}
	for word, address := range s.links {
		all[word] = address.String()
		if there, ok := s.anchors[address.Path+"#"+address.Fragment]; ok {
			all[word] = there
		}
	}
	return all
}

func randomDocument(random *rand.Rand) (body string, others map[string]string) {
	words := 0
	word := func() string { words++; return fmt.Sprint("w", words) }
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	fragment := func() string {
		return pick("#use", "#use-1", "#use-2", "#set-up", "#set-up-1", "#spot", "#own", "#tag")
	}
	fromAbove := func() string {
		return pick("my%20%C3%A9", "/p/my%20é", "../p/my%20é") + "/SKILL.md" + pick("", "?plain=1") + fragment()
	}
	address := func() string {
		return pick("a.md", "./b/c.md#x", "references/r.md", "../up/", "x%20y.md?z", "https://example.com/a", "/root.md", fragment(), fragment(), "SKILL.md"+fragment(),
			"../my%20é/SKILL.md"+fragment(), "/p/my%20é/SKILL.md"+fragment())
	}
	link := func() string {
		return pick(
			"["+word()+"]("+address()+")", "!["+word()+"](<"+address()+"> \"t\")", "["+word()+"]["+pick("one", "TWO")+"]",
			`<a href="`+address()+`">`+word()+"</a>", "["+word()+"](\n"+address()+")", "`["+word()+"](code.md)`", "😀 "+word())
	}
	blocks := []string{"[one]: " + address(), "> [two]:\n> " + address() + " 'title'", `<a id="spot"></a> ` + word(), "### Named {#own}\n" + word(), `<h4 id="tag">` + word() + "</h4>"}
	for range 3 + random.IntN(15) {
		title := pick("Use", "Set up")
		blocks = append(blocks, pick(
			pick("#", "##", "##", "###")+" "+title+"\n"+word(), pick("##", "###")+" "+title+"\n\n"+word(), title+"\n---\n"+word(),
			link()+" "+link(), "- "+link()+"\n  - "+link(), "> "+link(), "```\n## "+word()+" [a](a.md)\n```", "---", "<!-- "+word()+" -->"))
	}
	random.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	body = word() + "\n\n" + strings.Join(blocks, "\n\n") + pick("", "\n", "\n\n")
	others = map[string]string{
		"/p/my é/docs/other.md":      "[" + word() + "](../SKILL.md" + fragment() + ") [" + word() + "](#use)\n",
		"/p/my é/references/near.md": `<a href="../SKILL.md` + fragment() + `">` + word() + "</a> [" + word() + "](SKILL.md#use)\n",
		"/p/README.md":               pick("", bom) + "[far]: " + fromAbove() + "\n\n[" + word() + "][far] [" + word() + "](" + fromAbove() + ")",
	}
	return strings.ReplaceAll(body, "\n", pick("\n", "\r\n")), others
}

// relinked returns the other files as a move leaves them.
func relinked(m *Move, others map[string]string) map[string]string {
	saved := maps.Clone(others)
	for file, text := range others {
		if links, _ := markdown.ReadLinks(text); m.ChangesFragments() {
			saved[file] = Apply(text, m.EditsOf(file, links))
		}
	}
	return saved
}

func TestMovingASectionLosesNoTextAndBreaksNoLink(t *testing.T) {
	const front = "---\nname: a\n---\n"
	for seed := range uint64(150) {
		body, others := randomDocument(rand.New(rand.NewPCG(seed, 0)))
		s := parse(t, front+body)
		saved := maps.Clone(others)
		saved[oldFile] = body
		before := render(t, saved)
		for _, section := range s.Outline().Sections {
			m, err := s.Move(section, paths)
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, body)
			}
			rest, keepsFront := strings.CutPrefix(Apply(s.Source, m.Edits), front)
			saved := relinked(m, others)
			saved[oldFile], saved[newFile] = rest, m.Text
			after := render(t, saved)
			want, got := before.destinations(), after.destinations()
			for word, address := range before.links {
				if address.Path == oldFile && want[word] == address.String() {
					got[word] = want[word] // it led nowhere before
				}
			}
			both := rest + m.Text
			isMixed := strings.Contains(body, "\r") && strings.Count(both, "\r\n") != strings.Count(both, "\n")
			if diff := cmp.Diff(before.words, after.words) + cmp.Diff(want, got); diff != "" || isMixed || !keepsFront {
				t.Fatalf("seed %d (-want +got)\n%s\n%s\n=== became\n%s\n=== and\n%s", seed, diff, body, rest, m.Text)
			}
		}
	}
}

func TestMoveLeavesWhatAHostFillsIn(t *testing.T) {
	for text, want := range map[string]string{
		"Fix $ARGUMENTS now.":             "$ARGUMENTS is filled in only in SKILL.md",
		"Run ${CLAUDE_SKILL_DIR}/go.sh.":  "${CLAUDE_SKILL_DIR} is filled in only in SKILL.md",
		"The diff: !`git diff`":           "!`git diff` is filled in only in SKILL.md",
		"Say `Hi!` and `$HOME` for $1.50": "<nil>",
	} {
		s := parse(t, "## Step\n\n"+text+"\n")
		if _, err := s.Move(s.Outline().Sections[0], paths); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
