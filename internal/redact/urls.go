package redact

import (
	"slices"
	"strings"
)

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
