package jev

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// What a Client uses when its fields are empty.
const (
	DefaultURL   = "https://api.typesafe.ai/v1/systemone"
	DefaultModel = "jev-latest"
)

const (
	maxReplyBytes = 8 * files.MiB
	// minKeyBytes keeps a made-up key such as "test" from being masked in ordinary words.
	minKeyBytes = 12
)

// A Client is the Transport for Jev's HTTP API, or a gateway to it.
type Client struct {
	Key   string
	URL   string // the whole endpoint
	Model string
	// HTTPClient makes each attempt. The default allows it ten seconds, and follows no redirect.
	HTTPClient *http.Client
}

// Ask posts the request, and retries twice if the failure may pass.
func (c *Client) Ask(ctx context.Context, request Request) (map[string]float64, error) {
	if c.Key == "" {
		return nil, errors.New("a jev.Client needs a Key")
	}
	body := encode(struct {
		Model string `json:"model"`
		Request
	}{cmp.Or(c.Model, DefaultModel), request})

	status, reply, err := c.post(ctx, c.withoutKey(body))
	if err != nil {
		return nil, err
	}
	if status != http.StatusOK {
		return nil, refusal(status, c.withoutKey(reply))
	}
	return readAnswers(reply, request.Questions)
}

func (c *Client) post(ctx context.Context, body []byte) (status int, reply []byte, err error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(c.URL, DefaultURL), body)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	request.Header.Set("Content-Type", "application/json")

	response, err := retrying(c.HTTPClient).Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if reply, err = files.ReadAll(response.Body, maxReplyBytes); err != nil {
		return 0, nil, fmt.Errorf("reading the reply: %w", err)
	}
	return response.StatusCode, reply, nil
}

// withoutKey masks the one secret that is known for certain, whatever its shape.
func (c *Client) withoutKey(data []byte) []byte {
	if len(c.Key) < minKeyBytes {
		return data
	}
	return bytes.ReplaceAll(data, []byte(c.Key), []byte(redact.Mask))
}

// readAnswers returns the answers that there are. The Scorer sees to it that none is missing.
func readAnswers(reply []byte, questions map[string]Question) (map[string]float64, error) {
	all := gjson.GetBytes(reply, "answers")
	if !json.Valid(reply) || !all.IsObject() {
		return nil, errors.New("the reply is not JSON with answers; the URL must be the whole endpoint")
	}
	answers := map[string]float64{}
	for id, answer := range all.Map() {
		question, wasAsked := questions[id]
		if !wasAsked {
			continue
		}
		kind, yes := answer.Get("type"), answer.Get("noul")
		if yes.Type != gjson.Number || kind.Exists() && kind.Str != question.Type {
			return nil, fmt.Errorf("the answer to %s is not a probability", id)
		}
		answers[id] = yes.Num
	}
	return answers, nil
}
