// Package plugins holds each host's plugin, so that the binary can install it.
// A host can also load the folders here as they are.
package plugins

import "embed"

// Files has a folder for each host.
//
//go:embed all:codex
//go:embed claude/.claude-plugin/plugin.json claude/hooks
//go:embed */*.js */*.d.ts */package.json
var Files embed.FS
