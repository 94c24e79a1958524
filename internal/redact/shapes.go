package redact

import (
	"slices"
	"strings"
)

// keyPrefixes begin the keys that well-known services issue.
var keyPrefixes = []string{
	"sk-", "sk_", "rk_live_", "rk_test_", "whsec_", // OpenAI, Anthropic, OpenRouter, Stripe
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
	"xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", // Slack
	"AKIA", "ASIA", "AIza", "GOCSPX-", // AWS, Google
	"npm_", "pypi-", "hf_", "gsk_", "xai-", "dop_v1_", "shpat_", "AGE-SECRET-KEY-", "dckr_pat_", "lin_api_", "sbp_", "glsa_",
	"eyJ", // a JSON Web Token
}

// dottedPrefixes come before a dot in the keys of SendGrid, Google and Vault.
var dottedPrefixes = []string{"SG", "ya29", "hvs"}

// keyKinds follow a prefix in real keys, as in sk-ant- and sk_live_.
var keyKinds = []string{"ant", "proj", "or", "svcacct", "admin", "live", "test", "pat"}

// minKeyBytes is the length of the shortest of those keys, an AWS key id.
const minKeyBytes = 20

// byShape finds a secret that begins at a word and gives itself away by its form.
func byShape(text string, word span) span {
	name, rest := text[word.start:word.end], text[word.end:]
	switch {
	case isIssuedKey(name), strings.HasPrefix(rest, ".") && slices.Contains(dottedPrefixes, name) && isToken(nextWord(rest, 0).in(rest)):
		return span{word.start, endOfDotted(text, word.end)}
	case strings.HasSuffix(name, "-----BEGIN"):
		return privateKey(text, word.end)
	case strings.HasPrefix(rest, "://"):
		return inURL(text, name, word.end+len("://"))
	case strings.EqualFold(name, "bearer") && strings.HasPrefix(rest, " "):
		return unlessPlainWord(text, bare(text, word.end+1))
	}
	return span{}
}

func isIssuedKey(word string) bool {
	if len(word) < minKeyBytes || !slices.ContainsFunc(keyPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) {
		return false
	}
	// npm_config_user_agent and sk-learn-migration-notes are names: a few short words in lower case.
	pieces := strings.FieldsFunc(word, func(r rune) bool { return r == '_' || r == '-' })
	isNoWord := func(piece string) bool { return !isPlainWord(piece) && len(piece) > len("2024") }
	return len(pieces) < 3 || slices.ContainsFunc(pieces, isNoWord) || slices.Contains(keyKinds, pieces[1])
}

// endOfDotted returns where a run of words that are joined by dots ends.
func endOfDotted(text string, at int) int {
	for at+1 < len(text) && text[at] == '.' && isWordByte(text[at+1]) {
		at = skip(text, at+1, isWordByte)
	}
	return at
}

// privateKey returns the body of the PEM block whose label begins at an offset, if it is a private key.
func privateKey(text string, at int) span {
	labelEnd := skip(text, at, func(c byte) bool { return isUpper(c) || isDigit(c) || c == ' ' })
	if !strings.Contains(text[at:labelEnd], "PRIVATE KEY") {
		return span{}
	}
	start := skip(text, labelEnd, func(c byte) bool { return c == '-' })
	body, _, _ := strings.Cut(text[start:], "-----END")
	return span{start, start + len(body)}
}

// inURL finds the secret in a URL, given the offset after "://". Those among its parameters are found by name.
func inURL(text, scheme string, at int) span {
	url, _, _ := strings.Cut(text[at:], "://") // a URL inside this one has its own turn
	url = url[:skip(url, 0, noneOf("\\\"'`<>"))]
	isWeb := strings.HasSuffix(strings.ToLower(scheme), "http") || strings.HasSuffix(strings.ToLower(scheme), "https")
	secret := inLogin(url, isWeb)
	if !secret.found() && isWeb {
		secret = inWebhook(url)
	}
	if !secret.found() {
		return span{}
	}
	return span{at + secret.start, at + secret.end}
}

// inLogin returns the password of user:password@host, and the user too if that is a token.
func inLogin(url string, isWeb bool) span {
	authority, _, _ := strings.Cut(url, "/")
	user, afterUser, hasColon := strings.Cut(authority, ":")
	end := strings.LastIndexByte(authority, '@')
	if end >= 0 && end < len(user) { // no password
		user = user[:end]
		if isWeb && looksRandom(user) || isToken(user) {
			return span{0, end}
		}
		return span{}
	}
	// A password may have a slash in it. But a web address may have a port, and an @ in its path.
	mayHaveSlash := hasColon && !strings.HasPrefix(user, "[") && (!isWeb || end < 0 && !isNumber(afterUser))
	if mayHaveSlash {
		beforeQuery, _, _ := strings.Cut(url, "?")
		end = max(end, strings.LastIndexByte(beforeQuery, '@'))
	}
	switch {
	case end < 0:
		return span{}
	case isToken(user) || end == len(user)+1 || url[len(user)+1:end] == "x-oauth-basic":
		return span{0, end}
	}
	return span{len(user) + 1, end}
}

func isToken(word string) bool {
	return len(word) >= minKeyBytes && looksRandom(word) || isIssuedKey(word)
}

// inWebhook returns the path of a webhook, which is all that it takes to post there.
func inWebhook(url string) span {
	host, path, _ := strings.Cut(url, "/")
	end := len(strings.TrimRight(url, ".,;)]}"))
	if strings.HasPrefix(host, "hook") && strings.Contains(host, ".") || strings.Contains(host, "webhook") ||
		host == "api.telegram.org" && strings.HasPrefix(path, "bot") {
		return span{len(host) + 1, end}
	}
	for _, folder := range []string{"/webhooks/", "/webhook/", "/hooks/"} {
		if _, rest, ok := strings.Cut(url[:end], folder); ok && slices.ContainsFunc(strings.Split(rest, "/"), looksRandom) {
			return span{end - len(rest), end}
		}
	}
	return span{}
}
