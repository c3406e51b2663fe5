package codex

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/shape"
	"github.com/deedlog/deedlog/record"
)

// tokenPattern splits JavaScript into comments, strings, words and marks. It takes
// a regular expression's literal for those too, which at worst hides a command.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		comment  = `//[^\n]*|/\*.*?\*/`
		quoted   = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
		template = "`(?:[^`\\\\]|\\\\.)*`"
	)
	return regexp.MustCompile(`(?s)` + comment + `|` + quoted + `|` + template + `|[\w$]+|\S`)
})

// tokensOf leaves out the comments.
func tokensOf(code string) []string {
	return slices.DeleteFunc(tokenPattern().FindAllString(code, -1), func(token string) bool {
		return strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*")
	})
}

// patchIn returns the patch that a token is, or "".
func patchIn(token string) string {
	if len(token) > 2 && strings.HasPrefix(strings.TrimSpace(token[1:]), "*** Begin Patch") {
		return cmp.Or(literal(token), token[1:len(token)-1])
	}
	return ""
}

// script notes the patches and commands that stand literally in the JavaScript of
// an exec call, whether or not it reached them. Each command is a step of its own,
// as is a line that the script types into an open shell. It returns the commands.
func (r *reader) script(l *line, s *source.Step, code string) (commands []string) {
	tokens := tokensOf(code)
	for i, token := range tokens {
		s.Patches(patchIn(token))
		command, dir, language, add := "", "", shape.Typed, r.add
		switch token {
		case "exec_command", "shell_command":
			command = literalIn(tokens[i+1:], "cmd", "command")
			dir = literalIn(tokens[i+1:], "workdir")
			language = languageOf(literalIn(tokens[i+1:], "shell"), string(r.cwd))
		case "write_stdin":
			command, add = typedLine(literalIn(tokens[i+1:], "chars")), r.addition
		}
		if command != "" {
			commands = append(commands, strings.TrimSpace(command))
			named := add(l, record.Other, "script_command", fmt.Sprint(l.item.CallID, "/", i))
			named.CallID = s.CallID
			delete(named.Content, "source")
			named.RunsIn(language, command)
			named.Set("cwd", source.FolderFrom(string(r.cwd), dir))
			if token == "write_stdin" {
				named.Set("tool", text(token))
			}
		}
	}
	if paths, ok := s.Attrs["paths"].([]string); ok {
		s.Attrs["paths"] = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "${") })
	}
	return commands
}

// literalIn returns the argument of a call that has one of these names, if it is one literal.
func literalIn(tokens []string, names ...string) string {
	const lookAhead = 200
	if len(tokens) < 2 || tokens[0] != "(" || tokens[1] != "{" {
		return ""
	}
	for i, depth := 2, 1; i < min(len(tokens)-3, lookAhead) && depth > 0; i++ {
		key := strings.Trim(tokens[i], `"'`)
		switch {
		case tokens[i] == "{":
			depth++
		case tokens[i] == "}":
			depth--
		case depth == 1 && slices.Contains(names, key) && tokens[i+1] == ":":
			value, next := tokens[i+2], tokens[i+3]
			standsAlone := next == "," || next == "}"
			isComputed := value[0] == '`' && strings.Contains(value, "${")
			if standsAlone && !isComputed {
				return literal(value)
			}
		}
	}
	return ""
}

// toJSON respells the inside of a JavaScript string.
var toJSON = strings.NewReplacer(
	`\\`, `\\`, `\"`, `\"`, // escapes that JSON has too
	`\'`, `'`, "\\`", "`", `\$`, `$`, // escapes that it lacks
	`"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, // characters that it must escape
)

// literal returns the text of a string, or "" for any other token and for escapes that JSON lacks.
func literal(token string) string {
	if len(token) < 2 || !strings.ContainsAny(token[:1], "\"'`") {
		return ""
	}
	return source.As[text]([]byte(`"` + toJSON.Replace(token[1:len(token)-1]) + `"`)).Plain()
}
