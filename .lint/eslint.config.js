import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/dist/", "**/.claude-plugin/types/"] },
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts"] })),
  {
    languageOptions: { globals: globals.node },
    rules: { curly: "error", eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  {
    // End-to-end drivers hand functions to the browser.
    files: ["cmd/internal/dashboard/**", "internal/dev/e2e/**"],
    languageOptions: { globals: globals.browser },
  },
];
