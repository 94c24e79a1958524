package activity

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	whole := func(kind Kind, files ...string) Activity { return Activity{Kind: kind, Files: files} }
	part := func(files ...string) Activity { return Activity{Kind: Read, Files: files, Partial: true} }
	for _, test := range []struct {
		tool, input string
		want        Activity
	}{
		{"Read", `{"file_path":"/src/a.go"}`, whole(Read, "/src/a.go")},
		{"read", `{"filePath":"C:\\src\\a.go","offset":10}`, part("C:/src/a.go")},
		{"mcp__files__read_file", `{"path":"a.go"}`, whole(Read, "a.go")},
		{"str_replace_editor", `{"command":"str_replace","path":"a.go"}`, whole(Edit, "a.go")},
		{"Write", `{"file_path":"a.go"}`, whole(Write, "a.go")},
		{"apply_patch", `"*** Begin Patch\n*** Update File: src/a.go\n"`, whole(Edit, "src/a.go")},
		{"Glob", `{}`, whole(Search)},
		{"WebFetch", `{}`, whole(Fetch)},
		{"Task", `{}`, whole(Guidance)},
		{"Read", `{"file_path":"AGENTS.md"}`, whole(Guidance, "AGENTS.md")},
		{"Bash", `{"command":"go test ./... | tail"}`, whole(Run)},
		{"Bash", `{"command":"cd src && cat a.go b.go"}`, whole(Read, "a.go", "b.go")},
		{"Bash", `{"command":"cat AGENTS.md a.go"}`, whole(Read, "AGENTS.md", "a.go")},
		{"Bash", `{"command":"sed -i s/x/y/ a.go"}`, whole(Edit, "a.go")},
		{"Bash", `{"command":"cat > a.go <<EOF\ncat b.go\nEOF"}`, whole(Write, "a.go")},
		{"Bash", `{"command":"cat <<EOF > a.go\ncat b.go\nEOF"}`, whole(Write, "a.go")},
		{"Bash", `{"command":"cat a.go > b.go"}`, whole(Write, "b.go")},
		{"Bash", `{"command":"tokenstamp recall 123"}`, whole(Recall)},
		{"shell", `{"command":["bash","-lc","git grep x"]}`, whole(Search)},
		{"exec_command", `{"cmd":"sed -n '1,80p' src/a.go"}`, part("src/a.go")},
		{"exec", `"await tools.exec_command({cmd: \"nl -ba a.go | head\"})"`, part("a.go")},
		{"unheard_of", `[1,2]`, whole(Run)},
		{"Bash", ``, whole(Run)},
	} {
		got := Of(test.tool, []byte(test.input))
		got.Commands = nil
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s %s: got %+v, want %+v", test.tool, test.input, got, test.want)
		}
	}
}

func TestSubject(t *testing.T) {
	deep := strings.Repeat("/folder", 30) + "/a.go"
	for input, want := range map[string]string{
		`{"file_path":"` + deep + `","limit":5}`:              "…" + deep[len(deep)-119:],
		`{"command":"view","path":"a.go"}`:                    "a.go",
		`{"path":"src","pattern":"func main"}`:                "func main",
		`{"command":["bash","-lc","make\ntest"]}`:             "bash -lc make test",
		`{"command":"API_TOKEN=hunter2hunter2 make"}`:         "API_TOKEN=[redacted] make",
		`"*** Begin Patch\n*** Update File: src/a.go\n"`:      "src/a.go",
		`"await tools.exec_command({cmd: \"go vet ./...\"})"`: "go vet ./...",
		`{"todos":[]}`: "",
	} {
		if got := Subject([]byte(input)); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

func TestChangesAndTheirResults(t *testing.T) {
	for _, test := range []struct{ script, output, want string }{
		{"cd app && git add -A && git commit -m \"$(cat <<'EOF'\nRound; half up\n\ngit push later\nEOF\n)\" && git push 2>&1 | tail -2",
			"[main 1a2b3c4] Round; half up\n   9f8e7d6..1a2b3c4  main -> main",
			`git commit -m "Round; half up" = 1a2b3c4, git push = 9f8e7d6..1a2b3c4`},
		{"git log --oneline; git commit -q -F - <<EOF\nRound up\nEOF\ngit push -u origin round",
			"9f8e7d6 An older commit\nremote: https://example.com/new\n * [new branch] round -> round",
			`git commit -q -F - <<<"Round up" = , git push -u origin round = new branch`},
		{"git commit -F - <<<\"Round up\"\ngit push", "[main 1a2b3c4] Round up", `git commit -F - <<<"Round up" = 1a2b3c4, git push = `},
		{"gh pr create -t A --body 'one\ntwo' && gh pr create -t B", "https://example.com/pull/1\nhttps://example.com/pull/2",
			"gh pr create -t A --body 'one' = https://example.com/pull/1, gh pr create -t B = https://example.com/pull/2"},
		{"CI=1 timeout 60 kubectl -n shop apply -f a.yaml || curl -X POST localhost/undo", "", "kubectl -n shop apply -f a.yaml = , curl -X POST localhost/undo = "},
		{`echo "git push"; grep commit a.go; git log push; git stash list; git tag; git push --dry-run; gh pr view 7 # rm x`, "", ""},
		{"git commit -m \"never closed\\", "", "git commit -m \"never closed\\ = "},
	} {
		input, _ := json.Marshal(map[string]string{"command": test.script})
		var got []string
		for _, c := range Of("Bash", input).Given(test.output, false).Commands {
			if c.Changes {
				got = append(got, c.Text+" = "+c.Result)
			}
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.script, strings.Join(got, ", "), test.want)
		}
	}
	for tool, want := range map[string]int{"mcp__github__create_pull_request": 1, "mcp__github__get_commit": 0, "pull_request_read": 0} {
		if got := Of(tool, []byte("{}")).Commands; len(got) != want {
			t.Errorf("%s has the commands %v", tool, got)
		}
	}
}

func FuzzCommandsOf(f *testing.F) {
	f.Add("a | b || c <<EOF\n'")
	f.Add("\\")
	f.Add("x=$(cat <<A")
	f.Fuzz(func(t *testing.T, script string) {
		for _, c := range CommandsOf(script) {
			if strings.Contains(c.Text, "\n") {
				t.Errorf("%q is not one line", c.Text)
			}
		}
	})
}
