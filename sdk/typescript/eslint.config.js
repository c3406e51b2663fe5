import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  {
    files: ["**/*.ts", "**/console.js", "**/plugin/deedlog.js"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }] },
  },
  { files: ["**/console.js"], rules: { "no-undef": "off" } }, // tsc checks its names
  {
    files: ["src/verify/**", "src/explain/**", "src/page/**", "src/client/**"],
    rules: {
      "no-restricted-imports": [
        "error",
        { patterns: [{ group: ["node:*"], message: "This code also runs in browsers." }] },
      ],
      "no-restricted-globals": ["error", "Buffer", "process"],
    },
  },
  {
    files: ["src/verify/**", "src/explain/**", "src/page/**"],
    rules: { "no-restricted-globals": ["error", "Buffer", "process", "fetch", "XMLHttpRequest", "WebSocket"] },
  },
);
