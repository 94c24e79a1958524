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
 * @property {boolean} skipped
 * @property {boolean} imported
 * @property {boolean} restores
 * @property {string} handOverReason
 * @property {Size} kept
 * @property {Size} cut
 * @property {number} unscored
 * @property {ToolCut[]} tools
 */
/** @typedef {{name: string, title: string}} Host */
/** @typedef {{dataDir: string, dataDirFlag: string, hosts: Host[], runs: Run[]}} History */
/**
 * @typedef {object} Decision
 * @property {string} name
 * @property {string} inputPreview
 * @property {string} [subject]
 * @property {string[]} [moreFiles]
 * @property {string} action
 * @property {string} reason
 * @property {number} keepResult
 * @property {number} resultChars
 * @property {number} savedChars
 * @property {number} resultTokens
 * @property {number} savedTokens
 * @property {string} [recallId]
 * @property {string} [callRecallId]
 */
/** @typedef {{scorer: string, ms: number, budget: number, messagesBefore: number}} Stats */
/** @typedef {{stats: Stats, decisions: Decision[], fallback?: string, notes?: string[], recallId?: string, chosen?: string, agentId?: string}} FullRecord */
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
 * @property {boolean} removable
 * @property {number} listedTokens
 * @property {number} loadedTokens
 */
/** @typedef {{what: string, why: string, command: string, share: number, atMost?: boolean}} Advice */
/**
 * @typedef {object} Saving
 * @property {string} [since]
 * @property {number} sessions
 * @property {number} cost
 * @property {number} dollars
 * @property {number} hostAlone
 * @property {number} hostAloneDollars
 * @property {number} share
 * @property {number} compactions
 * @property {number} fallbacks
 * @property {number} recalls
 * @property {number} costPerRequestBefore
 * @property {number} costPerRequestAfter
 * @property {{name: string, after: number, usual: number}[]} harm
 */
/**
 * @typedef {object} Usage As "tokenstamp usage --format json" writes it.
 * @property {string} headline
 * @property {Advice[]} advice
 * @property {Saving | null} saving
 * @property {{day: string, requests: number, cost: number}[]} days
 * @property {string[]} folders
 * @property {number} dollars
 * @property {boolean} hasUnknownModel
 * @property {boolean} outputAtLeast
 * @property {Record<"thinking" | "reminders" | "images" | "rest", number>} other
 * @property {string} [from]
 * @property {number} sessions
 * @property {number} requests
 * @property {Record<"input" | "cacheWrite" | "cacheRead" | "output", number>} billed
 * @property {Record<"startup" | "toolResults" | "callInputs" | "words" | "loadedSkills" | "other", number>} sent
 * @property {string[]} allProjects
 * @property {{name: string, requests: number, ratio: number | null}[]} models
 * @property {{name: string, results: number}[]} tools
 * @property {SkillUse[]} skills
 * @property {number} sessionsWithoutListing
 * @property {{skipped: boolean}[]} problems
 */
/** @typedef {Node | string} Child */
