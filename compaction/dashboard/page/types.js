// What the server sends. Only the type checker reads this file.

/** @typedef {{tokens: number, chars: number}} Size */
/** @typedef {Size & {name: string, results: number}} ToolCut */
/**
 * @typedef {object} Run As summary.go writes it.
 * @property {string} id
 * @property {string} createdAt
 * @property {string} host
 * @property {string} sessionId
 * @property {string} trigger
 * @property {string} fallback
 * @property {boolean} imported
 * @property {Size} kept
 * @property {Size} cut
 * @property {ToolCut[]} tools
 */
/**
 * @typedef {object} Decision
 * @property {string} name
 * @property {string} inputPreview
 * @property {string} action
 * @property {string} reason
 * @property {number} keepResult
 * @property {number} resultChars
 * @property {number} savedChars
 * @property {number} resultTokens
 * @property {number} savedTokens
 * @property {string} [recallId]
 */
/** @typedef {{scorer: string, ms: number, budget: number, messagesBefore: number}} Stats */
/** @typedef {{stats: Stats, decisions: Decision[], notes?: string[]}} FullRecord */
/** @typedef {Node | string} Child */
