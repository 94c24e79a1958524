package redact

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// commands have X where a secret stands. Their arguments hold no spaces.
var commands = []string{
	"mysql -uroot -pX app", "/usr/bin/mysqldump -h db -P 3306 -pX app", "sshpass -p X ssh -p 22 host", "sshpass -pX ssh host",
	"docker login -u ann -p X registry.example", "az login --service-principal -u app -p X", "redis-cli -h cache -p 6379 -a X ping",
	"docker exec db mysql -pX", "sqlcmd -U sa -P X", "keytool -list -storepass X", "deploy --password X --verbose",
	"curl -uadmin:X example.com", "curl -u admin:X example.com", "curl -sSu admin:X example.com", "curl --user=admin:X example.com",
	"docker exec web curl -u admin:X example.com",
	"aws configure set aws_secret_access_key X", "npm config set //registry.example/:_authToken X", "setx API_TOKEN X",
	"gh secret set DB_PASSWORD --body X", "gh secret set DEPLOY -b X", "az keyvault secret set --name db --value X",
	"env STRIPE_KEY_LIVE=X run", "env GITHUB_TOKEN_2=X run", "env DB_PW=X run", "env apiKey2=X run",
	"psql postgres://ann:X@db:5432/app", "curl https://files.example/a.zip?sv=1&sig=X", "curl https://s3.example/a?X-Amz-Signature=X",
	"curl https://hooks.slack.com/X",
	"curl -b sessionid=X example.com", "curl -sSb id=X example.com", "curl -bid=X example.com", "curl --cookie id=X example.com",
	"kubectl create secret generic db --from-literal=k=X", "kubectl create secret generic db --from-literal k=X",
	"smbclient -U u%X //files/share", "smbclient //files/share -Uu%X", "rpcclient --user=u%X files",
	"rabbitmqctl add_user u X", "rabbitmqctl -n rabbit change_password u X",
	"htpasswd -b users ann X", "htpasswd -c -b users ann X", "htpasswd -nbBC 10 ann X", "ConvertTo-SecureString X -AsPlainText -Force",
}

