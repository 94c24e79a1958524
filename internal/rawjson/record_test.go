package rawjson

import (
	"strings"
	"testing"
)

func FuzzARecordAgreesWithTheDecoder(f *testing.F) {
	for _, seed := range []string{
		`{"a":"x"}`, `{ "b" : [1, {"a":2}, "]\"\\"] , "a" : { "c": "}", "a": [{"a":3}] } }`, `{"\u0061":{"a":"\ud83d\n and more than a word"}}`,
		`{"a":-1.5e+3,"b":0,"c":null,"d":true,"e":{}}`, `[{"a":1}]`, `"a"`, `{"a":"日本語 ! # 日本語"}`,
		`"\n1234567\n\t\"quoted\" \\n \\\\\" \u00e9 1234\\"`, `"\n123456\\" and more words"`, `"\n1234567\x and more"`, "\"\\n123\x01 and more\"",
		`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":tru}`, `{"a":1,}`, `[1,]`, `[1}`, `{"a" 1}`, `{a:1}`, `{"a":`, `{"a":1} 2`,
		"{\"a\":\"a long text with\ta tab\"}", `{"a":"a long text with \x"}`, `{"a":"\u12g4"}`, `{"a":"\u+123"}`, `"\`, `"12345678`, "\"\xff\"",
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth), strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = trim(data)
		var record Record
		isValid := record.scan(data)
		if err := explain(data, 1); isValid != (err == nil) {
			t.Fatalf("scan says %v, and the decoder %v", isValid, err)
		}
		if !isValid {
			return
		}
		want := member(Parse(data), "a")
		if got := record.Member("a"); got.Raw != want.Raw || got.Str != String(Parse(data), "a") {
			t.Errorf("got %s, want %s", got.Raw, want.Raw)
		}
		if got, want := record.Member("a", "a"), member(want, "a"); want.Exists() && got.Raw != want.Raw {
			t.Errorf("inside: got %s, want %s", got.Raw, want.Raw)
		}
	})
}

func TestALineThatIsTornInsideAnUnreadMemberIsStillTorn(t *testing.T) {
	const whole = `{"bulk":{"lines":["a \"b\" }","c"],"n":1},"id":"x"}`
	for end := 1; end < len(whole); end++ {
		var ids []string
		visit := func(record *Record) { ids = append(ids, record.Member("id").Str) }
		notes, err := Lines([]byte(whole+"\n"+whole[:end]+"\n"+whole), visit, "bulk")
		if err != nil || len(notes) != 1 || strings.Join(ids, " ") != "x x" {
			t.Errorf("cut at %d: got %q, %q and %v", end, ids, notes, err)
		}
	}
}
