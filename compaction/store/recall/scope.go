package recall

import (
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
)

// Scope returns a Search.Within for the texts of a working folder's project, and of a session. Either may be empty, for any.
func Scope(folder, session string) func(packs.Origin) bool {
	project := datadir.Project(folder)
	return func(o packs.Origin) bool {
		return (project == "" || o.Project == project) && (session == "" || o.Session == session)
	}
}
