package redact

import (
	"slices"
	"strings"
)

// A program takes a password after a flag that means something else to other programs.
type program struct {
	flags []string
	// isAttached says that the password must follow its flag with no space, as in mysql -pX.
	isAttached bool
}

// programOf returns the program that a word names. "login" stands for docker login, az login and the like.
func programOf(word string) (program, bool) {
	switch word {
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mariadb", "mariadb-dump", "mariadb-admin", "7z", "7za", "rar", "unrar":
		return program{[]string{"-p"}, true}, true
	case "sshpass", "login", "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "cqlsh":
		return program{flags: []string{"-p"}}, true
	case "redis-cli", "valkey-cli":
		return program{flags: []string{"-a"}}, true
	case "sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub", "ipmitool": //nolint:misspell // the broker's name
		return program{flags: []string{"-P"}}, true
	case "ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami", "add-generic-password", "add-internet-password":
		return program{flags: []string{"-w"}}, true
	case "openssl":
		return program{flags: []string{"-k"}}, true
	case "ssh-keygen":
		return program{flags: []string{"-N"}}, true
	case "secret", "secrets": // gh secret set, az keyvault secret set
		return program{flags: []string{"--body", "-b", "--value"}}, true
	case "IDENTIFIED", "identified": // SQL
		return program{flags: []string{"BY", "by"}}, true
	case "ssh", "scp", "mkdir", "curl", "docker", "podman", "smbclient", "smbget", "smbcacls", "rpcclient", "net", "configmap", "rabbitmqctl":
		return program{}, true
	}
	return program{}, false
}

// A command is what the words so far say about the command that they belong to.
type command struct {
	previous, current string // words
	end               int    // of what has been read

	name string // of the last program that was named
	program
	isSetting     bool // it has "set", so a name may be followed by its value
	isConfiguring bool // that came after "config" or the like, so this is no sentence
}

// advance moves on to the next word.
func (c *command) advance(text string, word span) {
	if endsCommand(text[c.end:word.start]) {
		*c = command{current: c.current}
	}
	c.previous, c.current, c.end = c.current, word.in(text), word.end

	// In mysql.yml and /var/lib/mysql/data, mysql is no program.
	if p, ok := programOf(c.current); ok && endsArgument(strings.TrimPrefix(text[word.end:], ".exe")) {
		c.name, c.program = c.current, p
	}
	switch c.current {
	case "set", "Set", "setx", "setenv", "ENV":
		c.isSetting = true
		isVerb := strings.EqualFold(c.current, "set")
		c.isConfiguring = !isVerb || slices.Contains([]string{"config", "configure", "env", "secret", "secrets"}, c.previous)
	}
}

func endsArgument(rest string) bool {
	return rest == "" || rest[0] <= ' ' || isQuote(rest[0]) || isBackslash(rest[0])
}

// endsCommand reports whether the gap between two words does.
func endsCommand(gap string) bool {
	if skip(gap, 0, func(c byte) bool { return c != '\n' && c != 'n' && c != '&' && c != '|' }) == len(gap) {
		return false
	}
	if slices.ContainsFunc(continuations, func(continuation string) bool { return strings.Contains(gap, continuation) }) {
		return false
	}
	// A list of arguments may have one on each line.
	isNewLine := (strings.Contains(gap, "\n") || strings.Contains(gap, `\n`)) && !strings.Contains(gap, ",")
	return isNewLine || strings.Contains(gap, "&&") || strings.Contains(gap, "|")
}

// byFlag finds the password that follows a flag.
func (c *command) byFlag(text string, word span) span {
	for _, flag := range c.flags {
		if secret := c.after(flag, text, word); secret.found() {
			c.program = program{} // in sshpass -p X rsync -p, the second is not sshpass's
			return secret
		}
	}
	if secret := c.byPair(text, word); secret.found() {
		return secret
	}
	return c.byUser(text, word)
}

// byPair finds the secret in an argument that has a name before it, as in -b NAME=X and -U USER%X.
func (c *command) byPair(text string, word span) span {
	var separator string
	switch flag := c.current; {
	case c.name == "curl" && strings.HasPrefix(flag, "-b") && strings.HasPrefix(text[word.end:], "="): // -bNAME=X
		return value(text, word.end+1, bare)
	case c.name == "curl" && (flag == "--cookie" || isShortFlags(flag) && strings.HasSuffix(flag, "b")): // without "=" it names a file
		separator = "="
	case flag == "--from-literal" && c.name != "configmap":
		separator = "="
	case slices.Contains(sambaPrograms, c.name) && (strings.HasPrefix(flag, "-U") || flag == "--user"):
		separator = "%"
	default:
		return span{}
	}
	// The bound keeps the cost linear in a text of nothing but such flags. A browser's cookies are the longest.
	const longestPair = 8192
	text = text[:min(word.end+longestPair, len(text))]
	pair := flagValue(text, word)
	name, _, isPair := strings.Cut(pair.in(text), separator)
	if !isPair {
		return span{}
	}
	start := pair.start + len(name) + len(separator)
	if start == pair.end && !isQuote(text[pair.start-1]) && quoteAt(text, start) != "" { // NAME='X'
		return value(text, start, bare)
	}
	return span{start, pair.end}
}

