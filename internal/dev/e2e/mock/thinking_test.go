//go:build e2e

package mock

import (
	"fmt"
	"strings"
	"testing"
)

func TestStaleThinkingIsRefused(t *testing.T) {
	signed := bindings{}
	body := `{"system":"Be brief.","tools":[{"name":"Read"}],"messages":[{"role":"user","content":"Start."}`
	var thoughts []string
	for i := range 3 {
		at, err := signed.check(body + "]}")
		if err != nil {
			t.Fatal(err)
		}
		thoughts = append(thoughts, fmt.Sprintf(`{"type":"thinking","signature":%q},`, signed.sign(at, 0)))
		body += fmt.Sprintf(`,{"role":"assistant","content":[%s{"type":"text","text":"Reply %d."}]},{"role":"user","content":"Next %[2]d."}`, thoughts[i], i)
	}

	tests := map[string]struct {
		edits     []string
		isRefused bool
	}{
		"no edit":                       {nil, false},
		"a cache breakpoint":            {[]string{`"Read"`, `"Read","cache_control":{}`}, false},
		"a string as a block":           {[]string{`"Start."`, `[{"type":"text","text":"Start."}]`}, false},
		"an edit after the thinking":    {[]string{"Next 2.", "Cut."}, false},
		"thinking gone from the start":  {[]string{thoughts[0], ""}, false},
		"an edit, and the rest gone":    {[]string{"Next 0.", "Cut.", thoughts[1], "", thoughts[2], ""}, false},
		"thinking gone from the middle": {[]string{thoughts[1], ""}, true},
		"an edited message":             {[]string{"Next 1.", "Cut."}, true},
		"another system prompt":         {[]string{"Be brief.", "Be long."}, true},
		"other tools":                   {[]string{"Read", "Write"}, true},
	}
	for name, tt := range tests {
		if _, err := signed.check(strings.NewReplacer(tt.edits...).Replace(body) + "]}"); (err != nil) != tt.isRefused {
			t.Errorf("%s: %v, want refused = %v", name, err, tt.isRefused)
		}
	}
}
