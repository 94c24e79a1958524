package host

import (
	"slices"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// Requests returns the requests of a log's own context, with their messages, for window.Simulate.
func Requests(log *adapters.Transcript) []window.Request {
	var requests []window.Request
	var next window.Request
	for _, event := range log.Events {
		if u := event.Usage; u != nil && !u.Aside && u.Sent() > 0 {
			next.ID, next.Time, next.Model = u.ID, event.Time, event.Model
			next.Input = InputOf(u.Billed)
			requests, next = append(requests, next), window.Request{}
		}
		if event.Compaction != nil && len(requests) > 0 {
			next.AfterCompaction, next.Asked = true, event.Compaction.Manual
		}
		// What follows a compaction is its summary and what it kept, which the simulation still has.
		if event.Message == nil || event.Abandoned || next.AfterCompaction || event.Summary && len(requests) > 0 {
			continue
		}
		m := visible(event.Message)
		switch {
		case len(m.Parts) == 0 || m.Role == compaction.RoleSystem || m.Role == compaction.RoleDeveloper:
		case m.Role == compaction.RoleAssistant && len(requests) > 0:
			last := &requests[len(requests)-1]
			last.Reply = append(last.Reply, m)
		default:
			next.Added = append(next.Added, m)
			next.AtPrompt = next.AtPrompt || m.Role == compaction.RoleUser && slices.ContainsFunc(m.Parts, isTyped)
		}
	}
	return requests
}

// InputOf divides the input of a bill by its prices.
func InputOf(b adapters.Billed) window.Input {
	return window.Input{
		Plain: window.Billed(b.Input), Read: window.Billed(b.CacheRead),
		Written: window.Billed(b.CacheWrite - b.CacheWriteHour), HourWritten: window.Billed(b.CacheWriteHour),
	}
}

// visible leaves out thinking and images, whose share of the bill goes with a compaction.
func visible(m *compaction.Message) *compaction.Message {
	isOpaque := func(part *compaction.Part) bool { return part.Type == compaction.TypeOpaque }
	return &compaction.Message{Role: m.Role, Parts: slices.DeleteFunc(slices.Clone(m.Parts), isOpaque)}
}

func isTyped(part *compaction.Part) bool { return part.Type == compaction.TypeText && !part.FromHost }
