package rawjson

import "testing"

func FuzzSpelledAgreesWithFirst(f *testing.F) {
	for _, seed := range []string{
		`{"a":"x"}`, ` { "b" : [1, {"a":2}, "]\"\\"] ,` + "\r\n" + `"a" : { "c": "}" } } `, `{"b":"\\","a":-1.5e3}`, `{"b":true,"a":false }`,
		`{"\u0061":"\ud83d\n"}`, `{"a":null,"z":[]}`, `{"a":1,"a":2}`, `{"b":{"a":1}}`, `{}`, `["a"]`, `"a"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if Check(data) != nil {
			return
		}
		got, want := Spelled(Parse(data), "a", "z"), First(Parse(data), "a", "z")
		if got.Raw != want.Raw || got.Type != want.Type || got.Index != want.Index {
			t.Errorf("got %s at %d, want %s at %d", got.Raw, got.Index, want.Raw, want.Index)
		}
	})
}
