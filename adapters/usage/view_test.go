package usage

import (
	"slices"
	"strings"
	"testing"
)

// namesIn returns the first cell of each row.
func namesIn(s section) (names []string) {
	for _, row := range s.rows {
		names = append(names, row[0])
	}
	return names
}

func TestWhatToRemoveIsWhatTheUserCanRemove(t *testing.T) {
	const kept = "- claude-api: Comes with the host.\n- docs:pdf: Reads.\n- docs:word: Writes.\n- git:ship\n- git:undo\n- idle: Waits a while."
	older := newLog("older").lists(kept + "\n- removed").user("go").invokes("git:ship")
	newer := newLog("newer")
	newer.now = older.now
	newer.lists(kept).user("go").says(1000)
	// Neither a session with no list nor one in another project shows that a skill is gone.
	unlisted, elsewhere := newLog("unlisted"), newLog("elsewhere")
	unlisted.now, elsewhere.now, elsewhere.project = newer.now, newer.now, "/srv/blog"

	r := report(t, Query{}, older, newer, unlisted.user("go").says(1000), elsewhere.lists("- idle: Waits a while.").user("go").says(1000))
	s := r.idleSkills(false)
	if want := []string{"docs:* (2 skills)", "idle", "git:undo", "1 built into the host", "1 no longer offered"}; !slices.Equal(namesIn(s), want) {
		t.Errorf("got %q, want %q", namesIn(s), want)
	}
	if !strings.Contains(s.notes[0], "your 4 unused skills") {
		t.Errorf("got %q", s.notes)
	}
	if all := namesIn(r.idleSkills(true)); len(all) != 6 {
		t.Errorf("all rows are %q", all)
	}
}
