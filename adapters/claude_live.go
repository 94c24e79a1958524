package adapters

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/adapters/internal/rawjson"
)

const claudeBoundary = "compact_boundary"

// A claudeTree finds the live context in a log that is only ever appended to.
//
// The path from the newest message to the root is not that context: it misses parallel
// results, and real logs name parents that were never written. So records are read in
// the order of the file, and the path only tells which prompts and compactions were rewound.
type claudeTree struct {
	records []claudeRecord
	parents []int // for each record an earlier index, or -1
	// kept has the records that a compaction kept without writing them again, by the index of its boundary.
	kept map[int][]int
}

func claudeLive(records []claudeRecord) []claudeRecord {
	tree := newClaudeTree(records)
	onPath, start := tree.path()
	var live []claudeRecord
	rewound := make([]bool, len(records))
	for i := start; i < len(records); i++ {
		if !onPath[i] {
			parent := tree.parents[i]
			rewound[i] = records[i].isPrompt() || records[i].kind == claudeBoundary || parent >= 0 && rewound[parent]
		}
		if !rewound[i] {
			live = append(live, records[i])
		}
	}
	if len(tree.kept[start]) == 0 {
		return live
	}
	anchor := rawjson.First(gjson.Parse(records[start].body), "preservedMessages.anchorUuid", "preservedSegment.anchorUuid")
	at := slices.IndexFunc(live, func(r claudeRecord) bool { return r.uuid == anchor.Str })
	var kept []claudeRecord
	for _, i := range tree.kept[start] {
		kept = append(kept, records[i])
	}
	return slices.Insert(live, at+1, kept...)
}

func newClaudeTree(records []claudeRecord) *claudeTree {
	tree := &claudeTree{records: records, parents: make([]int, len(records)), kept: map[int][]int{}}
	byUUID := make(map[string]int, len(records))
	linked := false // whether the log names parents at all
	for i, record := range records {
		parent, known := byUUID[record.parentUUID]
		linked = linked || known
		switch {
		case record.kind == claudeBoundary:
			tree.kept[i] = claudeKept(gjson.Parse(record.body), byUUID)
			parent = i - 1
		case record.isRoot && linked && record.isPrompt():
			parent = -1
		case !known, parent < i-1 && !record.canBranch():
			parent = i - 1
		}
		tree.parents[i] = parent
		if record.uuid != "" {
			byUUID[record.uuid] = i
		}
	}
	return tree
}

// path marks the ancestors of the newest message, back to a compaction, whose index it returns, or else 0.
func (t *claudeTree) path() (onPath []bool, start int) {
	onPath = make([]bool, len(t.records))
	tip := len(t.records) - 1
	for tip >= 0 && !t.records[tip].isMessage() && t.records[tip].kind != claudeBoundary {
		tip--
	}
	for i := tip; i >= 0; i = t.parents[i] {
		onPath[i] = true
		if t.records[i].kind == claudeBoundary {
			return onPath, i
		}
	}
	return onPath, 0
}

// claudeKept returns the indexes of the records that a boundary lists, or gives as a range.
func claudeKept(metadata gjson.Result, byUUID map[string]int) []int {
	var kept []int
	for _, uuid := range rawjson.Elements(metadata.Get("preservedMessages.uuids")) {
		if i, ok := byUUID[uuid.Str]; ok {
			kept = append(kept, i)
		}
	}
	head, hasHead := byUUID[metadata.Get("preservedSegment.headUuid").Str]
	tail, hasTail := byUUID[metadata.Get("preservedSegment.tailUuid").Str]
	if kept == nil && hasHead && hasTail {
		for i := head; i <= tail; i++ {
			kept = append(kept, i)
		}
	}
	return kept
}

// isPrompt reports whether the record starts a turn, which is where a rewind can lead.
func (r claudeRecord) isPrompt() bool { return r.kind == "user" && !r.meta && !r.isResult() }

func (r claudeRecord) isResult() bool {
	return r.kind == "user" && blocks.Has(gjson.Get(r.body, "content"), "tool_result")
}

// canBranch is false for the records that name their call as parent, wherever that stands.
func (r claudeRecord) canBranch() bool { return r.kind != "progress" && !r.isResult() }
