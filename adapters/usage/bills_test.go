package usage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

// responds adds one block of a response.
func (l *testLog) responds(message object) *testLog {
	message["role"], message["content"] = "assistant", []object{{"type": "text", "text": "ok"}}
	message["model"] = cmp.Or(message["model"], any(l.model))
	return l.claude("assistant", object{"message": message})
}

func figures(input, output int) object { return object{"input_tokens": input, "output_tokens": output} }

// exits adds the totals that Claude Code writes as it ends. They have no time.
func (l *testLog) exits(models object) *testLog {
	line, _ := json.Marshal(object{"type": "cost-state", "sessionId": l.id, "startTime": start.UnixMilli(), "modelUsage": models})
	l.lines = append(l.lines, string(line))
	return l
}

func sums(input, output int) object { return object{"inputTokens": input, "outputTokens": output} }

func checkBill(t *testing.T, r *Report, requests, input, output int) {
	t.Helper()
	if r.Requests != requests || r.Billed.Input != input || r.Billed.Output != output {
		t.Errorf("got %d requests with %+v, want %d with an input of %d and an output of %d", r.Requests, r.Billed, requests, input, output)
	}
}

func TestAnAdvisorIsBilledUnderItsOwnModel(t *testing.T) {
	usage := figures(130_000, 400)
	usage["iterations"] = []object{
		{"type": "message", "input_tokens": 64_000, "output_tokens": 40},
		{"type": "advisor_message", "model": opus, "input_tokens": 70_000, "output_tokens": 2000},
		{"type": "message", "input_tokens": 66_000, "output_tokens": 360},
	}
	l := newLog("s").user("go").responds(object{"id": "m", "usage": usage}).responds(object{"id": "m", "usage": usage})
	r := report(t, Query{}, l, l.fork("fork"))
	checkBill(t, r, 1, 200_000, 2400)
	if r.Models[1].Name != opus || r.Models[1].Billed.Total() != 72_000 || r.Long.Sessions != 0 || r.Sent.Startup > 66_000 {
		t.Errorf("got %+v, %+v and a start-up context of %d", r.Models, r.Long, r.Sent.Startup)
	}
}

func TestARelayThatRepeatsIDs(t *testing.T) {
	for _, id := range []string{"relay", "msg_00000000000000000000000000"} {
		a, b := newLog("a"), newLog("b")
		for i, l := range []*testLog{a, b} {
			l.user("go").responds(object{"id": id, "usage": figures(1000+i, 1)}).responds(object{"id": id, "usage": figures(1000+i, 50)})
			l.user([]object{{"type": "tool_result", "tool_use_id": "c", "content": "ok"}}).responds(object{"id": id, "usage": figures(2000+i, 50)})
		}
		checkBill(t, report(t, Query{}, a, b, a.fork("fork")), 4, 6002, 200)
	}
	same := newLog("s")
	for range 3 {
		same.user("go").responds(object{"id": "relay", "usage": figures(1000, 50)})
	}
	checkBill(t, report(t, Query{}, same), 3, 3000, 150)
}

func TestOutputThatWasLoggedEarlyIsALeast(t *testing.T) {
	marked := newLog("s").user("go").responds(object{"id": "m", "stop_reason": nil, "usage": figures(1000, 2)})
	unmarked := newLog("s").user("go").replies(Billed{Input: 1000, Output: 2}, object{"type": "text", "text": words(500)}).user("on").says(1600)
	for _, l := range []*testLog{marked, unmarked} {
		if r := report(t, Query{}, l); !r.OutputAtLeast || !strings.Contains(r.Page(false).Text(), "input, at least ") {
			t.Errorf("got\n%s", r.Page(false).Text())
		}
	}
	if report(t, Query{}, marked.responds(object{"id": "m", "stop_reason": "end_turn", "usage": figures(1000, 30)})).OutputAtLeast {
		t.Error("the last block has the whole output")
	}
}

