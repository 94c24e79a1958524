#!/bin/sh
# Installs the pinned programs that lint, benchmarks and end-to-end tests use,
# each into its own folder under $TOOLS. Usage: install-tools.sh NAME...
set -eu

from_conda() { micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$1"; }
from_npm() { npm install --silent --ignore-scripts --no-save --prefix "$folder" "$@"; }

for name in "$@"; do
	case $name in
	actionlint) pin="conda actionlint=1.7.12" ;;
	code-server) pin="conda code-server=4.114.0" ;;
	golangci-lint) pin="conda golangci-lint=2.12.2" ;;
	node) pin="conda nodejs=22.22.3" ;;
	nvim) pin="conda nvim=0.12.2" ;;
	pre-commit) pin="conda pre-commit=4.7.0" ;;
	tiktoken) pin="conda tiktoken=0.14.0" ;;
	anthropic-sdk) pin="npm @anthropic-ai/sdk@1.25.0" ;;
	ai-sdk) pin="npm ai@7.1.5 @ai-sdk/openai@4.0.133 @ai-sdk/anthropic@4.0.119" ;;
	bedrock-sdk) pin="npm @aws-sdk/client-bedrock-runtime@3.1197.0" ;;
	ccusage) pin="npm ccusage@20.0.24" ;;
	claude) pin="npm @anthropic-ai/claude-code-linux-x64@2.1.358" ;;
	codex) pin="npm @openai/codex@0.177.3" ;;
	gemini-sdk) pin="npm @google/genai@3.12.0" ;;
	openai-sdk) pin="npm openai@7.79.0" ;;
	opencode) pin="npm @opencode/cli-linux-x64@2.2.5" ;;
	opencode-v1) pin="npm opencode-linux-x64@1.19.6" ;;
	pi) pin="npm @earendil-works/pi-coding-agent@1.11.0" ;;
	playwright) pin="npm playwright-core@1.66.1" ;;
	typescript) pin="npm typescript@5.9.3" ;;
	*)
		echo "install-tools.sh: no tool is named $name" >&2
		exit 2
		;;
	esac

	folder=${TOOLS:?set it to the folder for tools}/$name
	if [ -f "$folder/.pin" ] && [ "$(cat "$folder/.pin")" = "$pin" ]; then
		continue
	fi
	echo "installing ${pin#* }"
	rm -rf "$folder"
	# shellcheck disable=SC2086 # A pin may name several packages.
	"from_${pin%% *}" ${pin#* }
	echo "$pin" >"$folder/.pin"
done
