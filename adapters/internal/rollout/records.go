package rollout

// A Record is a line of a rollout, and what became of it.
type Record struct {
	Raw  string
	Type string // for an event, that of its payload

	Inherited  bool // it is in an earlier file of the thread
	RolledBack bool
	Live       bool
	IsSummary  bool   // it is the model's answer to a request for a summary
	Kept       []Item // what a compaction left
}

// Records returns every record of the thread, in order.
func (l *Log) Records() []Record {
	for i, record := range l.records {
		l.records[i].RolledBack = record.Type == ItemRecord || record.Type == CompactedRecord
	}
	liveFrom := lastCompaction(l.entries)
	for i, e := range l.entries {
		record := &l.records[e.at]
		record.RolledBack, record.Live = false, i >= liveFrom
		if e.isCompacted {
			record.Kept = keptBy(e, l.entries[:i])
		} else {
			record.IsSummary = l.isSummary(i)
		}
	}
	return l.records
}
