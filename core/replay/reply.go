package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// A reply is the event with which the CLI ends its output.
type reply struct {
	Subtype    string          `json:"subtype"`
	IsError    *bool           `json:"is_error"`
	APIError   json.RawMessage `json:"api_error"`
	APIStatus  json.RawMessage `json:"api_error_status"`
	Text       string          `json:"result"`
	ModelUsage json.RawMessage `json:"modelUsage"`
	Usage      json.RawMessage `json:"usage"` // of the conversation alone, without the CLI's side calls
	DurationMS *float64        `json:"duration_ms"`
	Turns      *int            `json:"num_turns"`
}

// parseReply reads one event, or the array of them that the CLI's verbose setting gives.
func parseReply(output []byte) (*reply, error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return nil, errors.New("the CLI printed no result")
	}
	if !json.Valid(output) {
		return nil, fmt.Errorf("the CLI's output is not JSON: %s", excerpt(string(output)))
	}
	var events []json.RawMessage
	if json.Unmarshal(output, &events) != nil {
		events = []json.RawMessage{output}
	}
	results := slices.DeleteFunc(events, func(event json.RawMessage) bool {
		var header struct{ Type string }
		return json.Unmarshal(event, &header) != nil || header.Type != "result"
	})
	if len(results) != 1 {
		return nil, fmt.Errorf("the CLI's output has %d terminal results; exactly one is required", len(results))
	}
	r := &reply{}
	if err := explain(results[0], json.Unmarshal(results[0], r)); err != nil {
		return nil, fmt.Errorf("the CLI's result: %w", err)
	}
	return r, nil
}

// failure returns the CLI's own verdict. An API error still has the subtype "success".
func (r *reply) failure() error {
	switch {
	case r.IsError == nil:
		return errors.New("the CLI's result has no is_error")
	case *r.IsError:
		return fmt.Errorf("the CLI reported an error: %s", excerpt(cmp.Or(r.Text, r.Subtype)))
	case r.Subtype != "success":
		return fmt.Errorf("the CLI's result has the subtype %q", r.Subtype)
	}
	return nil
}

func (r *reply) lacksCredentials() bool {
	return string(r.APIError) == `"no_credential"` || string(r.APIStatus) == "401"
}

// modelUsage is what the CLI says about each model that it called, by model id.
type modelUsage map[string]map[string]json.RawMessage

func parseModelUsage(raw json.RawMessage) modelUsage {
	var models modelUsage
	if json.Unmarshal(raw, &models) != nil {
		return nil
	}
	return models
}

// total adds up the models. Thinking is left out, because it is part of the output.
func (m modelUsage) total() (*usage, error) {
	if len(m) == 0 {
		return nil, errors.New("the CLI reported no usage: modelUsage is missing, empty or malformed")
	}
	u := &usage{Total: new(0)}
	parts := []struct {
		key string
		sum *int
	}{
		{"inputTokens", &u.Input},
		{"cacheReadInputTokens", &u.CacheRead},
		{"cacheCreationInputTokens", &u.CacheCreation},
		{"outputTokens", &u.Output},
	}
	for _, model := range slices.Sorted(maps.Keys(m)) {
		for _, part := range parts {
			count, err := strconv.ParseUint(string(m[model][part.key]), 10, 32)
			if err != nil {
				return nil, fmt.Errorf("the CLI's usage for %q has no valid %s", model, part.key)
			}
			*part.sum += int(count)
			*u.Total += int(count)
		}
	}
	return u, nil
}

// dollars adds up the list prices that the CLI gave.
func (m modelUsage) dollars() float64 {
	total := 0.0
	for _, model := range slices.Sorted(maps.Keys(m)) {
		if cost, err := strconv.ParseFloat(string(m[model]["costUSD"]), 64); err == nil {
			total += cost
		}
	}
	return total
}
