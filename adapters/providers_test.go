package adapters_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/internal/dev/apirules"
)

// A provider writes turns in its API's format, and says what that API would refuse.
type provider struct {
	format, key string
	first       string   // the user's first message
	outputs     []string // the shapes of a result
	items       func(turn) []string
	refuses     func(items []gjson.Result) string
}

const start = `{"role":"user","content":"Start."}`

var long = `"` + strings.Repeat(`a line of \"output\" é\n`, 60) + `"`

var providers = []provider{
	{"anthropic", "messages", start, blockOutputs("text", `{"type":"image","source":{"data":"AAAA"}}`), anthropicItems, apirules.Anthropic},
	{"openai-chat", "messages", start, blockOutputs("text", `{"type":"image_url","image_url":{"url":"AAAA"}}`), chatItems, apirules.Chat},
	{"openai-responses", "input", start, blockOutputs("input_text", `{"type":"input_image","image_url":"AAAA"}`), responsesItems, apirules.Responses},
	{"gemini", "contents", `{"role":"user","parts":[{"text":"Start."}]}`, []string{
		`{"output":"ok"}`, `{ "result" : ` + long + `}`, `{"error":` + long + `}`, `{"stdout":` + long + `,"status":1}`,
		`{"output":` + long + `},"parts":[{"inlineData":{"data":"AAAA"}}]`,
	}, geminiItems, apirules.Gemini},
	{"bedrock", "messages", `{"role":"user","content":[{"text":"Start."}]}`, []string{
		`[{"text":"ok"}]`, `[]`, `[{"text":` + long + `}]`, `[{"json":{"log":` + long + `}}, {"text":` + long + `}]`,
		`[{"text":` + long + `},{"image":{"source":{"bytes":"AAAA"}}}]`,
	}, bedrockItems, apirules.Bedrock},
	{"vercel", "messages", start, []string{
		`{"type":"text","value":"ok"}`, `{"type":"error-text","value":` + long + `}`, `{"type":"json","value":{"log":` + long + `}}`,
		`{"type":"error-json","value":[` + long + `]}`, `{"type":"content","value":[{"type":"text","text":` + long + `}]}`,
		`{"type":"content","value":[{"type":"text","text":` + long + `},{"type":"image-data","data":"AAAA"}]}`,
	}, vercelItems, apirules.Vercel},
}

func blockOutputs(textType, image string) []string {
	block := fmt.Sprintf(`{"type":%q,"text":%s}`, textType, long)
	return []string{`"ok"`, long, "[" + block + "]", "[" + block + ", " + block + "]", "[" + block + "," + image + "]"}
}

// A turn is one response of the model, and the answers to its calls.
type turn struct {
	thinks, speaks, interrupted bool
	cached                      bool // a cache breakpoint ends it
	reminded                    bool // a system message follows it
	gateway                     bool // its thinking is spelled in the format's other way
	ids, outputs                []string
}

// kept is a member that no format knows, spelled as no encoder would. It must outlive every edit of its object.
const kept = `"x_kept" : [1.50, "\u00e9<\ud83d"]`

// breakpoint is in the value of every cache breakpoint, and signed begins the signature of Claude's thinking.
const breakpoint, signed = `"ephemeral"`, `"signed-`

func drawTurns(t *rapid.T, outputs []string) []turn {
	rarely := rapid.SampledFrom([]bool{false, false, false, true})
	turns := make([]turn, rapid.IntRange(1, 6).Draw(t, "turns"))
	for i := range turns {
		turns[i] = turn{
			thinks:      rapid.Bool().Draw(t, "thinks"),
			speaks:      rapid.Bool().Draw(t, "speaks"),
			interrupted: rapid.Bool().Draw(t, "interrupted"),
			cached:      rarely.Draw(t, "cached"),
			reminded:    rarely.Draw(t, "reminded"),
			gateway:     rapid.Bool().Draw(t, "gateway"),
			outputs:     rapid.SliceOfN(rapid.SampledFrom(outputs), 1, 3).Draw(t, "outputs"),
		}
		for j := range turns[i].outputs {
			turns[i].ids = append(turns[i].ids, fmt.Sprintf("c%d_%d", i, j))
		}
	}
	return turns
}

func when(condition bool, items ...string) []string {
	if condition {
		return items
	}
	return nil
}

// each fills a template with the id, the kept member and the output of each call.
func (u turn) each(template string) []string {
	var items []string
	for i, id := range u.ids {
		items = append(items, strings.NewReplacer("$id", id, "$kept", kept, "$output", u.outputs[i]).Replace(template))
	}
	return items
}

// ending adds a member to the last of some objects, if the turn is cached.
func (u turn) ending(member string, objects []string) []string {
	if last := len(objects) - 1; u.cached {
		objects[last] = "{" + member + "," + objects[last][1:]
	}
	return objects
}

func (u turn) signature() string { return `"signature":` + signed + u.ids[0] + `"` }

