package source

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/deedlog/deedlog/internal/format"
)

// A step's fields are stored in clear, and go into every export. This file holds each of
// them to the form of what it should be: a name, an id or a path. Whatever else a source
// put there, such as a URL or a statement, is left to the step's commitments.

const (
	maxName = 256
	maxPath = 1024
	// omitted stands for text that was left out.
	omitted = "…"
)

// ruleOfAttr gives the rule for an attr's text, or for each item of its list.
func ruleOfAttr(attr string) func(string) string {
	switch attr {
	case "paths", "cwd", "home":
		return clearPath
	case "conversation", "source_id", "parent_id", "prompt_id", "turn_id", "subagent", "forked_from", "copy_of",
		"request_id", "response_id", "script":
		return ClearID
	case "tools":
		return clearFingerprint
	}
	return ClearName
}

// clean applies the rules, and lists the fields that they changed in the attr "cleaned".
func (s *Step) clean() {
	changed := map[string]bool{}
	apply := func(field, text string, rule func(string) string) string {
		kept := rule(text)
		if kept != text {
			changed[field] = true
		}
		return kept
	}
	s.Session = apply("session", s.Session, ClearID)
	s.CallID = apply("call_id", s.CallID, ClearID)
	s.User = apply("user", s.User, ClearID)
	s.Name = apply("name", s.Name, ClearName)
	s.Agent = apply("agent", s.Agent, ClearName)
	s.Status = apply("status", s.Status, ClearName)
	for attr, value := range s.Attrs {
		switch value := value.(type) {
		case string:
			s.Attrs[attr] = apply(attr, value, ruleOfAttr(attr))
		case []string:
			for i := range value {
				value[i] = apply(attr, value[i], ruleOfAttr(attr))
			}
		}
	}
	if len(changed) > 0 {
		s.Attrs["cleaned"] = slices.Sorted(maps.Keys(changed))
	}
}

// ClearName returns what is stored of the name of a tool, a model, an agent or the like.
func ClearName(text string) string {
	if !isName(text) {
		return originOf(text) + omitted
	}
	return fitted(text, maxName)
}

// isName allows words and the marks that real names have, as in "mcp__git__log",
// "Search the web" and "vertex/claude-opus-4@20250514[1m]".
func isName(text string) bool {
	for _, r := range text {
		isWord := unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.So)
		// The rule for length repairs a NUL.
		if !isWord && !strings.ContainsRune(" _-.,:/@+&'()[]…\x00", r) {
			return false
		}
	}
	// Words with marks between them are a header, a command or a statement.
	if strings.Contains(text, " ") && phrasePattern().MatchString(text) {
		return false
	}
	mayHoldLogin := strings.Contains(text, "@") && strings.Contains(text, ":")
	return !mayHoldLogin && !strings.Contains(text, ":/")
}

var phrasePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[:@]| -\S|[ (]'`) })

// ClearID returns what is stored of the id of a session, a call or a person. An id may have any
// form but that of a URL with a login or a query. Ids that differ stay apart.
func ClearID(text string) string {
	_, afterScheme, isURL := strings.Cut(text, "://")
	if isURL && strings.ContainsAny(afterScheme, "@?=") {
		return fitted(originOf(text)+hashOf(text), maxName)
	}
	return fitted(text, maxName)
}

// clearFingerprint is for an item "<hash> <name>" in an MCP server's list of tools.
func clearFingerprint(item string) string {
	hash, name, _ := strings.Cut(item, " ")
	return hash + " " + ClearName(name)
}

// clearPath keeps a path up to the first part that is no plain name of a file. Clients
// resolve a URL against their folder, so one can start anywhere: /srv/app/https:/host/a?b.
func clearPath(text string) string {
	if file, isFileURL := strings.CutPrefix(text, "file:///"); isFileURL {
		text = "/" + file
	}
	if origin := originOf(text); origin != "" {
		return origin + omitted
	}
	start := len(drivePattern().FindString(text))
	lastAt := strings.LastIndexByte(text, '@')
	for start < len(text) {
		part := text[start:]
		if end := strings.IndexAny(part, `/\`); end >= 0 {
			part = part[:end]
		}
		if !isFileName(part, lastAt >= start) {
			return fitted(text[:start]+omitted, maxPath)
		}
		start += len(part) + 1
	}
	return fitted(text, maxPath)
}

// drivePattern matches how a path on Windows starts: C:\ or \\?\C:\, or /C:/ from a file URL.
var drivePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\\\\\?\\|/)?[A-Za-z]:(?:[/\\]|$)`)
})

// IsOnWindows reports whether a folder starts with a drive.
func IsOnWindows(dir string) bool {
	return strings.Contains(dir, ":") && drivePattern().MatchString(dir)
}

// isFileName refuses what gives a URL or a connection string its structure. If an @ follows,
// any colon may start a password.
func isFileName(part string, atFollows bool) bool {
	hasParameters := strings.Contains(part, "=") && strings.ContainsAny(part, "#&; ")
	isEncodedURL := strings.Contains(strings.ToUpper(part), "%3A%2F")
	if hasParameters || isEncodedURL || strings.ContainsAny(part, "?\r\n") {
		return false
	}
	if !strings.Contains(part, ":") {
		return true
	}
	return !atFollows && namesWithColons().MatchString(part)
}

// namesWithColons matches a name with a time in it, and a title with an extension: "notes: plan.md", "std::vector.html".
var namesWithColons = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^:]*\d(?::\d\d)+[^:]*$|^[^:]+(?:(?:::|: )[^:]+)+\.\w{1,5}$`)
})

// originOf returns "scheme://host/" if the text is a URL, and else "".
func originOf(text string) string {
	scheme, _, _ := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme[:min(len(scheme), 8)])
	known := []string{"http", "https", "ws", "wss", "ftp", "sftp", "ssh", "git", "s3", "gs"}
	if !slices.Contains(known, scheme) {
		return ""
	}
	host := HostOf(text)
	if host == "" {
		return ""
	}
	return scheme + "://" + host + "/"
}

// HostOf returns the host of a URL, or "" if that is not certain.
func HostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	// A password with a slash, a ? or a # in it makes the user's name look like the host.
	if strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return ""
	}
	host := u.Hostname()
	if len(host) > 200 || !hostPattern().MatchString(host) {
		return ""
	}
	return host
}

var hostPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]+$`) })

// fitted shortens or repairs text that the ledger would refuse. It then ends with a hash of
// the original, so that texts which differ stay apart.
func fitted(text string, limit int) string {
	if len(text) <= limit && format.CheckField("name", text) == nil {
		return text
	}
	suffix := hashOf(text)
	head := text[:min(len(text), limit-len(suffix))]
	return strings.ToValidUTF8(strings.ReplaceAll(head, "\x00", ""), "") + suffix
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s%x", omitted, sum[:8])
}
