// What the server sends. Only the type checker reads this file.

/** @typedef {{tokens: number, chars: number}} Size */
/** @typedef {Size & {name: string, results: number}} ToolCut */
/**
 * @typedef {object} Run As summary.go writes it.
 * @property {string} id
 * @property {string} createdAt
 * @property {number} time `createdAt` in milliseconds, which the page adds
 * @property {string} host
 * @property {string} project
 * @property {string} sessionId
 * @property {string} trigger
 * @property {string} fallback
 * @property {boolean} imported
 * @property {boolean} restores
 * @property {string} handOverReason
 * @property {Size} kept
 * @property {Size} cut
 * @property {number} unscored
 * @property {ToolCut[]} tools
 */
/** @typedef {{name: string, title: string}} Host */
/** @typedef {{dataDir: string, hosts: Host[], hasUsage: boolean, runs: Run[]}} History */
/**
 * @typedef {object} Decision
 * @property {string} name
 * @property {string} inputPreview
 * @property {string} [subject]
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
/** @typedef {{stats: Stats, decisions: Decision[], fallback?: string, notes?: string[], recallId?: string, recallFlags: string}} FullRecord */
/** @typedef {{from: number, to: number}} Period In milliseconds, without `to` itself. */
/**
 * @typedef {object} SkillUse
 * @property {string} name
 * @property {number} uses
 * @property {string | null} lastUsed
 * @property {number} offered
 * @property {string} state
 * @property {boolean} builtIn
 * @property {boolean} withdrawn
 * @property {number} listedTokens
 * @property {number} loadedTokens
 */
/**
 * @typedef {object} Usage As "tokenstamp usage --format json" writes it.
 * @property {string} [from]
 * @property {number} sessions
 * @property {number} requests
 * @property {Record<"input" | "cacheWrite" | "cacheRead" | "output", number>} billed
 * @property {Record<"startup" | "toolResults" | "callInputs" | "words" | "loadedSkills" | "other", number>} sent
 * @property {string[]} projects
 * @property {{name: string, requests: number, ratio: number | null}[]} models
 * @property {{name: string, results: number}[]} tools
 * @property {SkillUse[]} skills
 * @property {number} sessionsWithoutListing
 * @property {{threshold: number, sessions: number, beyond: number}} long
 * @property {{skipped: boolean}[]} problems
 */
/** @typedef {Node | string} Child */
