// Package store keeps on disk what a compaction cuts, and gets it back: by id, by a search, and
// through the tool that a model calls.
//
// The originals of one Put go into one file, a pack, so that hundreds of them cost a single flush.
// The packs are the truth. An index says where each text is, and whatever it lacks is found in
// the packs again. Writers take turns under a lock. Readers take none, and work without the right
// to write, as in an agent's read-only sandbox.
//
// The files, all in the folder "recall" of a data folder:
//
//	NNNNNNNN.pack  the origin of some texts, then the texts; see storedText. Its date is their last use
//	index          an entry for each stored text
//	origins        each pack's origin again, so that a search need not open those of other projects
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

// Get wraps one of these when it has no text to give.
var (
	ErrUnknown = errors.New("unknown id")
	ErrExpired = errors.New("expired id")
)

// A Store is a compaction.Archive in a data folder. Any number of goroutines and processes may share one.
type Store struct {
	limits Limits
	origin Origin
	folder *folder
}

var _ compaction.Archive = (*Store)(nil)

// New returns the store in a data folder. It does not touch the disk.
func New(dir string, limits Limits) *Store {
	return &Store{limits: limits, folder: newFolder(dir)}
}

// For returns the same store as one conversation uses it. Put files texts under
// the origin, and the query of CallTool finds no others.
func (s *Store) For(origin Origin) *Store {
	tagged := *s
	tagged.origin = origin
	tagged.origin.Project = datadir.Project(origin.Project)
	return &tagged
}

// Get returns the text with an id, having checked that it is the text that was stored. That counts
// as a use of the text. An id works whatever the origin, since only a reader of its mark has it.
func (s *Store) Get(id string) (string, error) {
	id = bareID(id)
	number, ok := parseID(id)
	if !ok {
		return "", fmt.Errorf("%w %q: an id is the %d digits after \"tokenstamp recall\" in a mark", ErrUnknown, id, idDigits)
	}
	index, err := s.folder.index()
	for err == nil {
		text, missing := s.folder.find(index.entries, number)
		if missing == nil {
			return text, nil
		}
		// The index may be damaged, or a Put may just have moved the text to a newer pack.
		tried := index
		if index, err = s.folder.completeIndex(); index == tried {
			return "", missing
		}
	}
	return "", err
}

// bareID drops what is easily copied along with the id of a mark.
func bareID(id string) string {
	if _, after, ok := strings.Cut(id, compaction.RecallCommand); ok {
		id = after
	}
	return strings.TrimSuffix(strings.TrimSpace(id), "]")
}

// find returns the newest copy of a text that is intact. It looks from the end, where the ids of a live session are.
func (f *folder) find(entries entryList, id uint64) (string, error) {
	var damage error
	isKnown := false
	for _, e := range slices.Backward(entries) {
		if e.ID != id {
			continue
		}
		stored, err := f.read(e)
		if err == nil {
			f.noteUse(e.Pack)
			return stored.Text, nil
		}
		isKnown = true
		if !errors.Is(err, fs.ErrNotExist) {
			damage = err
		}
	}
	switch {
	case damage != nil:
		return "", damage
	case isKnown:
		return "", fmt.Errorf("%w %s: its text was removed to keep %s within its limits of age and size", ErrExpired, formatID(id), f.dataDir)
	}
	return "", fmt.Errorf("%w %s: nothing is stored under it in %s", ErrUnknown, formatID(id), f.dataDir)
}
