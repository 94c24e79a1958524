//go:build e2e

package startup

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

func link(t *testing.T, u *harness.User, path, target string) {
	path = filepath.Join(u.Project, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

// linkCatalogue offers skills/ to every host.
func linkCatalogue(t *testing.T, u *harness.User) {
	link(t, u, ".claude/skills", "../skills")
	link(t, u, ".agents/skills", "../skills")
}

func skillFile(fields ...string) string {
	return "---\n" + strings.Join(fields, "\n") + "\n---\n# How to do it\n\nStep by step.\n"
}

// prose returns an instruction file with a mark and so many lines.
func prose(mark string, lines int) string {
	var text strings.Builder
	text.WriteString("FILE-" + mark + "\n\n")
	for i := range lines {
		fmt.Fprintf(&text, "Rule %d: check the parcel's label before you load van %d.\n", i, i%7)
	}
	return text.String()
}

func writeLargeCatalogue(t *testing.T, u *harness.User) {
	phrases := []string{"Plans the routes of a depot. ", "配送ルートを計画します。", "Prüft die Lieferscheine <genau>. ", "Ships it 🚚 today. "}
	for i := range 120 {
		name := fmt.Sprintf("%s%d", []string{"route-", "route_", "Route", "van"}[i%4], i)
		description := strings.Repeat(phrases[i%7%4], 1+i*13%40) + "The end."
		u.Write("skills/"+name+"/SKILL.md", skillFile("name: "+name, "description: "+description))
	}
	linkCatalogue(t, u)
	u.Write(filepath.Join(u.Home, ".claude.json"), `{"skillUsage": {"van99": {"usageCount": 3, "lastUsedAt": 4000000000000}}}`)
	u.Write("AGENTS.md", prose("long", 800)) // past what Codex reads
}

// writeAwkwardProject has a case of each rule. The session starts in app/.
func writeAwkwardProject(t *testing.T, u *harness.User) {
	home := func(path string) string { return filepath.Join(u.Home, path) }
	for path, text := range map[string]string{
		home(".claude/CLAUDE.md"):          prose("user", 9) + "\n@~/notes.md\n",
		home("notes.md"):                   prose("notes", 9),
		home(".claude/rules/mine.md"):      prose("user-rule", 9),
		memoryFile(u):                      prose("memory", 230),
		home(".codex/AGENTS.md"):           prose("codex-user", 9),
		home(".config/opencode/AGENTS.md"): prose("opencode-user", 9),

		"CLAUDE.md":                       "---\nowner: depot\n---\n<!-- " + strings.Repeat("Not for the model. ", 40) + "-->\n\n" + prose("root", 9) + "\n@docs/outside.md\n",
		"docs/outside.md":                 prose("outside", 9),
		"AGENTS.md":                       strings.ReplaceAll(prose("agents", 20), "\n", "\r\n"),
		".claude/rules/always.md":         prose("rule", 9),
		".claude/rules/go/later.md":       "---\npaths:\n  - '**/*.go'\n---\n" + prose("later", 9),
		".claude/settings.local.json":     `{"skillOverrides": {"personal": "off"}}`,
		"app/.claude/settings.local.json": `{"skillOverrides": {"plain": "off"}, "claudeMdExcludes": "not a list"}`,
		"app/.claude/rules/scoped.md":     "---\npaths: '*.go'\n---\n" + prose("scoped", 3) + "\n@../../docs/unscoped.md\n",
		"app/docs/unscoped.md":            prose("unscoped", 3),
		"app/docs/other.mdc":              prose("other-type", 3),
		"docs/style.md":                   prose("configured-above", 3),
		"app/CLAUDE.md":                   prose("app", 9) + "\nSee @docs/1.md. Not `@docs/code.md`, nor @docs/missing.md or @docs/other.mdc\n\nAsk @OWNERS, too.\n",
		"app/OWNERS":                      prose("owners", 3),
		"app/CLAUDE.local.md":             "\ufeff" + prose("local", 9),
		"app/AGENTS.md":                   prose("app-agents", 9),
		"app/AGENTS.override.md":          prose("override", 9),
		"app/deeper/AGENTS.md":            prose("deeper", 9),
		"app/docs/code.md":                prose("code", 9),
		"app/docs/1.md":                   prose("hop1", 3) + "\n@2.md @../CLAUDE.md\n",
		"app/docs/2.md":                   prose("hop2", 3) + "\n(See @3.md), too.\n",
		"app/docs/3.md":                   prose("hop3", 3) + "\n@4.md\n",
		"app/docs/4.md":                   prose("hop4", 3) + "\n@5.md\n",
		"app/docs/5.md":                   prose("hop5", 3),
		"app/docs/style.md":               prose("configured", 9),
		"app/opencode.json": `{"instructions": ["docs/sty*.md"], "permissions": [{"action": "skill", "resource": "denie*", "effect": "deny"}],
			"agents": {"aide": {"mode": "subagent", "description": "AGENT-configured helps."}}}`,
		"app/.claude/settings.json": `{"skillOverrides": {"quiet": "name-only", "denied": "off"}, "permissions": {"deny": ["Agent(hidden)"]}}`,

		"skills/plain/SKILL.md":          skillFile("name: plain", "description: Tracks <parcels>.", "when_to_use: When one is late."),
		"skills/renamed/SKILL.md":        skillFile("name: other", "description: |", "  Two lines", "  of   text."),
		"skills/long/SKILL.md":           skillFile("name: long", "description: "+strings.Repeat("Weighs a parcel. ", 100)+"The end."),
		"skills/colon/SKILL.md":          skillFile("name: colon", "description: Use when: a van is full."),
		"skills/hint/SKILL.md":           skillFile("name: hint", "description: Takes two arguments.", "argument-hint: [from] [to]"),
		"skills/broken/SKILL.md":         skillFile("name: broken", `description: "Never closed`),
		"skills/meta/SKILL.md":           skillFile("name: meta", "description: Has text for metadata.", `metadata: '{"a": 1}'`),
		"skills/dashes/SKILL.md":         skillFile("name: dashes", "description: Splits a file at --- lines."),
		"skills/bom/SKILL.md":            "\ufeff" + strings.ReplaceAll(skillFile("name: bom", "description: Saved on Windows."), "\n", "\r\n"),
		"skills/bare/SKILL.md":           "# No frontmatter\n",
		"skills/manual/SKILL.md":         skillFile("name: manual", "description: Deploys.", "disable-model-invocation: true"),
		"skills/yes/SKILL.md":            skillFile("name: says-yes", "description: Deploys too.", "disable-model-invocation: yes"),
		"skills/personal/SKILL.md":       skillFile("name: personal", "description: Hidden by one user."),
		"skills/repeat/SKILL.md":         skillFile("name: repeat", "description: Has a key twice.", "license: MIT", "license: MIT"),
		"skills/latin/SKILL.md":          skillFile("name: latin", "description: Not UTF-8.") + "caf\xe9\n",
		"skills/node_modules/x/SKILL.md": skillFile("name: x", "description: Of a package."),
		"docs/linked.md":                 skillFile("name: linked", "description: Its file is a link."),
		"skills/by-path/SKILL.md":        skillFile("name: by-path", "description: For Go files.", "paths: '*.go'"),
		"skills/quiet/SKILL.md":          skillFile("name: quiet", "description: Kept short by a setting."),
		"skills/denied/SKILL.md":         skillFile("name: denied", "description: Hidden by a setting."),
		"skills/twice/SKILL.md":          skillFile("name: twice", "description: The project's."),
		"skills/group/deep/SKILL.md":     skillFile("name: deep", "description: Two levels down."),
		"skills/plain/inner/SKILL.md":    skillFile("name: inner", "description: Inside another skill."),
		"skills/explicit/SKILL.md":       skillFile("name: explicit", "description: Only when named."),

		"skills/explicit/agents/openai.yaml":    "policy:\n  allow_implicit_invocation: false\n",
		home(".claude/skills/twice/SKILL.md"):   skillFile("name: twice", "description: The user's own."),
		home(".agents/skills/mine/SKILL.md"):    skillFile("name: mine", "description: In the home folder."),
		"app/.pi/skills/flat.md":                skillFile("description: One file, named by its folder."),
		"app/.pi/settings.json":                 `{"skills": ["../more", "!denie*", "!quiet", "+skills/quiet"]}`,
		"app/more/extra/SKILL.md":               skillFile("name: extra", `description: Is "named" by a setting.`),
		"skills/group/single.md":                skillFile("name: single", "description: One file in a folder."),
		home(".pi/agent/skills/twice/SKILL.md"): skillFile("name: twice", "description: Loses to the project's."),
		home(".pi/agent/AGENTS.md"):             prose("pi-user", 9),
		"app/.opencode/skills/flat.md":          skillFile("name: flat", "description: One file."),

		".claude/commands/ship/fast.md":  skillFile("description: Ships at once."),
		".claude/commands/load/SKILL.md": skillFile("description: Loads a van."),
		".claude/commands/load/notes.md": "Hidden by the skill.\n",
		".claude/commands/audit.md":      "Audit the depot.\n",
		".claude/agents/a.md":            skillFile("name: reviewer", "description: AGENT-claude reviews.", "tools: Read, Grep"),
		".claude/agents/b.md":            skillFile("name: hidden", "description: AGENT-hidden is denied."),
		".opencode/agents/checker.md":    skillFile("description: AGENT-opencode checks.", "mode: subagent"),
		".opencode/agents/lead.md":       skillFile("description: AGENT-primary leads.", "mode: primary"),
		".opencode/agents/off.md":        skillFile("description: AGENT-off is disabled.", "mode: subagent", "disable: true"),
		home(".codex/agents/b.toml"):     "name = 'idle'\ndescription = 'AGENT-idle has no instructions.'\n",
		home(".codex/agents/a.toml"):     "name = 'scout'\ndescription = 'AGENT-codex scouts.'\ndeveloper_instructions = 'Look around.'\n",
	} {
		u.Write(path, text)
	}
	linkCatalogue(t, u)
	link(t, u, "skills/alias", "renamed")
	link(t, u, "skills/dangling", "nowhere")
	link(t, u, "skills/linked/SKILL.md", "../../docs/linked.md")
}

// enterWorktree starts the session in a git worktree that lies inside its main checkout, where Claude Code makes them.
func enterWorktree(u *harness.User) {
	u.Write("CLAUDE.md", "<!-- Nothing here takes the place of AGENTS.md. -->\n")
	u.Write("AGENTS.md", prose("shared", 9))
	u.Write(".agents/skills/shared/SKILL.md", skillFile("name: shared", "description: Is checked in."))
	u.Write(".codex/config.toml", described)
	u.Run("git", "add", ".")
	u.Run("git", "-c", "user.name=Depot", "-c", "user.email=depot@example.com", "commit", "--quiet", "--message", "Start")
	u.Run("git", "worktree", "add", "--quiet", ".claude/worktrees/task")

	u.Write(".claude/skills/borrowed/SKILL.md", skillFile("name: borrowed", "description: Is not checked in."))
	u.Write(memoryFile(u), prose("memory", 9))
	u.Write(filepath.Join(u.Home, ".codex/config.toml"), fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", u.Project))
	u.Project = filepath.Join(u.Project, ".claude/worktrees/task")
}

func memoryFile(u *harness.User) string {
	slug := regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(u.Project, "-")
	return filepath.Join(u.Home, ".claude/projects", slug, "memory/MEMORY.md")
}

// installPlugin uses the host's own commands. OpenCode has no plugins of this kind.
func installPlugin(t *testing.T, u *harness.User, host string) {
	market := t.TempDir()
	for path, text := range map[string]string{
		".claude-plugin/marketplace.json": `{"name": "depot", "owner": {"name": "depot"}, "plugins": [
			{"name": "fleet", "source": "./fleet"}, {"name": "yard", "source": "./", "strict": false, "skills": ["./skills/park"]}]}`,
		"skills/park/SKILL.md":  skillFile("name: parking", "description: Parks a van."),
		"skills/sweep/SKILL.md": skillFile("name: sweep", "description: Belongs to no plugin."),

		"fleet/.claude-plugin/plugin.json": `{"name": "fleet", "version": "1.0.0"}`,
		"fleet/skills/fuel/SKILL.md":       skillFile("name: refuel", "description: Fills a van."),
		"fleet/skills/blank/SKILL.md":      "No frontmatter.\n",
		"fleet/commands/wash.md":           skillFile("name: clean", "description: Washes a van."),
		"fleet/agents/road/driver.md":      skillFile("name: driver", "description: AGENT-plugin drives."),
		"fleet/CLAUDE.md":                  prose("plugin", 3),
	} {
		u.Write(filepath.Join(market, path), text)
	}
	switch host {
	case "claude":
		u.Run(claudeCLI(), "plugin", "marketplace", "add", market)
		u.Run(claudeCLI(), "plugin", "install", "fleet@depot")
		u.Run(claudeCLI(), "plugin", "install", "yard@depot")
	case "codex":
		u.Run(codexCLI(), "plugin", "marketplace", "add", market)
		u.Run(codexCLI(), "plugin", "add", "fleet@depot")
		u.Run(codexCLI(), "plugin", "add", "yard@depot")
	}
}