func (u turn) reminder() []string { return when(u.reminded, `{"role":"system","content":"Hurry."}`) }

func list(items ...[]string) string {
	return "[ " + strings.Join(slices.Concat(items...), " ,\n  ") + "\n]"
}

const cacheControl = `"cache_control":{"type":` + breakpoint + `}`

func anthropicItems(u turn) []string {
	said := list(when(u.thinks, `{"type":"thinking",`+u.signature()+`}`), when(u.speaks, `{"type":"text","text":"Next."}`),
		u.each(`{"type":"tool_use","id":"$id","name":"run","input":{},$kept}`))
	answered := list(u.ending(cacheControl, u.each(`{"type":"tool_result","content":$output,"tool_use_id":"$id",$kept}`)),
		when(u.interrupted, `{"type":"text","text":"Wait."}`))
	return append([]string{`{"role":"assistant","content":` + said + `}`, `{"content": ` + answered + `, "role":"user"}`}, u.reminder()...)
}

func chatItems(u turn) []string {
	members := slices.Concat([]string{`"tool_calls":` + list(u.each(`{"id":"$id",$kept,"function":{"name":"run","arguments":"{}"}}`))},
		when(u.thinks && !u.gateway, `"reasoning_content":"Hm."`), when(u.thinks && u.gateway, `"thinking_blocks":[{`+u.signature()+`}]`),
		when(u.speaks, `"content":"Next."`), when(!u.speaks, `"content":null`))
	if u.interrupted {
		slices.Reverse(members)
	}
	return slices.Concat([]string{`{"role":"assistant", ` + strings.Join(members, ", ") + `}`},
		u.ending(cacheControl, u.each(`{"role":"tool","tool_call_id":"$id","content":$output,$kept}`)),
		when(u.interrupted, `{"role":"user","content":"Wait."}`), u.reminder())
}

func responsesItems(u turn) []string {
	kind := "reasoning"
	if u.gateway {
		kind = "item_reference"
	}
	return slices.Concat(when(u.thinks, fmt.Sprintf(`{"type":%q,"id":"rs","x_calls":%d}`, kind, len(u.ids))),
		when(u.speaks, `{"type":"message","role":"assistant","content":"Next."}`),
		u.each(`{"type":"function_call","call_id":"$id","name":"run","arguments":"{}",$kept}`),
		u.each(`{"output":$output,"type":"function_call_output","call_id":"$id",$kept}`),
		when(u.interrupted, `{"role":"user","content":"Wait."}`), u.reminder())
}

func geminiItems(u turn) []string {
	calls := u.each(`{"functionCall":{"name":"run_$id","args":{}},$kept}`)
	if u.thinks {
		calls[0] = fmt.Sprintf(`{"thoughtSignature":"c2ln","x_calls":%d,`, len(calls)) + calls[0][1:]
	}
	answered := list(u.each(`{"functionResponse":{"name":"run_$id",$kept,"response":$output}}`))
	return append([]string{`{"role":"model","parts":` + list(when(u.speaks, `{"text":"Next."}`), calls) + `}`, `{"parts": ` + answered + `, "role":"user"}`},
		when(u.interrupted, `{"role":"user","parts":[{"text":"Wait."}]}`)...)
}

func bedrockItems(u turn) []string {
	said := list(when(u.thinks, `{"reasoningContent":{"reasoningText":{`+u.signature()+`}}}`), when(u.speaks, `{"text":"Next."}`),
		u.each(`{"toolUse":{"toolUseId":"$id","name":"run","input":{},$kept}}`))
	answered := list(u.each(`{"toolResult":{"content":$output,"toolUseId":"$id",$kept}}`),
		when(u.interrupted, `{"text":"Wait."}`), when(u.cached, `{"cachePoint":{"type":`+breakpoint+`}}`))
	return []string{`{"role":"assistant","content":` + said + `}`, `{"content": ` + answered + `, "role":"user"}`}
}

func vercelItems(u turn) []string {
	options := `{"openai":{"itemId":"rs"}}`
	if u.gateway {
		options = `{"anthropic":{` + u.signature() + `}}`
	}
	said := list(when(u.thinks, `{"type":"reasoning","text":"","providerOptions":`+options+`}`), when(u.speaks, `{"type":"text","text":"Next."}`),
		u.each(`{"type":"tool-call","toolCallId":"$id","toolName":"run","input":{},$kept}`))
	answered := `{"role":"tool","content":` + list(u.each(`{"type":"tool-result","output":$output,"toolCallId":"$id","toolName":"run",$kept}`)) + `}`
	return slices.Concat([]string{`{"role":"assistant","content":` + said + `}`},
		u.ending(`"providerOptions":{"anthropic":{"cacheControl":{"type":`+breakpoint+`}}}`, []string{answered}),
		when(u.interrupted, `{"role":"user","content":"Wait."}`), u.reminder())
}
