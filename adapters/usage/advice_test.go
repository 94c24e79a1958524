package usage

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

// offering returns sessions that list some skills, so many days apart.
func offering(listing string, sessions, daysApart int) (logs []*testLog) {
	for i := range sessions {
		l := newLog(fmt.Sprint("s", i))
		l.now = start.AddDate(0, 0, i*daysApart)
		logs = append(logs, l.lists(listing).user("go").says(1000))
	}
	return logs
}

// putSkills writes skills into a folder.
func putSkills(t *testing.T, folder string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Join(folder, name), 0o755))
		must(t, os.WriteFile(filepath.Join(folder, name, "SKILL.md"), []byte("---\ndescription: Waits.\n---\n"), 0o644))
	}
}

// putPlugin writes a plugin where Claude Code loads it with no setting.
func putPlugin(t *testing.T, home, name string, skills ...string) {
	t.Helper()
	plugin := filepath.Join(home, ".claude", "skills", name)
	putSkills(t, filepath.Join(plugin, "skills"), skills...)
	must(t, os.Mkdir(filepath.Join(plugin, ".claude-plugin"), 0o755))
	must(t, os.WriteFile(filepath.Join(plugin, ".claude-plugin", "plugin.json"), fmt.Appendf(nil, `{"name":%q}`, name), 0o644))
}

func removable(r *Report) (names []string) {
	for _, skill := range r.joinPlugins(r.removableSkills()) {
		names = append(names, skill.Name)
	}
	return names
}

func TestWhatToRemoveIsWhatTheUserCanRemove(t *testing.T) {
	const kept = "- claude-api: Comes with the host.\n- docs:pdf: Reads.\n- docs:word: Writes.\n- git:ship\n- git:undo\n- idle: Waits a while."
	home := newHome(t)
	putSkills(t, filepath.Join(home, ".claude", "skills"), "idle", "new")
	putPlugin(t, home, "docs", "pdf", "word")
	putPlugin(t, home, "git", "ship", "undo")
	logs := offering(kept+"\n- removed", 6, 4)
	logs[0].invokes("git:ship")
	// Neither a session with no list nor one in another project shows that a skill is gone.
	newer, unlisted, elsewhere := newLog("newer"), newLog("unlisted"), newLog("elsewhere")
	newer.now, unlisted.now, elsewhere.now = start.AddDate(0, 1, 0), start.AddDate(0, 1, 1), start.AddDate(0, 1, 1)
	elsewhere.project = "/srv/blog"
	newer.lists(kept + "\n- new").user("go").says(1000)
	elsewhere.lists("- idle: Waits a while.").user("go").says(1000)

	r := report(t, Query{}, append(logs, newer, unlisted.user("go").says(1000), elsewhere)...)
	if want := []string{"docs:* (2 skills)", "idle", "git:undo"}; !slices.Equal(removable(r), want) {
		t.Errorf("got %q, want %q", removable(r), want)
	}
	text := r.Page(false).Text()
	for _, want := range []string{"Remove 4 unused skills", "1 too early to tell", "1 built into the host", "1 no longer offered"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

// A later release of the host may bring a skill of any name.
func TestOnlyASkillWithAFileIsAdvisedForRemoval(t *testing.T) {
	home, project := newHome(t), datadir.RealPath(t.TempDir())
	putSkills(t, filepath.Join(home, ".claude", "skills"), "personal")
	putSkills(t, filepath.Join(project, ".claude", "skills"), "shared")
	logs := offering("- brought-later\n- personal\n- shared", 6, 4)
	for _, l := range logs {
		for i, line := range l.lines {
			l.lines[i] = strings.ReplaceAll(line, `"/srv/shop"`, strconv.Quote(project))
		}
	}
	r := report(t, Query{}, logs...)
	if got := removable(r); !slices.Equal(got, []string{"personal", "shared"}) {
		t.Errorf("got %q", got)
	}
	text := r.Page(false).Text()
	for _, want := range []string{filepath.Join(project, ".claude", "skills", "shared", "SKILL.md"), "1 with no file on this machine"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestYoungLogsCondemnNoSkill(t *testing.T) {
	putSkills(t, filepath.Join(newHome(t), ".claude", "skills"), "idle")
	for name, logs := range map[string][]*testLog{"few days": offering("- idle", 12, 1), "few sessions": offering("- idle", 3, 30)} {
		if r := report(t, Query{}, logs...); removable(r) != nil || strings.Contains(r.Page(true).Text(), "Remove") {
			t.Errorf("%s: got %q", name, removable(r))
		}
	}
}

func TestTheHostRemembersAUseWhoseLogIsGone(t *testing.T) {
	home := newHome(t, offering("- rare\n- idle", 6, 4)...)
	putSkills(t, filepath.Join(home, ".claude", "skills"), "rare", "idle")
	state := fmt.Sprintf(`{"skillUsage":{"rare":{"usageCount":2,"lastUsedAt":%d}}}`, start.AddDate(0, 0, -10).UnixMilli())
	must(t, os.WriteFile(filepath.Join(home, ".claude.json"), []byte(state), 0o600))
	r, err := Read(t.Context(), Source{}, Query{}, false)
	must(t, err)
	checkSkills(t, r, "idle never 0 6", "rare unused 0 6")
	if !slices.Equal(removable(r), []string{"idle"}) {
		t.Errorf("got %q", removable(r))
	}
}

// newHome makes a user who has some logs of Claude Code, and nothing else.
func newHome(t *testing.T, logs ...*testLog) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	for _, l := range logs {
		l.write(t, filepath.Join(home, ".claude", "projects", "shop"))
	}
	return home
}

// installIn puts our plugin into Claude Code, and returns its folder.
func installIn(t *testing.T, home string) string {
	t.Helper()
	plugin := filepath.Join(home, ".claude", "skills", "tokenstamp")
	must(t, os.MkdirAll(filepath.Join(plugin, "hooks"), 0o755))
	must(t, os.WriteFile(filepath.Join(plugin, "hooks", "register.js"), nil, 0o644))
	return plugin
}

func TestTheLargestSavingComesFirstUntilItIsTaken(t *testing.T) {
	home := newHome(t, append(offering("- idle: Waits.", 6, 4), work("long", 55, false))...)
	putSkills(t, filepath.Join(home, ".claude", "skills"), "idle")
	commands := func() (r *Report, commands []string) {
		r, err := Read(t.Context(), Source{}, Query{}, false)
		must(t, err)
		for _, advice := range r.Advice {
			commands = append(commands, advice.Command)
		}
		return r, commands
	}
	r, got := commands()
	if !slices.Equal(got, []string{"tokenstamp install claude", "tokenstamp usage --all"}) || r.Saving != nil {
		t.Errorf("got %q and %+v", got, r.Saving)
	}
	if want := "Compacting would have saved up to " + percentOf(r.Advice[0].Share); !strings.HasPrefix(r.Page(false).Text(), want) {
		t.Errorf("the report does not open with %q:\n%s", want, r.Page(false).Text())
	}

	plugin := installIn(t, home)
	if r, got = commands(); !slices.Equal(got, []string{"tokenstamp usage --all"}) || !strings.Contains(r.Headline, "is installed") {
		t.Errorf("once installed: got %q and %q", got, r.Headline)
	}

	must(t, os.Chtimes(plugin, time.Time{}, start.Add(-time.Hour)))
	if _, got = commands(); got[0] != "tokenstamp doctor" {
		t.Errorf("installed before a long session that it never compacted: got %q", got)
	}
}
