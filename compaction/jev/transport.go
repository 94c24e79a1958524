package jev

import (
	"context"
	"encoding/json"
	"errors"
)

// A Transport carries questions to Jev. Client is the one for the HTTP API.
// It is called from several goroutines at once.
type Transport interface {
	// Ask returns the probability of yes for each question, by the question's id.
	Ask(ctx context.Context, request Request) (map[string]float64, error)
}

// TransportFunc makes a Transport of a function.
type TransportFunc func(ctx context.Context, request Request) (map[string]float64, error)

// Ask calls f.
func (f TransportFunc) Ask(ctx context.Context, request Request) (map[string]float64, error) {
	return f(ctx, request)
}

// ErrTooLong is what a Transport's error wraps when Jev refuses a request for its size.
// The Scorer then asks again in smaller ones.
var ErrTooLong = errors.New("the request has too many tokens")

// A Request is the body of a call to Jev, but for the model. Its secrets are masked already.
type Request struct {
	State     json.RawMessage     `json:"state"`
	Questions map[string]Question `json:"questions"`
}

// A Question can be answered with yes or no.
type Question struct {
	Type         string   `json:"type"` // "noul", Jev's name for that
	Instructions string   `json:"instructions"`
	Criteria     Criteria `json:"criteria"`
}

// Criteria say when the answer is yes, and when no.
type Criteria struct {
	True  string `json:"true"`
	False string `json:"false"`
}
