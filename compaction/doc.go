// Package compaction shrinks the old tool results of an agent's transcript, and
// leaves every other word as it is. These always hold:
//
//  1. What the user and the assistant said is never edited, nor are opaque parts and the inputs of calls.
//     A host's notice of a finished sub-agent is not something that they said.
//  2. The first and the newest messages are pinned. So are unanswered calls, and pairs that cannot be told apart.
//  3. A call and its result stay or go together, and what is untouched keeps its identity.
//  4. A cut result holds verbatim pieces of the original, in order, with marks for the gaps.
//  5. What is cut or removed is archived first, and a mark says how to recall it.
//  6. The same input and scores give the same output. One bad score fails the scorer's attempt.
//  7. Thinking is removed only if it is Bound and a change has made it stale.
//  8. What is left does not mislead: a piece is a whole unit under its heading, a gap is marked where it is, and an outcome is the latest.
//
// Decide (compact.go) pairs the calls (pairs.go) into a plan (plan.go), asks a Scorer (scorer.go), shares
// out the budget (budget.go, priority.go), marks where calls stood (gaps.go), and carries that out (result.go).
// Package adapters reads hosts' formats, packages local and jev score, and package store archives.
package compaction
