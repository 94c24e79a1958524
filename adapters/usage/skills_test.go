package usage

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func TestSkillsInClaudeCode(t *testing.T) {
	const listing = "- tax: Rounds.\n- not a skill: a list inside the description\n- kit:ship (Shipping)\n- idle: Waits.\n- notes: Read."
	const base = "Base directory for this skill: /home/u/.claude/plugins/cache/market/kit/1.0/skills/ship\n\nShip it."
	for name, names := range map[string][]string{"with names": {"tax", "kit:ship", "idle", "notes"}, "an older release": nil} {
		t.Run(name, func(t *testing.T) {
			l := newLog("s").lists(listing, names...).user("go").invokes("tax")
			l.user("<command-message>ship</command-message>\n<command-name>/ship</command-name>").meta(base, "").says(1200)
			l.user("<command-name>/exit</command-name>").meta("<local-command-caveat>Caveat</local-command-caveat>", "")
			l.user("<command-name>/model</command-name>").user("<local-command-stdout>Set</local-command-stdout>").meta("a reminder", "")
			l.calls(Billed{Input: 1300}, "Skill", object{"skill": "missing"}, "Error: unknown skill")
			l.calls(Billed{Input: 1300}, "Read", object{"file_path": `C:\shop\.claude\skills\notes\SKILL.md`}, "first half")
			l.calls(Billed{Input: 1300}, "Read", object{"file_path": `C:\shop\.claude\skills\notes\SKILL.md`, "offset": 9}, "second half")
			l.calls(Billed{Input: 1300}, "Edit", object{"file_path": "skills/idle/SKILL.md"}, "done")
			l.says(1400).user("again").invokes("tax")
			checkSkills(t, report(t, Query{}, l), "idle never 0 1", "kit:ship used 1 1", "notes used 1 1", "tax used 2 1")
		})
	}
}

func TestWhatASkillIsPaid(t *testing.T) {
	const entry = "- tax: Rounds amounts.\n"
	l := newLog("s").lists(entry[:len(entry)-1]).user("go").invokes("tax").user("more").says(1200)
	l.compacts("auto").lists(entry[:len(entry)-1]).says(1200)
	skill := report(t, Query{}, l).Skills[0]
	if loaded := 2 * (50 + tokens.Count("Launching")); skill.ListedTokens != 4*tokens.Count(entry) || skill.LoadedTokens != loaded {
		t.Errorf("got %+v, want it listed in 4 requests and loaded in 2", skill)
	}
}

func TestRowsThatACompactionWroteAgainAreNoNewUse(t *testing.T) {
	const command = "<command-name>/ship</command-name>"
	l := newLog("s").user(command).meta("Ship it.", "").says(1000).compacts("auto")
	l.user(command).meta("Ship it.", "").claude("assistant", object{"message": object{"role": "assistant", "model": "<synthetic>", "content": "done"}})
	l.user("go on").says(1000)
	checkSkills(t, report(t, Query{}, l), "ship used 1 0")
}

func TestSkillsInCodex(t *testing.T) {
	const listing = "<skills_instructions>\n- `r1` = `/shop/.agents/skills`\n- Tax Rules: (file: r1/tax/SKILL.md)\n" +
		"- ship: Ships (fast). (file: /shop/.agents/skills/ship/SKILL.md)\n- idle: (file: r1/idle/SKILL.md)\n- Discovery: the list above\n</skills_instructions>"
	l := newRollout("s").message("developer", listing).message("user", "$ship it").message("user", "<skill>\n<name>ship</name>\nShip it.</skill>")
	for _, command := range []string{
		"sed -n '1,200p' /shop/.agents/skills/tax/SKILL.md", "cd /shop && sed -n 200,400p .agents/skills/tax/SKILL.md",
		"cat .agents/skills/ship/SKILL.md | head",
		"git add idle/SKILL.md", "sed -i s/a/b/ idle/SKILL.md", "cat > idle/SKILL.md", "cat a.txt; wc idle/SKILL.md", "cat */SKILL.md", "cat SKILL.md",
	} {
		l.runs(1000, 0, command, "text")
	}
	l.message("assistant", "done").bills(1000, 0).message("user", "again").runs(1000, 0, "cat tax/SKILL.md", "text")
	checkSkills(t, report(t, Query{}, l), "Tax Rules used 2 1", "idle never 0 1", "ship used 1 1")
}