func TestTheHostsTotalsAddWhatNoRecordHas(t *testing.T) {
	early := func(id string, input int) object {
		return object{"id": id, "stop_reason": nil, "usage": figures(input, 2)}
	}
	main, agent := newLog("s").user("go").responds(early("m1", 1000)), newLog("agent")
	agent.user("look").responds(early("m2", 300))
	for i, line := range agent.lines {
		agent.lines[i] = strings.Replace(line, `"sessionId":"agent"`, `"sessionId":"s","isSidechain":true,"agentId":"a1"`, 1)
	}
	// The totals have the whole output, a request for a summary, and another model's for a title.
	main.exits(object{"claude-test[1m]": sums(1300+5000, 2000), "claude-haiku-4-5": sums(40, 10)})
	r := report(t, Query{}, main, agent)
	checkBill(t, r, 2, 6340, 2010)
	if r.OutputAtLeast || len(r.Models) != 2 {
		t.Errorf("got %v and %+v", r.OutputAtLeast, r.Models)
	}

	// A fork and a resume both carry on from those totals.
	fork := main.fork("fork")
	fork.lines = fork.lines[:len(fork.lines)-1]
	fork.user("on").responds(early("m3", 1100)).exits(object{"claude-test[1m]": sums(6300+1100, 2100), "claude-haiku-4-5": sums(40, 10)})
	main.now = fork.now
	main.user("on").responds(early("m4", 1200)).exits(object{"claude-test[1m]": sums(6300+1200, 2300), "claude-haiku-4-5": sums(40, 10)})
	checkBill(t, report(t, Query{}, main, agent, fork), 4, 6340+1100+1200, 2010+100+300)
}

func TestTotalsByAnotherClockCountOnce(t *testing.T) {
	l := newLog("s")
	l.now = start.AddDate(0, 0, -1)
	l.user("go").responds(object{"id": "m", "usage": figures(1000, 50)}).exits(object{"claude-test": sums(1000, 50)})
	checkBill(t, report(t, Query{}, l), 1, 1000, 50)
}

func TestTotalsUnderAnotherNameCountOnce(t *testing.T) {
	l := newLog("s").user("go").responds(object{"id": "m", "model": "glm-5", "usage": figures(1000, 50)}).exits(object{opus: sums(1000, 50)})
	checkBill(t, report(t, Query{}, l), 1, 1000, 50)
}

func TestCodexThreadsThatReplayTheirParentsCounts(t *testing.T) {
	const parentID, parentsTurn = "01a0859c-2d00-7764-b8d3-b3ad428bbd77", "01a0859c-5410-77d6-beeb-266b27cb55b2"
	turn := func(l *testLog, id string, total, last int) *testLog {
		l.add(object{"type": "event_msg", "payload": object{"type": "task_started", "turn_id": id}}).message("user", "go").message("assistant", "ok")
		info := object{"total_token_usage": figures(total, 0), "last_token_usage": figures(last, 0)}
		return l.add(object{"type": "event_msg", "payload": object{"type": "token_count", "info": info}})
	}
	child := func(id, copiedTurn, ownTurn string) *testLog {
		l := newLog(id).add(object{"type": "session_meta", "payload": object{"id": id, "forked_from_id": parentID}})
		return turn(turn(l, copiedTurn, 1000, 1000), ownTurn, 2500, 1500)
	}
	byTurn := child("01a085a3-ce20-7e31-9b1f-af0cb9dda9cf", parentsTurn, "01a085a3-ce20-7000-9b1f-af0cb9dda9cf")
	byFigures := child("01a085a3-ce20-7a0d-820a-c4e87987dbce", "", "")
	checkBill(t, report(t, Query{}, turn(newRollout(parentID), parentsTurn, 1000, 1000), byTurn, byFigures), 3, 4000, 0)
	checkBill(t, report(t, Query{}, byTurn), 1, 1500, 0)
}

// export returns a session of OpenCode, with a request of each size, a minute apart.
func export(id string, bills ...Billed) *testLog {
	messages := []object{{"id": id + "-prompt", "type": "user", "text": "go"}}
	for i, b := range bills {
		messages = append(messages, object{
			"id": fmt.Sprint(id, i), "type": "assistant", "model": object{"id": opus}, "content": []object{{"type": "text", "text": "ok"}},
			"time":   object{"created": start.Add(time.Duration(i) * time.Minute).UnixMilli()},
			"tokens": object{"input": b.Input, "output": b.Output, "cache": object{"read": b.CacheRead, "write": b.CacheWrite}},
		})
	}
	return newLog(id).add(object{"info": object{"id": id}, "messages": messages})
}

func TestAnOpenCodeForkHasNewIDs(t *testing.T) {
	first, second := Billed{Input: 1000, Output: 20}, Billed{Input: 2000, Output: 30}
	checkBill(t, report(t, Query{}, export("parent", first), export("fork", first, second)), 2, 3000, 50)
}
