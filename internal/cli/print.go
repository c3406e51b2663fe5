package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// result prints a command's result: v as JSON, or else a line of text.
func (c *call) result(v any, text string, args ...any) error {
	if c.json {
		return command.JSON(c.cmd.OutOrStdout(), v)
	}
	_, err := fmt.Fprintln(c.cmd.OutOrStdout(), usertext.Printable(fmt.Sprintf(text, args...)))
	return err
}

// resultLines is result for several lines.
func (c *call) resultLines(v any, lines []string) error {
	if c.json {
		return command.JSON(c.cmd.OutOrStdout(), v)
	}
	for _, line := range lines {
		if err := c.result(v, "%s", line); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) say(text string, args ...any) { command.Say(c.cmd, text, args...) }

func (c *call) warn(warnings []string) {
	for _, warning := range warnings {
		c.say("Warning: %s", warning)
	}
}

// suggest writes a deedlog command for the same ledger and tenant as this one.
func (c *call) suggest(words string) string {
	line := "deedlog " + words
	if c.config.path != "" {
		line += " --config " + shellQuote(c.config.path)
	}
	if c.isOnCommandLine("dir") {
		line += " --dir " + shellQuote(c.dir)
	}
	if c.isOnCommandLine("db") {
		line += " --db URL" // which may hold a password
	}
	if c.cmd.Flags().Changed("server") {
		line += " --server " + shellQuote(c.server)
	}
	if c.cmd.Flags().Changed("allow-http") && c.allowHTTP {
		line += " --allow-http"
	}
	if c.audit.path != "" {
		line += " --evidence " + shellQuote(c.audit.path) + " --trust " + shellQuote(c.audit.trust)
	}
	if c.cmd.Flags().Changed("tenant") {
		line += " --tenant " + c.tenant
	}
	return line
}

var plainWord = regexp.MustCompile(`^[\w./:=@+,-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
