package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// outline returns the id and the error code of each answer, with brackets around a batch.
func outline(answer gjson.Result) string {
	if !answer.IsArray() {
		return answer.Get("id").Raw + answer.Get("error.code").Raw
	}
	var parts []string
	for _, part := range answer.Array() {
		parts = append(parts, outline(part))
	}
	slices.Sort(parts)
	return fmt.Sprint(parts)
}

func TestEachLineGetsWhatJSONRPCAsksFor(t *testing.T) {
	const (
		start       = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
		initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
		list        = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
		cancel      = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
		last        = `{"jsonrpc":"2.0","id":9,"method":"ping"}`
	)
	for name, c := range map[string]struct{ line, want string }{
		"a batch with a notification": {"[" + initialized + "," + list + "]", "[1]"},
		"only notifications":          {"[" + initialized + "]", ""},
		"a bad part of a batch":       {"[7," + list + "]", "[1 null-32600]"},
		"an empty batch":              {"[]", "null-32600"},
		"no JSON":                     {"{bad", "null-32700"},
		"no version":                  {`{"id":1,"method":"ping"}`, "1-32600"},
		"space and CRLF":              {list + " \r\n\r", "1"},
		"a line that is too long":     {`"` + strings.Repeat("x", 3*maxCallBytes) + `"`, "null-32700"},
		"a cancelled call":            {"[" + list + "," + cancel + "]", ""},
	} {
		var out strings.Builder
		in := strings.NewReader("\uFEFF" + start + "\n" + c.line + "\n" + last)
		if err := Serve(t.Context(), store.New(t.TempDir(), store.DefaultLimits()), "", in, &out); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for line := range strings.Lines(out.String()) {
			got = append(got, outline(gjson.Parse(line)))
		}
		want := slices.DeleteFunc([]string{"0", "9", c.want}, func(s string) bool { return s == "" })
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
