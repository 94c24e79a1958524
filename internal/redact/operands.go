package redact

import (
	"slices"
	"strings"
)

// byOperand finds the secret that a program takes with no flag before it.
func (c *command) byOperand(text string) span {
	switch {
	case c.current == "htpasswd":
		return htpasswdPassword(text, c.end)
	case c.current == "add_user", c.current == "change_password", c.current == "authenticate_user": // rabbitmqctl add_user USER PASSWORD
		if _, operands := argumentsAfter(text, c.end); len(operands) > 1 && c.name == "rabbitmqctl" {
			return operands[1]
		}
	case c.current == "login" && (c.previous == "vault" || c.previous == "bao"):
		// With another method than a token, the operands are pairs such as username=ann.
		if _, operands := argumentsAfter(text, c.end); len(operands) > 0 && !isPair(operands[0].in(text)) {
			return unlessPlainWord(text, operands[0])
		}
	case strings.EqualFold(c.current, "ConvertTo-SecureString"):
		flags, operands := argumentsAfter(text, c.end)
		if len(operands) > 0 && slices.ContainsFunc(flags, isPlainTextFlag) {
			return operands[0]
		}
	}
	return span{}
}

func isPair(argument string) bool { return strings.Contains(strings.TrimRight(argument, "="), "=") }

func isPlainTextFlag(flag string) bool { return strings.EqualFold(flag, "-AsPlainText") }

// htpasswdPassword reads htpasswd -b FILE USER PASSWORD.
func htpasswdPassword(text string, at int) span {
	flags, operands := argumentsAfter(text, at)
	letters := strings.Join(flags, "")
	place := 2
	if strings.Contains(letters, "n") { // prints, so there is no file
		place--
	}
	for _, flag := range flags {
		if strings.HasSuffix(flag, "C") || strings.HasSuffix(flag, "r") { // a number follows
			place++
		}
	}
	if !strings.Contains(letters, "b") || place >= len(operands) {
		return span{}
	}
	return operands[place]
}

// argumentsAfter returns the first few arguments of the command whose name ends at an offset.
func argumentsAfter(text string, at int) (flags []string, operands []span) {
	// The bounds keep the cost linear in a text of nothing but such names.
	const mostArguments, longestCommand = 8, 1024
	text = text[:min(at+longestCommand, len(text))]
	for range mostArguments {
		argument, _ := argumentAfter(text, at)
		if !argument.found() {
			break
		}
		if at = argument.end; text[argument.start] == '-' {
			flags = append(flags, argument.in(text))
		} else {
			operands = append(operands, argument)
		}
	}
	return flags, operands
}
