//go:build e2e

package codex

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

const prompt = "Find the slow request. Never touch config/prod.yaml."

func TestTwoCompactions(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]setup{"direct tools, local summary": directTools, "code mode, remote summary": codeMode} {
		t.Run(name, func(t *testing.T) {
			u := installed(t, setup)
			u.work("alpha", true)
			u.exec()
			first := u.restored(1)
			recall := u.checkWork(first, "alpha")
			harness.Lacks(t, first, prompt) // Codex keeps it itself

			u.model.Plan(step{runs: recall})
			u.resume("Look at the whole log.")
			request, _ := u.model.last()
			if !slices.ContainsFunc([]string{"0", "1", "2", "3"}, func(n string) bool {
				return strings.Contains(request.lastOutput(), logOf("alpha"+n+".log"))
			}) {
				t.Errorf("%s gave the model:\n%.500s", recall, request.lastOutput())
			}
			if u.restored(1) != first {
				t.Error("resuming changed the context")
			}

			u.work("beta", true)
			u.resume("Now the other service.")
			second := u.restored(2)
			u.checkWork(second, "beta")
			harness.Lacks(t, second, "Reading alpha0.log now.", noteOn("alpha"))
			request, _ = u.model.last()
			harness.Contains(t, strings.Join(request.texts("user"), "\n"), prompt, "Now the other service.")
		})
	}
}

func TestManualCompaction(t *testing.T) {
	t.Parallel()
	// Each returns the server that takes the next prompt.
	for name, then := range map[string]func(*user, *server) *server{
		"once": func(_ *user, s *server) *server { return s },
		"twice in a row": func(_ *user, s *server) *server {
			s.compact()
			return s
		},
		"quit and resume": func(u *user, s *server) *server { return u.reopen(s, "thread/resume") },
		"quit and fork":   func(u *user, s *server) *server { return u.reopen(s, "thread/fork") },
	} {
		t.Run(name, func(t *testing.T) {
			u := installed(t, directTools)
			u.work("alpha", false)
			s := u.newThread()
			s.say(prompt)
			s.compact()
			harness.Contains(t, s.told(), "tokenstamp will restore")
			_, compactions := u.model.last()
			if name == "twice in a row" {
				compactions++
			}

			s = then(u, s)
			s.say("Go on.")
			context := u.restored(compactions)
			harness.Contains(t, context, "Reading alpha0.log now.", "echo two", "Done.")
			harness.Contains(t, s.told(), "tokenstamp restored")

			u.reopen(s, "thread/resume").say("And again.")
			if u.restored(compactions) != context {
				t.Error("resuming changed the context")
			}
		})
	}
}

func (u *user) reopen(old *server, method string) *server {
	old.quit()
	s := u.server()
	s.open(method, object{"threadId": old.thread})
	return s
}

func TestBudgetKeepsTheNewest(t *testing.T) {
	t.Parallel()
	const budget = 500
	u := installed(t, directTools)
	u.Env = append(u.Env, "TOKENSTAMP_BUDGET=500")
	u.work("alpha", true)
	u.exec()

	context := u.restored(1)
	if n := tokens.Count(context); n > budget {
		t.Errorf("%d tokens were restored, over the budget of %d", n, budget)
	}
	harness.Contains(t, context, "echo two")
	harness.Lacks(t, context, "Reading alpha0.log now.")
	note := regexp.MustCompile(`did not fit: tokenstamp recall (\d+)`).FindStringSubmatch(context)
	if note == nil {
		t.Fatalf("nothing says what is left out:\n%s", context)
	}
	harness.Contains(t, u.Tokenstamp("recall", note[1]), "Reading alpha0.log now.", logOf("alpha0.log"))
}

func TestJevChoosesWhatStays(t *testing.T) {
	t.Parallel()
	jev := jevtest.New(t)
	jev.Answer(func(question string) float64 {
		if question == "result_t2" {
			return 0.9
		}
		return 0.1
	})
	u := installed(t, directTools)
	u.Env = append(append(u.Env, jev.Env()...), "TOKENSTAMP_SCORER=auto")
	u.work("alpha", true)
	u.exec()

	context := u.restored(1)
	harness.Contains(t, context, logOf("alpha1.log"))
	harness.Lacks(t, context, logOf("alpha0.log"))
	if n := len(jev.Requests()); n != 1 {
		t.Errorf("Jev was asked %d times, want once: SessionStart uses what PreCompact saved", n)
	}
}

func TestHookStartsTheDashboard(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:43127"
	u := installed(t, directTools)
	u.Env = append(u.Env, "TOKENSTAMP_DASHBOARD=")
	u.work("alpha", true)
	s := u.newThread()
	s.say(prompt)
	harness.Contains(t, s.told(), "Dashboard: "+url+"/?token=")
	secret := regexp.MustCompile(`\?token=\w+`).FindString(s.told())
	s.quit()

	response, err := http.Get(url + "/api/history" + secret)
	harness.Must(t, err)
	defer response.Body.Close()
	history, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	harness.Contains(t, string(history), s.thread, `"restored"`)
}

func TestACancelledCompactionIsNotRecorded(t *testing.T) {
	t.Parallel()
	u := installed(t, directTools)
	u.work("alpha", false)
	s := u.newThread()
	s.say(prompt)

	isAsked, isCancelled := make(chan struct{}), make(chan struct{})
	u.model.beforeSummary = func() {
		close(isAsked)
		select {
		case <-isCancelled:
		case <-t.Context().Done():
		}
	}
	s.send("thread/compact/start", object{"threadId": s.thread})
	turn := s.await("method", "turn/started").Get("params.turn.id").Str
	s.await("method", "hook/completed")
	<-isAsked
	s.send("turn/interrupt", object{"threadId": s.thread, "turnId": turn})
	ended := s.await("method", "turn/completed").Get("params.turn.status").Str
	close(isCancelled)
	harness.Contains(t, s.told(), "tokenstamp will restore")
	s.say("Not now.")
	if records := u.Runs(); ended != "interrupted" || len(records) > 0 {
		t.Fatalf("the compaction was %s, and the history has %+v", ended, records)
	}

	s.compact()
	s.say("Go on.")
	harness.Contains(t, u.restored(2), "Reading alpha0.log now.")
	if records := u.Runs(); len(records) != 1 || records[0].Trigger != "manual" || records[0].Restored.Tokens == 0 {
		t.Errorf("the history has %+v", records)
	}
}

func TestALongTurnAtTheLimitThatInstallSets(t *testing.T) {
	t.Parallel()
	const limit = 30_000
	u := installed(t, directTools)
	u.Tokenstamp("install", "codex", "--compact-at", "30k")
	u.model.bills = true
	for i := range 56 {
		name := fmt.Sprint(i, ".log")
		u.Write(name, logOf(name))
		u.model.Plan(step{says: "Reading " + name + " now.", runs: "cat " + name})
	}
	u.exec()

	request, compactions := u.model.last()
	if compactions < 10 || len(u.Runs()) != compactions {
		t.Errorf("%d compactions, and %d records", compactions, len(u.Runs()))
	}
	if given := float64(tokens.Count(request.restored()[0])); given > 0.22*limit || given < 0.12*limit {
		t.Errorf("what is restored is billed as %v tokens, want about a fifth of %d", given, limit)
	}
	for i, billed := range u.model.billed[1:] {
		if billed < u.model.billed[i] && billed > limit*7/10 {
			t.Errorf("a compaction left %d tokens", billed)
		}
	}
	harness.Contains(t, u.Tokenstamp("recall", "--project", "--search", "Reading 0.log now"), "Reading 0.log now.")
}
