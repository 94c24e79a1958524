package activity

import "strings"

// RecallTool is the name of the tool. A host may put its server's name before it.
const RecallTool = "recall"

// RecallGuidance tells a model how to get text back. Each host says it once after a compaction.
const RecallGuidance = `To read a cut text, call the recall tool with the id in its mark; ` +
	`to find what was cut or said earlier, call it with a query of a few words. Without that tool, run the ` +
	`"tokenstamp recall" command in the mark (add --lines A:B or --grep RE), or "tokenstamp recall --project --search 'WORDS'".`

// IsRecall reports whether a call's name is the tool's, as any host spells it:
// recall, tokenstamp_recall, mcp__tokenstamp__recall and so on.
func IsRecall(name string) bool {
	server, ok := strings.CutSuffix(name, RecallTool)
	return ok && (server == "" || strings.Contains(server, "tokenstamp"))
}
