package redact

import "strings"

// assignmentAt returns the sign at an offset that gives a name its value, if there is one.
func assignmentAt(text string, at int) string {
	for _, sign := range []string{"?=", "："} { // in a makefile, and in Chinese and Japanese
		if strings.HasPrefix(text[at:], sign) {
			return sign
		}
	}
	sign := text[at:skip(text, at, func(c byte) bool { return c == ':' || c == '=' || c == '>' })]
	if sign == "=" || sign == ":" || sign == ":=" || sign == "=>" {
		return sign
	}
	return ""
}

// quoteAt returns the quotation mark at an offset with the backslashes that escape it, if there is one.
func quoteAt(text string, at int) string {
	if end := skip(text, at, isBackslash); end < len(text) && isQuote(text[end]) {
		return text[at : end+1]
	}
	return ""
}

// value returns the value after an offset: what quotes or brackets enclose, or else what unquoted finds.
func value(text string, at int, unquoted func(text string, at int) span) span {
	at = skip(text, at, isBlank)
	if quote := quoteAt(text, at); quote != "" {
		return quoted(text, at+len(quote), quote)
	}
	if strings.HasPrefix(text[at:], "[") || strings.HasPrefix(text[at:], "{") {
		return bracketed(text, at)
	}
	return unquoted(text, at)
}

// quoted returns the text up to a closing quote, or to the end of the line if there is none.
func quoted(text string, start int, quote string) span {
	at := start
	for at < len(text) && text[at] != '\n' {
		here := quoteAt(text, at)
		if here == quote {
			break
		}
		at = max(at+1, at+len(here), skip(text, at, isBackslash))
	}
	return span{start, at}
}

// bracketed returns a list or an object, or all the rest if it is not closed.
func bracketed(text string, start int) span {
	depth := 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return span{start, at + 1}
		}
	}
	return span{start, len(text)}
}

// bare returns a value that ends at the first space or quote. Punctuation at its end is not part of it.
func bare(text string, start int) span {
	word := text[start:skip(text, start, noneOf("\\\"'`"))]
	return span{start, start + len(strings.TrimRight(word, ",;)]}"))}
}

func restOfLine(text string, start int) span {
	return span{start, skip(text, start, func(c byte) bool { return c >= ' ' && !isQuote(c) && !isBackslash(c) })}
}

// continuations carry a command on to its next line, as written and as JSON spells them.
var continuations = []string{"\\\n", "\\\r\n", `\\\n`, `\\\r\n`}

// argumentAfter returns the next argument of a command, given the end of one. The command
// may be a line for a shell or a list of quoted strings. isListed says that it is the latter.
func argumentAfter(text string, at int) (argument span, isListed bool) {
	afterQuote := at + len(quoteAt(text, at))
	if afterQuote > at && strings.HasPrefix(text[afterQuote:], ",") {
		start := skipSpace(text, afterQuote+1)
		quote := quoteAt(text, start)
		if quote == "" {
			return span{}, true
		}
		return quoted(text, start+len(quote), quote), true
	}
	start := skip(text, afterQuote, isBlank)
	if start == afterQuote {
		return span{}, false
	}
	for _, continuation := range continuations {
		if strings.HasPrefix(text[start:], continuation) {
			start = skipSpace(text, start+len(continuation))
		}
	}
	if quote := quoteAt(text, start); quote != "" {
		return quoted(text, start+len(quote), quote), false
	}
	return bare(text, start), false
}

// skipSpace skips white space, escaped or not.
func skipSpace(text string, at int) int {
	for at < len(text) && (text[at] <= ' ' || isEscapedSpace(text[at:])) {
		if text[at] > ' ' {
			at++
		}
		at++
	}
	return at
}

// unlessPlainWord tells "the password is hunter2" from "the password is wrong".
func unlessPlainWord(text string, value span) span {
	if isPlainWord(strings.TrimRight(value.in(text), ".!?:")) {
		return span{}
	}
	return value
}

// randomValue is value, for one that looks random.
func randomValue(text string, at int) span {
	// Judging by its start keeps the cost linear in a long text without spaces, such as minified code.
	const judged = 128
	if start := value(text[:min(at+judged, len(text))], at, bare); !looksRandom(start.in(text)) {
		return span{}
	}
	return value(text, at, bare)
}

func isPlainWord(word string) bool {
	const longest = 15
	return len(word) <= longest && skip(word, 0, isLower) == len(word)
}

func isNumber(word string) bool { return word != "" && skip(word, 0, isDigit) == len(word) }

// looksRandom is true of a value with letters and digits, unless it is a path, a version or a flag.
func looksRandom(value string) bool {
	const shortest = 7
	value = strings.TrimRight(value, ".!?")
	if len(value) < shortest || !strings.ContainsAny(value, "0123456789") || strings.ContainsAny(value[:1], "-./~$<([{") {
		return false
	}
	hasUpper := strings.ToLower(value) != value
	hasLower := strings.ToUpper(value) != value
	// Base64 has slashes too, but a path or a version seldom has both cases and no dot.
	hasOneCase := hasUpper != hasLower
	isPath := strings.ContainsAny(value, ". :") || strings.Contains(value, "/") && hasOneCase
	return (hasUpper || hasLower) && !isPath
}
