package redact

import (
	"slices"
	"strings"
)

var (
	// A name is secret if it holds one of these anywhere,
	secretParts = []string{"password", "passwd", "passphrase", "secret", "credential", "authorization", "apikey", "api_key", "accesskey", "privatekey"}
	// or ends in one of these,
	secretEndings = []string{"token", "cookie", "storepass", "keypass"}
	// or has one of these as a word: apiKey, DB_PW and GITHUB_TOKEN_2, but not monkey and bypass.
	secretWords = []string{"key", "pass", "pwd", "pw", "auth", "token"}
	// A last word such as these says that the value is about a secret, and is none: KEY_FILE, token_count.
	aboutWords = []string{
		"file", "path", "dir", "url", "uri", "sock", "host", "name", "id", "type", "kind", "mode", "method", "provider", "prefix",
		"count", "size", "length", "limit", "budget", "usage", "index", "ttl", "expiry", "enabled", "format", "func", "fn",
	}
	// typeNames may stand between a name and its value: API_KEY: str = "…".
	typeNames = []string{"str", "string", "bytes", "optional", "final", "secretstr", "any", "text", "static"}
)

// A secrecy is how sure a name makes us that its value is secret.
type secrecy int

const (
	notSecret secrecy = iota
	// maybeSecret is for names such as keyCode. The value then has to look random.
	maybeSecret
	surelySecret
)

// mayTell rules out most words at little cost. Each name that says anything holds one of these pairs of letters.
func mayTell(name string) bool {
	const lowerCase = 0x20
	for at := 1; at < len(name); at++ {
		switch [2]byte{name[at-1] | lowerCase, name[at] | lowerCase} {
		case [2]byte{'s', 's'}, // pass
			[2]byte{'e', 'y'}, // key
			[2]byte{'c', 'r'}, // secret, credential
			[2]byte{'a', 'u'}, // auth
			[2]byte{'o', 'k'}, // token, cookie
			[2]byte{'p', 'w'},
			[2]byte{'i', 'g'}, // sig
			[2]byte{'l', 'u'}: // value
			return true
		}
	}
	return false
}

func secrecyOf(name string) secrecy {
	lower := strings.ToLower(name)
	if slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(lower, part) }) ||
		slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(lower, ending) }) {
		return surelySecret
	}
	words := wordsOf(name, lower)
	isSecretWord := func(word string) bool { return slices.Contains(secretWords, word) }
	switch {
	case !slices.ContainsFunc(words, isSecretWord) || slices.Contains(aboutWords, words[len(words)-1]):
		return notSecret
	case isSecretWord(words[len(words)-1]) || isSecretWord(words[max(len(words)-2, 0)]) && isNumber(words[len(words)-1]):
		return surelySecret
	case name == strings.ToUpper(name): // an environment variable
		return surelySecret
	}
	return maybeSecret
}

// wordsOf splits a name at dashes, underscores, capitals and digits, and returns the words in lower case.
func wordsOf(name, lower string) []string {
	var words []string
	start := 0
	for at := 0; at <= len(name); at++ {
		isGap := at == len(name) || name[at] == '_' || name[at] == '-'
		if isGap || at > 0 && (isUpper(name[at]) && !isUpper(name[at-1]) || isDigit(name[at]) != isDigit(name[at-1])) {
			if at > start {
				words = append(words, lower[start:at])
			}
			if start = at; isGap {
				start++
			}
		}
	}
	return words
}
