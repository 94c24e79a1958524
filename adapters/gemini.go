package adapters

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// gemini is generateContent. The API also takes its names in snake case, as the Python SDK dumps them.
var gemini = format{
	name: "gemini",
	fit:  geminiFit,
	// A mark is an item of its own, because Vertex AI refuses a text beside a function's response.
	api: &api{read: readGemini, write: inBlocks("parts", cutGeminiResult), mark: `{"role":"user","parts":[{"text":%s}]}`},
	vocabulary: vocabulary{
		lists:        []string{"contents"},
		bareRequests: []selector{".contents"},
		carried: []selector{
			".thought", ".executableCode", ".executable_code", ".codeExecutionResult", ".code_execution_result", ".toolCall", ".toolResponse",
		},
		attachments: []attachmentKind{
			{block: ".inlineData", media: "inlineData.mimeType", data: "inlineData.data"},
			{block: ".inline_data", media: "inline_data.mime_type", data: "inline_data.data"},
			{block: ".fileData", name: "fileData.fileUri", media: "fileData.mimeType"},
			{block: ".file_data.file_uri", name: "file_data.file_uri", media: "file_data.mime_type"},
		},
		structured: []string{"args"},
	},
}

func geminiFit(item gjson.Result) fit {
	evidence := unfit
	for _, part := range rawjson.Elements(rawjson.Spelled(item, "parts")) {
		switch {
		case typeOf(part) != "":
			return unfit
		case rawjson.First(part, "functionCall", "function_call", "functionResponse", "function_response").IsObject():
			return certain
		case rawjson.Has(part, "text"), isKnownBlock(part):
			evidence = likely
		}
	}
	return evidence
}

func readGemini(items []gjson.Result) []*compaction.Message {
	messages := readEach(items, func(item gjson.Result) *compaction.Message {
		message := messageOf(item, partsOf(item.Get("parts"), geminiPart)...)
		switch item.Get("role").Str {
		case "model":
			message.Role = compaction.RoleAssistant
		case "function":
			message.Role = compaction.RoleTool
		case "":
			message.Role = compaction.RoleUser
		}
		// One signature stands for all the calls of a response.
		for _, part := range rawjson.Elements(item.Get("parts")) {
			if message.Role == compaction.RoleAssistant && rawjson.First(part, "thoughtSignature", "thought_signature").Exists() {
				requireCalls(message.Parts)
				break
			}
		}
		return message
	})
	requireAlternation(messages)
	all := turns(messages)
	for i := 1; i < len(all); i++ {
		pairByName(all[i-1], all[i])
	}
	return messages
}

// geminiPart names a result after its function, for pairByName.
func geminiPart(block gjson.Result) *compaction.Part {
	if call := rawjson.First(block, "functionCall", "function_call"); call.IsObject() {
		return compaction.ToolCall(call.Get("id").String(), call.Get("name").Str, rawjson.Bytes(call.Get("args")))
	}
	if answer := rawjson.First(block, "functionResponse", "function_response"); answer.IsObject() {
		return geminiResult(answer)
	}
	text := block.Get("text")
	if text.Type == gjson.String && !block.Get("thought").Bool() {
		return compaction.Text(rawjson.Text(text))
	}
	part := opaquePart(block)
	part.Unsent = text.Type == gjson.String // a summary of the thinking, for the user
	return part
}

func geminiResult(answer gjson.Result) *compaction.Part {
	response := answer.Get("response")
	output := response
	if text, ok := onlyText(response); ok {
		output = text
	}
	if media := answer.Get("parts").Array(); len(media) > 0 {
		output = typedList(append([]gjson.Result{output}, media...), func(i int, _ gjson.Result) (gjson.Result, bool) { return output, i == 0 })
	}
	part := resultPart(answer.Get("id").String(), output, rawjson.First(response, "error").Exists())
	part.Name = answer.Get("name").Str
	return part
}

// onlyText returns the value of an object that has one member, a string, as most responses are.
func onlyText(object gjson.Result) (text gjson.Result, ok bool) {
	members := 0
	object.ForEach(func(_, value gjson.Result) bool {
		text, members = value, members+1
		return members == 1
	})
	return text, object.IsObject() && members == 1 && text.Type == gjson.String
}

// pairByName ties responses without an id to their calls. Compaction pairs those in
// order, which is right unless the responses came in another order than the calls.
func pairByName(called, answered []*compaction.Part) {
	calls := slices.DeleteFunc(slices.Clone(called), func(part *compaction.Part) bool { return !isCall(part) })
	results := slices.DeleteFunc(slices.Clone(answered), func(part *compaction.Part) bool { return !isResult(part) })
	inOrder := slices.EqualFunc(calls, results, func(call, result *compaction.Part) bool { return call.Name == result.Name })
	for i, result := range results {
		if result.CallID == "" && inOrder {
			result.CallID = calls[i].ID // newer models give an id, which many clients do not repeat
		} else if result.CallID == "" {
			result.CallID = result.Name
		}
		result.Name = ""
	}
	for _, call := range calls {
		if call.ID == "" && !inOrder {
			call.ID = call.Name
		}
	}
}

func cutGeminiResult(block gjson.Result, cut *compaction.Part) string {
	path := "functionResponse.response"
	if !block.Get("functionResponse").IsObject() {
		path = "function_response.response"
	}
	response, text := block.Get(path), rawjson.Quote(cut.OutputText())
	if old, ok := onlyText(response); ok {
		start := old.Index - response.Index
		return rawjson.Set(block, path, response.Raw[:start]+text+response.Raw[start+len(old.Raw):])
	}
	// The API takes only an object, and gives these two names a meaning.
	if cut.IsError {
		return rawjson.Set(block, path, `{"error":`+text+`}`)
	}
	return rawjson.Set(block, path, `{"output":`+text+`}`)
}
