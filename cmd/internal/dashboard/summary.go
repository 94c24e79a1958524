package dashboard

import (
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// charsPerToken is save-token-jev's estimate. Its records have only characters.
const charsPerToken = 4

// A run is a record without its decisions. The page's type Run describes the same fields.
type run struct {
	ID        string    `json:"id"`
	CreatedAt time.Time `json:"createdAt"`
	Host      string    `json:"host"`
	Project   string    `json:"project"`
	SessionID string    `json:"sessionId"`
	Trigger   string    `json:"trigger"`
	Fallback  string    `json:"fallback"`
	Imported  bool      `json:"imported"`
	Restores  bool      `json:"restores"`
	// HandOverReason is why a run that could have replaced the history added to the host's summary instead.
	HandOverReason string `json:"handOverReason"`
	// In a run that restores, these are what was restored and what was left out. After a fallback they are zero.
	Kept runs.Size `json:"kept"`
	Cut  runs.Size `json:"cut"`
	// Unscored is how many of the tokens left out belong to no decision.
	Unscored int       `json:"unscored"`
	Tools    []toolCut `json:"tools"`
}

// A toolCut is what one run cut from the results of one tool.
type toolCut struct {
	Name    string `json:"name"`
	Results int    `json:"results"`
	Tokens  int    `json:"tokens"`
	Chars   int    `json:"chars"`
}

func summarize(id string, record runs.Record) run {
	r := run{
		ID:        id,
		CreatedAt: record.CreatedAt,
		Host:      record.Host,
		Project:   record.Project,
		SessionID: record.SessionID,
		Trigger:   record.Trigger,
		Imported:  record.Imported,
		Restores:  record.Restores(),
	}
	if record.Fallback != "" && !r.Restores {
		r.Fallback = redact.Text(record.Fallback)
		return r // whatever we had decided, the host did not use it
	}
	r.HandOverReason = redact.Text(record.Fallback)
	stats := record.Stats
	r.Kept = runs.Size{Tokens: stats.TokensAfter, Chars: stats.CharsAfter}
	r.Cut = runs.Size{Tokens: stats.TokensBefore - stats.TokensAfter, Chars: stats.CharsBefore - stats.CharsAfter}
	r.Tools = cutsByTool(record.Decisions)
	switch {
	case record.Imported:
		r.estimateTokens()
	case r.Restores:
		r.Kept, r.Cut = record.Restored, record.LeftOut
		r.Unscored = r.Cut.Tokens
		for _, tool := range r.Tools {
			r.Unscored = max(0, r.Unscored-tool.Tokens)
		}
	}
	return r
}

func cutsByTool(decisions []compaction.Decision) []toolCut {
	var cuts []toolCut
	places := map[string]int{}
	for _, d := range decisions {
		if d.Action == compaction.Keep {
			continue
		}
		i, ok := places[d.Name]
		if !ok {
			i = len(cuts)
			places[d.Name] = i
			cuts = append(cuts, toolCut{Name: d.Name})
		}
		cuts[i].Results++
		cuts[i].Tokens += d.SavedTokens
		cuts[i].Chars += d.SavedChars
	}
	return cuts
}

func (r *run) estimateTokens() {
	r.Kept.Tokens = r.Kept.Chars / charsPerToken
	r.Cut.Tokens = r.Cut.Chars / charsPerToken
	for i, tool := range r.Tools {
		r.Tools[i].Tokens = tool.Chars / charsPerToken
	}
}
