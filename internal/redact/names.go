package redact

import (
	"slices"
	"strings"
	"unicode"
)

// byName finds the value that a word names, if the word says that it is secret.
func byName(text string, word span, c *command) span {
	if !mayTell(word.in(text)) {
		return span{}
	}
	afterName := word.end + len(quoteAt(text, word.end))
	if afterName > word.end && strings.HasPrefix(text[afterName:], "]") { // env["NAME"]
		afterName++
	}
	at := skip(text, skip(text, afterName, isStar), isBlank) // **Password**:
	if sign := assignmentAt(text, at); sign != "" {
		return assigned(text, word, span{at, at + len(sign)}, c)
	}
	if opensElement(text, word) {
		return enclosed(text, word)
	}
	return following(text, word, c)
}

// assigned returns the value after a sign such as "=" or ":".
func assigned(text string, word, sign span, c *command) span {
	name, at := word.in(text), sign.end
	level := secrecyOf(name)
	// A list of settings may say: name: DB_PASSWORD, value: …
	if isSignature(text, word) || strings.EqualFold(name, "value") && secrecyOf(c.previous) == surelySecret && !isPlainWord(c.previous) {
		level = surelySecret
	}
	if level == notSecret {
		return span{}
	}
	if end := skip(text, at, isStar); end < len(text) && isBlank(text[end]) { // **Password:**
		at = end
	}
	if isHeader(name) {
		return value(text, at, restOfLine)
	}
	if sign.in(text) == ":" {
		at = afterType(text, at)
	}
	if level == maybeSecret {
		return randomValue(text, at)
	}

	secret := value(text, at, bare)
	if slices.Contains([]string{"|", "|-", ">-"}, secret.in(text)) { // YAML has the value on the next line
		secret = restOfLine(text, skipSpace(text, secret.end))
	}
	// In "no key: set one", the colon belongs to a sentence.
	goesOn := secret.end+1 < len(text) && text[secret.end] == ' ' && isWordByte(text[secret.end+1])
	isProse := sign.in(text) == ":" && goesOn && isPlainWord(secret.in(text)) && slices.Contains(secretWords, strings.ToLower(name))
	if isProse {
		return span{}
	}
	return secret
}

// isSignature is true of the parameter that makes a signed URL work.
func isSignature(text string, word span) bool {
	name := strings.ToLower(word.in(text))
	isParameter := word.start > 0 && (text[word.start-1] == '&' || text[word.start-1] == '?' || text[word.start-1] == ';')
	return name == "u0026sig" || isParameter && (name == "sig" || strings.HasSuffix(name, "signature"))
}

// afterType returns the offset after "= " if a type and that sign follow an offset, and else the offset.
func afterType(text string, at int) int {
	const longestType = 40
	annotation, _, isAssigned := strings.Cut(text[at:min(at+longestType, len(text))], "=")
	first := nextWord(annotation, 0)
	if !isAssigned || strings.ContainsAny(annotation, "\n\\\"") || !slices.Contains(typeNames, strings.ToLower(first.in(annotation))) {
		return at
	}
	return at + len(annotation) + len("=")
}

// opensElement reports whether a word is the name of a tag, as in <password> and <wsse:Password>.
func opensElement(text string, word span) bool {
	before := text[:word.start]
	if namespace, ok := strings.CutSuffix(before, ":"); ok {
		before = strings.TrimRightFunc(namespace, unicode.IsLetter)
	}
	return strings.HasSuffix(before, "<")
}

// enclosed returns the text of an element such as <password>…</password>.
func enclosed(text string, word span) span {
	const longest = 4096
	name := word.in(text)
	// <key> alone is how property lists name anything.
	if name == "key" || secrecyOf(name) != surelySecret {
		return span{}
	}
	attributes, rest, _ := strings.Cut(text[word.end:min(word.end+longest, len(text))], ">")
	content, _, isClosed := strings.Cut(rest, name+">")
	end := strings.LastIndexByte(content, '<')
	if !isClosed || end < 0 || !strings.Contains(content[end:], "/") {
		return span{}
	}
	start := word.end + len(attributes) + len(">")
	return span{start, start + end}
}

// following returns the value that follows a name with no sign between them.
func following(text string, word span, c *command) span {
	name, end := word.in(text), word.end
	level := secrecyOf(name)
	if level == notSecret {
		return span{}
	}
	if strings.EqualFold(name, "password") && strings.HasPrefix(text[end:], "('") { // SQL
		return value(text, end+1, bare)
	}
	isCall := strings.HasPrefix(text[end:], "(") && quoteAt(text, end+1) != "" // setPassword("…")
	isCell := strings.HasPrefix(text[end:], " | ") && strings.HasSuffix(text[:word.start], "| ")
	if level == surelySecret && (isCall || isCell) {
		return randomValue(text, skip(text, end, isBlank)+1)
	}
	next, isListed := argumentAfter(text, end)
	if !next.found() || text[next.start] == '-' {
		return span{}
	}
	// What looks like an opening quote may close a string, as in "enter a password " + name.
	isQuoted := !isListed && isQuote(text[next.start-1]) && !strings.ContainsAny(next.in(text)[:1], " ,;+)]}")
	argument, isFlag := next.in(text), name[0] == '-'
	switch {
	case c.isConfiguring, isFlag && (level == surelySecret || looksRandom(argument)):
		return next
	case level == maybeSecret:
		return span{}
	case argument == "is", argument == "is:", argument == "to" && c.isSetting:
		return value(text, next.end, func(text string, at int) span { return unlessPlainWord(text, bare(text, at)) })
	case argument == "string" && afterType(text, end) > end: // var apiKey string = "…"
		return value(text, afterType(text, end), bare)
	case looksRandom(argument):
		return next
	case slices.Contains(secretWords, strings.ToLower(name)): // a lone "key" is as likely a word of a sentence
		return span{}
	case isQuoted:
		return next
	case c.isSetting:
		return unlessPlainWord(text, next)
	}
	return span{}
}

// isHeader is true of the names whose values hold spaces.
func isHeader(name string) bool {
	lower := strings.ToLower(name)
	return strings.HasSuffix(lower, "authorization") || strings.HasSuffix(lower, "cookie")
}

func isStar(c byte) bool { return c == '*' }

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
