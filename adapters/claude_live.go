package adapters

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// claudeLive returns the records that the model still sees of a log that is only ever appended to.
func claudeLive(records []*claudeRecord) []*claudeRecord {
	for i, record := range slices.Backward(records) {
		if record.kind != claudeBoundary {
			continue
		}
		live := withoutRewound(records[i:])
		kept, anchor := keptBy(gjson.Parse(record.body), records[:i])
		return slices.Insert(live, indexOfRecord(live, anchor)+1, kept...)
	}
	return withoutRewound(records)
}

// keptBy returns the earlier records that a compaction kept without writing them again,
// and the uuid of the record that they follow. Its metadata lists them, or gives a range.
func keptBy(metadata gjson.Result, earlier []*claudeRecord) (kept []*claudeRecord, anchor string) {
	if list := metadata.Get("preservedMessages"); list.Exists() {
		wanted := map[string]bool{}
		for _, uuid := range rawjson.Elements(list.Get("uuids")) {
			wanted[uuid.Str] = true
		}
		for _, record := range earlier {
			// Words that only the queue holds have no uuid to be listed by.
			if wanted[record.uuid] || record.kind == claudeQueued && len(kept) > 0 {
				kept = append(kept, record)
				delete(wanted, record.uuid)
			}
		}
		return kept, list.Get("anchorUuid").Str
	}
	segment := metadata.Get("preservedSegment")
	head, tail := indexOfRecord(earlier, segment.Get("headUuid").Str), indexOfRecord(earlier, segment.Get("tailUuid").Str)
	if head < 0 || tail < head {
		return nil, ""
	}
	return earlier[head : tail+1], segment.Get("anchorUuid").Str
}

func indexOfRecord(records []*claudeRecord, uuid string) int {
	return slices.IndexFunc(records, func(record *claudeRecord) bool { return uuid != "" && record.uuid == uuid })
}

// withoutRewound leaves out the branches that a rewind or a retry abandoned.
//
// The path from the newest message to the root is not the history, because it misses parallel results.
// So the order of the file holds, and the path only tells which prompts and responses were abandoned.
func withoutRewound(records []*claudeRecord) []*claudeRecord {
	parents := claudeParents(records)
	tip := len(records) - 1
	for tip >= 0 && !records[tip].isMessage() {
		tip--
	}
	onPath := make([]bool, len(records))
	responses := map[string]bool{}
	for i := tip; i >= 0; i = parents[i] {
		onPath[i] = true
		if records[i].kind == "assistant" {
			responses[records[i].responseID()] = true
		}
	}

	var live []*claudeRecord
	rewound := make([]bool, len(records))
	for i, record := range records {
		switch {
		case onPath[i]:
		case record.isPrompt(), record.kind == "assistant" && !responses[record.responseID()]:
			rewound[i] = true
		case parents[i] >= 0:
			rewound[i] = rewound[parents[i]]
		}
		if !rewound[i] {
			live = append(live, record)
		}
	}
	return live
}

// claudeParents returns for each record an earlier index, or -1. Where the log
// names a parent that it never wrote, as real ones do, that is the record before.
func claudeParents(records []*claudeRecord) []int {
	parents := make([]int, len(records))
	byUUID := make(map[string]int, len(records))
	linked := false // whether the log names parents at all
	for i, record := range records {
		parents[i] = i - 1
		if parent, ok := byUUID[record.parentUUID]; ok {
			linked = true
			if parent < i-1 && record.canBranch() {
				parents[i] = parent
			}
		} else if record.isRoot && linked && record.isPrompt() {
			parents[i] = -1
		}
		if record.uuid != "" {
			byUUID[record.uuid] = i
		}
	}
	return parents
}

// responseID is shared by the records that hold the blocks of one response.
func (r *claudeRecord) responseID() string { return gjson.Get(r.body, "id").Str }

// isPrompt reports whether the record starts a turn, which is where a rewind can lead.
func (r *claudeRecord) isPrompt() bool { return r.kind == "user" && !r.meta && !r.isResult() }

func (r *claudeRecord) isResult() bool {
	return r.kind == "user" && blocks.Has(gjson.Get(r.body, "content"), "tool_result")
}

// canBranch is false for the records that name their call as parent, wherever that stands.
func (r *claudeRecord) canBranch() bool { return r.kind != claudeProgress && !r.isResult() }
