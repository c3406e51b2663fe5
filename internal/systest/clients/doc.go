// Package clients has only tests. They run real, pinned copies of Claude Code, Codex, OpenCode, Gemini CLI and
// Copilot CLI against a scripted model, with deedlog's hooks installed as a user would install them.
//
// Each test runs in Linux namespaces of its own. There it has only loopback, an /etc and a home
// folder that it has made itself, an empty environment and a made-up key. So a client cannot
// reach its vendor or find the settings of the host, and it ends with its test.
package clients
