package codex

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	stateVersion = 1
	// claimLife is ample for Codex to log a restored context. If it has
	// not by then, it was stopped first, and a resumed thread gets another.
	claimLife = time.Minute
)

// A state is what one run leaves for the next run on the same thread. It is
// short-lived, since it holds unmasked text and the rollout can always give it again.
type state struct {
	Version int    `json:"version"`
	Work    string `json:"work"` // the digest of the work that the rest is about

	// PreCompact leaves the compaction's trigger and its number in the thread. With them
	// goes either a choice and its report, or the settings under which it fell back.
	Trigger       string         `json:"trigger,omitempty"`
	Round         int            `json:"round,omitempty"`
	Choice        *window.Choice `json:"choice,omitempty"`
	Report        *report        `json:"report,omitempty"`
	DeclinedUnder string         `json:"declinedUnder,omitempty"`

	// SessionStart leaves its claim to have restored the thread's nth compaction. The
	// rollout shows that soon, but not to a second copy of the hook that runs beside it.
	ClaimedRound int       `json:"claimedRound,omitempty"`
	ClaimedAt    time.Time `json:"claimedAt,omitzero"`
}

// A report is what the record of a run says about a choice.
type report struct {
	Stats     compaction.Stats      `json:"stats"`
	Decisions []compaction.Decision `json:"decisions"`
	Notes     []string              `json:"notes,omitempty"`
}

func (s state) isClaimed(round int) bool {
	return s.ClaimedRound == round && time.Since(s.ClaimedAt) < claimLife
}

// decidingSettings names those that decide whether a run falls back. Under others it is worth a new try.
func (t thread) decidingSettings() string {
	s := t.Settings
	return fmt.Sprintf("scorer %s, budget %d, minimum %v", s.Scorer, s.Budget, s.MinReduction)
}

func stateFolder() string { return datadir.StateFolder(name) }

// statePath also depends on the rollout, since sub-agents and reverted threads share a session's id.
func (t thread) statePath() string {
	file := fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(t.Origin.Session+"\x00"+t.path)))
	return filepath.Join(t.Settings.DataDir, stateFolder(), file)
}

// load returns the saved state if it is about some work, and otherwise an empty one.
func (t thread) load(w *work) state {
	if saved := t.loadAny(); saved.Work == w.digest {
		return saved
	}
	return state{}
}

// loadAny returns the thread's saved state. One that is missing, old or damaged is empty.
func (t thread) loadAny() state {
	info, err := os.Stat(t.statePath())
	if err != nil || time.Since(info.ModTime()) > datadir.StateLifetime {
		return state{}
	}
	data, err := os.ReadFile(t.statePath())
	var saved state
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Version != stateVersion {
		return state{}
	}
	isEmpty := func(m *compaction.Message) bool {
		return m == nil || len(m.Parts) == 0 || slices.Contains(m.Parts, nil)
	}
	if saved.Choice != nil && slices.ContainsFunc(saved.Choice.Messages, isEmpty) {
		return state{}
	}
	return saved
}

func (t thread) save(s state) error {
	unlock, err := datadir.Lock(t.Settings.DataDir, stateFolder())
	if err != nil {
		return err
	}
	defer unlock()
	return t.write(s)
}

// claim reports whether this run is the first to restore a round. The choice has then served, and goes.
func (t thread) claim(w *work, round int) (bool, error) {
	unlock, err := datadir.Lock(t.Settings.DataDir, stateFolder())
	if err != nil {
		return false, err
	}
	defer unlock()
	if t.load(w).isClaimed(round) {
		return false, nil
	}
	return true, t.write(state{Work: w.digest, ClaimedRound: round, ClaimedAt: time.Now()})
}

// write needs the folder's lock.
func (t thread) write(s state) error {
	s.Version = stateVersion
	data, err := rawjson.Marshal(s)
	if err != nil {
		return err
	}
	return files.Replace(t.statePath(), data, datadir.FileMode)
}
