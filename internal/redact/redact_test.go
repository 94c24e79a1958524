package redact

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

// tail makes a key of a prefix. No whole key stands in this file, for the sake of secret scanners.
const tail = "A1b2C3d4E5f6G7h8I9j0"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"use sk-ant-" + tail + ".":                            "use *.",
		"ghp_" + tail + " and AKIA" + tail:                    "* and *",
		`one\nxoxb-` + tail + `\ntwo`:                         `one\n*\ntwo`,
		"eyJ" + tail + ".eyJzdWIi.c2ln end":                   "* end",
		"export OPENAI_API_KEY=abc && make":                   "export OPENAI_API_KEY=* && make",
		"DB_PASS='two words' run":                             "DB_PASS='*' run",
		"PGPASSWORD=p&ss,w0rd psql":                           "PGPASSWORD=* psql",
		"password: hunter2\r\nuser: ann":                      "password: *\r\nuser: ann",
		`{"apiKey":"a\"b","n":1}`:                             `{"apiKey":"*","n":1}`,
		`{"cmd":"echo {\"token\": \"abc\"}"}`:                 `{"cmd":"echo {\"token\": \"*\"}"}`,
		`{"secrets":["a",{"b":1}],"n":1}`:                     `{"secrets":*,"n":1}`,
		`{"password":1234,"n":1}`:                             `{"password":*,"n":1}`,
		`clientSecret := "abc"`:                               `clientSecret := "*"`,
		`env["API_KEY"] = "abc"`:                              `env["API_KEY"] = "*"`,
		"login --password hunter2 --verbose":                  "login --password * --verbose",
		`curl -H "Authorization: Basic YTpi" x`:               `curl -H "Authorization: *" x`,
		"Cookie: a=1; b=2\nHost: x":                           "Cookie: *\nHost: x",
		"send Bearer abc.123 along":                           "send Bearer * along",
		"postgres://ann:p@ss@db:5432/app":                     "postgres://ann:*@db:5432/app",
		"curl -u ann:hunter2 x":                               "curl -u ann:* x",
		"my password is hunter2, ok":                          "my password is *, ok",
		"ключ token=секрет конец":                             "ключ token=* конец",
		"-----BEGIN EC PRIVATE" + " KEY-----\nabc\n-----END":  "-----BEGIN EC PRIVATE KEY-----*-----END",
		"-----BEGIN PRIVATE" + " KEY-----\nnever closed\nabc": "-----BEGIN PRIVATE KEY-----*",
	} {
		if got, want := Text(text), strings.ReplaceAll(want, "*", Mask); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTextLeavesTheRest(t *testing.T) {
	for _, text := range []string{
		"", "max_tokens: 100", "monkey=1 bypass=2", "if token == other", "auth::login", "secret.go:12: oops",
		"http://localhost:8080/a@b", "git push -u origin main", "the password is wrong.", "a bearer token",
		"npm_config_user_agent", "task-runner-for-the-whole-team", "-----BEGIN CERTIFICATE-----\nabc", "token:",
		"docker login --password-stdin --quiet", "commit 0a90ce4f0a90ce4f0a90ce4f0a90ce4f0a90ce4f",
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestPreview(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for input, want := range map[string]string{
		"{\n  \"path\": \"a   b\",\n  \"token\": \"abc\"\n}": `{"path":"a b","token":"[redacted]"}`,
		`"ls\n\t-l"`:                           "ls -l",
		`{"q":"\u4e2d\u001b\\u4e2d\ud83d"}`:    `{"q":"中\u001b\\u4e2d` + "\uFFFD" + `"}`,
		`"` + long + `"`:                       long[:179] + "…",
		`"` + long[:180] + `"`:                 long[:180],
		`"` + long[:178] + `😀😀"`:               long[:178] + "…",
		`"` + long[:170] + ` sk-` + tail + `"`: long[:170] + " [redacte…",
		`{"secret":"` + long + `"}`:            `{"secret":"[redacted]…`,
	} {
		if got := Preview(json.RawMessage(input)); got != want {
			t.Errorf("Preview(%.200s) = %q, want %q", input, got, want)
		}
	}
}

func FuzzPreview(f *testing.F) {
	f.Add(`{"cmd":"curl -u a:b https://a:b@c --token \"x\" \ud83d"}`)
	f.Add(`"key is: ['a'] -----BEGIN PRIVATE KEY"`)
	f.Fuzz(func(t *testing.T, input string) {
		got := Preview(json.RawMessage(input))
		if !utf8.ValidString(got) || strings.Contains(got, "\n") || len(utf16.Encode([]rune(got))) > previewChars {
			t.Errorf("Preview(%q) = %q", input, got)
		}
	})
}
