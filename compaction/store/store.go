// Package store keeps on disk what a compaction cuts, for "tokenstamp recall".
//
// The originals of one Put go into one file, a pack, so that hundreds of them cost a single
// flush. An index says where each is, and is rebuilt from the packs if it is lost. Writers take
// turns. Readers take no lock and write nothing, so recall works from an agent's read-only sandbox.
package store

import (
	"iter"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
)

// Get wraps one of these when it has no text to give.
var (
	ErrUnknown = packs.ErrUnknown
	ErrExpired = packs.ErrExpired
)

// Limits bound a store. Each Put removes the oldest originals that are past
// either limit, but never its own. Zero means no limit.
type Limits struct {
	MaxBytes int64
	MaxAge   time.Duration // since an original was last stored
}

// DefaultLimits returns 512 MiB and 90 days.
func DefaultLimits() Limits {
	return Limits{MaxBytes: 512 << 20, MaxAge: 90 * 24 * time.Hour}
}

// An Origin says where originals come from, so that a search can keep to one project or session.
type Origin struct {
	// Project is the folder that the agent works in. Every folder of a git checkout stands for the checkout.
	Project string
	Session string
	// Shared lets the sessions of a project search one another, as those of one person in a coding agent may.
	// Without it, the tool's query keeps to the one session.
	Shared bool
}

// A Store is a compaction.Archive in a data folder. Any number of goroutines and processes may share one.
type Store struct {
	limits Limits
	origin packs.Origin
	folder *packs.Folder
}

var _ compaction.Archive = (*Store)(nil)

// New returns the store in a data folder. It does not touch the disk.
func New(dir string, limits Limits) *Store {
	return &Store{limits: limits, folder: packs.In(dir)}
}

// For returns the same store, with a Put that records an origin.
// The recall tool's search finds only what was stored with the project that it runs in.
func (s *Store) For(origin Origin) *Store {
	tagged := *s
	tagged.origin = packs.Origin{Project: datadir.Project(origin.Project), Session: origin.Session}
	return &tagged
}

// Get returns the text with an id, having checked that it is the text that was stored.
func (s *Store) Get(id string) (string, error) { return s.folder.Get(id) }

// All yields each stored original once, the newest first. One that
// cannot be read is yielded as an error, and the others still follow.
func (s *Store) All() iter.Seq2[compaction.Original, error] { return s.folder.All() }
