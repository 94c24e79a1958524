package activity

import (
	"reflect"
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	whole := func(kind Kind, files ...string) Activity { return Activity{Kind: kind, Files: files} }
	part := func(files ...string) Activity { return Activity{Read, files, true} }
	for _, test := range []struct {
		tool, input string
		want        Activity
	}{
		{"Read", `{"file_path":"/src/a.go"}`, whole(Read, "a.go")},
		{"read", `{"filePath":"C:\\src\\a.go","offset":10}`, part("a.go")},
		{"mcp__files__read_file", `{"path":"a.go"}`, whole(Read, "a.go")},
		{"str_replace_editor", `{"command":"str_replace","path":"a.go"}`, whole(Edit, "a.go")},
		{"Write", `{"file_path":"a.go"}`, whole(Write, "a.go")},
		{"apply_patch", `"*** Begin Patch\n*** Update File: src/a.go\n"`, whole(Edit, "a.go")},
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
		{"exec_command", `{"cmd":"sed -n '1,80p' src/a.go"}`, part("a.go")},
		{"exec", `"await tools.exec_command({cmd: \"nl -ba a.go | head\"})"`, part("a.go")},
		{"unheard_of", `[1,2]`, whole(Run)},
		{"Bash", ``, whole(Run)},
	} {
		if got := Of(test.tool, []byte(test.input)); !reflect.DeepEqual(got, test.want) {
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
