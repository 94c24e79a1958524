package store_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// As Options.Archive, a store is given its originals by the compaction.
func Example() {
	dir, err := os.MkdirTemp("", "data")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	archive := store.New(dir, store.DefaultLimits())
	id := compaction.RecallID("all 12 tests pass")
	if err := archive.Put([]compaction.Original{{ID: id, Text: "all 12 tests pass", Label: "make test"}}); err != nil {
		log.Print(err)
	}
	fmt.Println(archive.Get(id))

	_, err = archive.Get("123456789012345")
	fmt.Println(errors.Is(err, store.ErrUnknown))
	// Output:
	// all 12 tests pass <nil>
	// true
}