func TestCommandsAsLinesAndAsLists(t *testing.T) {
	encode := func(value any) string {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	spellings := map[string]func(line string) string{
		"a line":           func(line string) string { return line },
		"a line in JSON":   func(line string) string { return encode(map[string]string{"command": "cd app\n" + line}) },
		"a continued line": func(line string) string { return strings.ReplaceAll(line, " ", " \\\n  ") },
		"that in JSON":     func(line string) string { return encode(strings.ReplaceAll(line, " ", " \\\n  ")) },
		"a list":           func(line string) string { return encode(strings.Fields(line)) },
		"a list in JSON":   func(line string) string { return encode(encode(strings.Fields(line))) },
		"a list in Python": func(line string) string { return "run(['" + strings.ReplaceAll(line, " ", "',\r\n  '") + "'])" },
	}
	for name, spell := range spellings {
		for _, command := range commands {
			for _, secret := range []string{"swordfish", "Zq9/x+Zq9=", "20241231"} {
				fill := strings.NewReplacer("X-Amz", "X-Amz", "X", secret).Replace
				want := spell(strings.NewReplacer("X-Amz", "X-Amz", "X", Mask).Replace(command))
				if got := Text(spell(fill(command))); got != want {
					t.Errorf("as %s:\n got %s\nwant %s", name, got, want)
				}
			}
		}
	}
}

func TestSecretsInOtherPlaces(t *testing.T) {
	const secret = "Zq9x7Kw2mP"
	for _, form := range []string{
		"git clone https://X@example.com/a.git", "https://ann:X@example.com/@scope/a", "https://ann:X@example.com:8443/a", "https://discord.com/api/webhooks/X",
		"CREATE USER ann WITH PASSWORD 'X';", "alter role ann password 'X'", "CREATE USER 'ann'@'%' IDENTIFIED BY 'X';",
		"ALTER USER ann IDENTIFIED WITH caching_sha2_password BY 'X'", "create user ann identified by 'X'", "SET a = PASSWORD('X')",
		"<password>X</password>", "<db><apiKey>X</apiKey></db>", `<add name="ApiKey" value="X"/>`, "- name: DB_PASSWORD\n  value: X",
		"**Password:** X", "**Password**: X", "- **API key:** `X`",
		`API_KEY: str = "X"`, `token: Optional[str] = "X"`, `const apiKey: string = 'X';`, `const API_KEY: &str = "X";`, `var apiKey string = "X"`,
		"machine example.com login ann password X", "set API_KEY to X first", "stripe_key_live: X", `mysql -p'X' app`, "curl -u X: example.com",
		"echo X | docker login -u ann --password-stdin", `printf '%s' "X" | gh secret set DEPLOY`, "echo -n 'X' | sudo -S ls", "openssl enc -aes256 -k X",
		"create user ann identified by X;", `<wsse:Password Type="text">X</wsse:Password>`, `<password>X<\/password>`, "| Password | X |",
		"password: |\n  X\nuser: ann", "password：X", "API_KEY ?= X", `user.setPassword("X")`,
		"vault login X", "vault login -no-print X && ls", `["vault","login","X"]`, `ConvertTo-SecureString -String "X" -AsPlainText`,
	} {
		for _, spell := range []func(string) string{strings.Clone, func(text string) string { return strings.ReplaceAll(text, `"`, `\"`) }} {
			text := spell(strings.ReplaceAll(form, "X", secret))
			if got, want := Text(text), spell(strings.ReplaceAll(form, "X", Mask)); got != want {
				t.Errorf("Text(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestLoginsInURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://ann:a/b@example.com/c":            "https://ann:*@example.com/c",
		"redis://:12/a@b@cache:6379/0":             "redis://:*@cache:6379/0",
		"https://abc123:x-oauth-basic@example.com": "https://*@example.com",
		"https://a.example/?next=ftp://ann:pw@b":   "https://a.example/?next=ftp://ann:*@b",
	} {
		if got, want := Text(text), strings.ReplaceAll(want, "*", Mask); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestKeysWithADotAfterTheirPrefix(t *testing.T) {
	for _, prefix := range dottedPrefixes {
		if got := Text("use " + prefix + "." + strings.Repeat("Zq9x", 6) + ".rest now"); got != "use "+Mask+" now" {
			t.Errorf("got %q", got)
		}
	}
}

func TestALongRandomValueIsMaskedWhole(t *testing.T) {
	if got := Text("stripe_key_live=" + strings.Repeat("Zq9x", 500) + " next"); got != "stripe_key_live="+Mask+" next" {
		t.Errorf("got %.80q", got)
	}
}

func TestEveryTellingWordIsNoticed(t *testing.T) {
	for _, word := range slices.Concat(secretParts, secretEndings, secretWords) {
		if text := "MY_" + strings.ToUpper(word) + "=abc"; Text(text) == text {
			t.Errorf("%s is not masked", text)
		}
	}
}

func TestLookalikesStay(t *testing.T) {
	for _, text := range []string{
		"sk-learn-migration-notes.md", "git switch sk-learn-v2-upgrade-plan", "docker run -u 1000:1000 app", "docker run --user app:app -p 80:80 web",
		`["docker","run","-u","1000:1000"]`, "no key: set TYPESAFE_API_KEY, or use the local scorer", "set TYPESAFE_API_KEY to your key",
		"mysql -u root -p app", `["mysql","-p","app"]`, `["mysql","-p"]`, "docker run --name mysql -p3306:3306 mysql", "mysql -e 'select 1' && find . -print",
		"ls /var/lib/mysql/data -pl", "sshpass -e ssh -p 2222 host", "docker login\nmkdir -p out", "redis-cli ping | grep -a PONG",
		"KEY_FILE=id.pem", "token_count: 1200", "keyCode: 13", "auth_mode=basic", "SSH_AUTH_SOCK=/tmp/agent",
		"ssh://git@example.com/a.git", "https://ann@example.com/a", "https://example.com/@scope/a", "http://[::1]:80/a@b", "https://example.com/docs/webhooks/setup",
		"<key>CFBundleName</key>", "give <password> here", `["user","password","email"]`, `"enter a password " + name + "!"`,
		"grep API_KEY src/v2/file1.go", "the bug was identified by Ann", "press the key 'q' to quit", "sig=1", "a key to success",
		"echo done | tee log", "echo ok && sudo -S ls", "| Password | What it is for |", `getPassword("prompt")`, "hashPassword(input1234)",
		"SG.population_by_region", "grep password | base64url", "<password>, <password>",
		"htpasswd -c users ann && ls", "run vault login first", "vault login -method=ldap username=ann2", "ConvertTo-SecureString takes a string",
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestUserWords(t *testing.T) {
	for text, want := range map[string]string{
		"fix <b>this</b> in <file_name>, for Vec<my_type>":                                 "fix <b>this</b> in <file_name>, for Vec<my_type>",
		"<bash-stdout>OUT</bash-stdout><bash-stderr>OUT</bash-stderr>":                     "",
		"see <local-command-stdout>OUT</local-command-stdout> and go on":                   "see  and go on",
		"<user_shell_command>\n<result>OUT</result>\n</user_shell_command>":                "",
		"<skill>\r\nOUT\r\n</skill>\r\nuse it":                                             "use it",
		`<skill_content name="a">OUT</skill_content>`:                                      "",
		"<task-notification>OUT</task-notification>\nRead the output":                      "Read the output",
		"<system-reminder>OUT</system-reminder>mine<system-reminder>OUT</system-reminder>": "mine",
		"<bash-stdout>OUT</bash-stdout>OUT</bash-stdout>":                                  "",
		"<bash-stdout><bash-stdout>OUT</bash-stdout>OUT</bash-stdout>mine":                 "mine",
		"mine\n<subagent_notification>OUT, cut sh":                                         "mine",
		"<tokenstamp-context>\n[result]\nOUT\n</tokenstamp-context>":                       "",
		"Base directory for this skill: /a\n\nOUT":                                         "",
		"read it\nCalled the Read tool with the following input: {}\nOUT":                  "read it",
		"\uFEFF <bash-stdout>OUT, cut sh":                                                  "",
		"$ cat .env\nOUT":                                                                  "$ cat .env",
	} {
		if got := UserWords(text); got != want {
			t.Errorf("UserWords(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestPairsInQuotes(t *testing.T) {
	for text, want := range map[string]string{
		`curl -b "sessionid=hunter2; theme=dark" example.com`:      `curl -b "sessionid=[redacted]" example.com`,
		`kubectl create secret generic db --from-literal=k='a b'`:  `kubectl create secret generic db --from-literal=k='[redacted]'`,
		`curl -b cookies.txt example.com`:                          `curl -b cookies.txt example.com`,
		`kubectl create configmap app --from-literal=colour=green`: `kubectl create configmap app --from-literal=colour=green`,
		`def add_user(name, role)`:                                 `def add_user(name, role)`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestMaskingTwiceChangesNothing(t *testing.T) {
	for _, command := range commands {
		line := strings.ReplaceAll(command, "X", "hunter2Hunter2")
		list, _ := json.Marshal(strings.Fields(line))
		for _, text := range []string{line, string(list), "[" + line + "]"} {
			if once := Text(text); Text(once) != once {
				t.Errorf("%q becomes %q", once, Text(once))
			}
		}
	}
}

func FuzzText(f *testing.F) {
	for _, command := range commands {
		f.Add(command)
	}
	f.Add("<a-b><password>x</password></a-b> IDENTIFIED BY 'x' a://b:c/d@e **pw:** x: str = y")
	f.Fuzz(func(t *testing.T, text string) {
		// What is left is pieces of the text, in order.
		rest := text
		for piece := range strings.SplitSeq(Text(text), Mask) {
			var found bool
			if _, rest, found = strings.Cut(rest, piece); !found {
				t.Fatalf("Text(%q) = %q", text, Text(text))
			}
		}
		if words := UserWords(text); len(words) > len(text) {
			t.Errorf("UserWords(%q) = %q", text, words)
		}
	})
}