func TestCodexShowsWhichSkillsItBrings(t *testing.T) {
	const listing = "<skills_instructions>\n- `r0` = `/u/.codex/skills/.system`\n- `r1` = `/u/.codex/skills`\n- new: (file: r0/new/SKILL.md)\n" +
		"- old: (file: C:\\u\\.codex\\skills\\.system\\old\\SKILL.md)\n- own: (file: r1/own/SKILL.md)\n</skills_instructions>"
	skills := report(t, Query{}, newRollout("s").message("developer", listing).message("user", "go").bills(1000, 0)).Skills
	if len(skills) != 3 || slices.ContainsFunc(skills, func(s SkillUse) bool { return s.BuiltIn == (s.Name == "own") }) {
		t.Errorf("got %+v", skills)
	}
}

func TestSkillsInPi(t *testing.T) {
	entry := func(name string) string {
		return "<skill>\n<name>" + name + "</name>\n<description>D</description>\n<location>/s/" + name + "/SKILL.md</location>\n</skill>\n"
	}
	l := newLog("s").add(object{"type": "session", "id": "s", "cwd": "/srv/shop"})
	read := object{"type": "toolCall", "id": "c", "name": "read", "arguments": object{"path": "/s/tax/SKILL.md"}}
	for _, message := range []object{
		{"role": "system", "content": "", "sections": object{"skills": entry("tax") + entry("ship") + entry("r&amp;d")}},
		{"role": "user", "content": "<skill name=\"ship\" location=\"/s/ship/SKILL.md\">\nShip it.\n</skill>"},
		{"role": "assistant", "model": "m", "usage": object{"input": 900, "output": 5}, "content": []object{read}},
		{"role": "toolResult", "toolCallId": "c", "content": "Round."},
	} {
		l.add(object{"type": "message", "message": message})
	}
	checkSkills(t, report(t, Query{}, l), "r&d never 0 1", "ship used 1 1", "tax used 1 1")
}

func TestNeverUsedNeedsAListing(t *testing.T) {
	r := report(t, Query{Since: start.AddDate(0, 0, 1)}, newLog("old").user("go").invokes("tax"))
	checkSkills(t, r, "tax unknown 0 0")
	if r := report(t, Query{}, newLog("a").user("go").says(9), newLog("b").lists("- tax").user("go").says(9)); r.SessionsWithoutListing != 1 {
		t.Errorf("got %d sessions without a listing", r.SessionsWithoutListing)
	}
}

func TestIndex(t *testing.T) {
	home := datadir.RealPath(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	in := func(project, id string, daysAgo int) *testLog {
		l := newLog(id)
		l.project, l.now = filepath.Join(home, project), start.AddDate(0, 0, -daysAgo)
		return l.lists("- tax\n- kit:ship\n- idle\n- old").user("go")
	}
	output := func(int) (string, int) { return words(2000), 2000 }
	l, err := Source{Paths: []string{folderOf(t,
		in("shop/src", "a", 6).invokes("tax"), in("shop", "b", 20).invokes("tax").invokes("kit:ship"),
		in("blog", "c", 1).invokes("kit:ship"), in("blog", "d", 90).invokes("old"), reads("e", 5, output),
	)}}.load(t.Context())
	must(t, err)
	index := l.index(start.Add(time.Hour))

	for file, want := range map[string]string{
		"shop/.claude/skills/tax":                          "used 2 times in 30 days, last on Tuesday",
		"blog/.claude/skills/tax":                          "offered in 1 session, never used",
		"shop/.claude/skills/ship":                         "",
		".claude/skills/ship":                              "", // the plugin's skill of that name is another
		".claude/plugins/cache/market/kit/1.0/skills/ship": "used 2 times in 30 days, last yesterday",
		".claude/skills/idle":                              "offered in 3 sessions, never used",
		".claude/skills/old":                               "not used in 30 days, last on 9 December 2025",
	} {
		if got := index.Phrase(filepath.Join(home, file, "SKILL.md"), ""); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
	if got := index.skill(filepath.Join(home, "drafts", "v2", "SKILL.md"), "tax"); got.Uses != 2 {
		t.Errorf("by the name in its frontmatter: got %+v", got)
	}
	if got := index.skill(filepath.Join(home, "kit", "skills", "ship", "SKILL.md"), "kit:shipping"); got.Uses != 2 {
		t.Errorf("by its folder in a plugin: got %+v", got)
	}
	if ratio, ok := index.Ratio("claude-test[1m]"); !ok || ratio != 1.5 {
		t.Errorf("got the ratio %v, %v", ratio, ok)
	}
	if _, ok := index.Ratio("claude"); ok {
		t.Error("another model has a ratio")
	}
}