// flagValue returns the argument after a flag, or what is joined to it, as in --user=X.
func flagValue(text string, flag span) span {
	if next, _ := argumentAfter(text, flag.end); next.found() {
		return next
	}
	return value(text, skip(text, flag.end, func(c byte) bool { return c == '=' }), bare)
}

var sambaPrograms = []string{"smbclient", "smbget", "smbcacls", "rpcclient", "net"}

func isShortFlags(word string) bool { return len(word) > 1 && word[0] == '-' && word[1] != '-' }

func (c *command) after(flag, text string, word span) span {
	if !strings.HasPrefix(c.current, flag) {
		return span{}
	}
	at := word.start + len(flag)
	if next, _ := argumentAfter(text, at); next.found() {
		isSentence := flag == "by" && !isQuote(text[next.start-1]) && !looksRandom(next.in(text))
		if c.isAttached || isSentence || text[next.start] == '-' {
			return span{}
		}
		return next
	}
	if strings.HasPrefix(text[at:], "=") {
		return value(text, at+1, bare)
	}
	if isShortFlag := len(flag) == 2 && flag[0] == '-'; !isShortFlag || skipSpace(text, at) > at {
		return span{}
	}
	secret := value(text, at, bare)
	// A list may go on after a flag with no value, and docker run --name mysql -p3306:3306 names ports.
	from, to, isPair := strings.Cut(secret.in(text), ":")
	isAfterArgument := secret.start > at && strings.IndexAny(secret.in(text), ",]}") == 0
	if isAfterArgument || isPair && isNumber(from) && isNumber(to) {
		return span{}
	}
	return secret
}

// secretReaders are in the commands that read a secret from standard input.
var secretReaders = []string{"--password-stdin", "--with-token", "--passphrase-fd", "secret set ", "secret put ", "sudo -S", "chpasswd"}

// byPipe finds the secret in echo X | docker login --password-stdin.
func byPipe(text string, word span) span {
	if name := word.in(text); name != "echo" && name != "printf" {
		return span{}
	}
	// The bound keeps the cost linear in a text of nothing but such words.
	const longestCommand = 512
	text = text[:min(word.end+longestCommand, len(text))]
	printed, _ := argumentAfter(text, word.end)
	if option := printed.in(text); option == "-n" || option == "%s" {
		printed, _ = argumentAfter(text, printed.end)
	}
	if !printed.found() {
		return span{}
	}
	reader, isPiped := strings.CutPrefix(strings.TrimLeft(text[printed.end:], "\\\"' "), "|")
	reader = restOfLine(reader, 0).in(reader)
	if !isPiped || !slices.ContainsFunc(secretReaders, func(sign string) bool { return strings.Contains(reader, sign) }) {
		return span{}
	}
	return printed
}

// byUser finds the password in -u user:password.
func (c *command) byUser(text string, word span) span {
	flag := c.current
	if flag[0] != '-' || c.name == "docker" || c.name == "podman" { // there it is user:group
		return span{}
	}
	// The bound keeps the cost linear in a text of nothing but such flags.
	const longestLogin = 512
	text = text[:min(word.end+longestLogin, len(text))]
	isShort := c.name == "curl" && isShortFlags(flag)
	var login span
	switch {
	case isShort && strings.HasPrefix(flag, "-u") && len(flag) > len("-u"):
		login = bare(text, word.start+len("-u"))
	case flag == "-u", flag == "--user", flag == "--proxy-user", isShort && strings.HasSuffix(strings.ToLower(flag), "u"):
		login = flagValue(text, word)
	}
	user, password, _ := strings.Cut(login.in(text), ":")
	if c.name != "curl" && isNumber(user) && isNumber(password) || strings.HasPrefix(password, "//") {
		return span{}
	}
	if password == "" && strings.HasSuffix(login.in(text), ":") { // a key as the user, with no password
		return unlessPlainWord(text, span{login.start, login.end - 1})
	}
	return span{login.end - len(password), login.end}
}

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
