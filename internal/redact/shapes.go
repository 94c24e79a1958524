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
