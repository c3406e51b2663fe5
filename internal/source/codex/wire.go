package codex

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/shape"
	"github.com/deedlog/deedlog/record"
)

// A rollout has the items as they went to and from the model. This file reads the same parts for the gateway,
// which does not know the client's folder.

// ReadCall is [Describe] for a call in an unknown folder. For a script it returns the calls that stand in its text.
func ReadCall(s *source.Step, given []byte, onWindows bool) (inner []source.Step) {
	system := "" // a folder from which only the system is learned
	if onWindows {
		system = `C:\`
	}
	Describe(s, s.Name, system, given)
	delete(s.Attrs, "cwd")
	s.Set("cwd", ifAbsolute(string(source.As[arguments](given).Workdir)))
	if s.Name != "exec" {
		return nil
	}
	tokens := tokensAsRun(string(given))
	if isStraight(tokens) {
		s.Attrs[source.Straight] = true
	}
	return callsIn(tokens, system)
}

// tokensAsRun reads each line break as a line feed, as JavaScript does even inside a template.
func tokensAsRun(code string) []string {
	return tokensOf(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(code))
}

func ifAbsolute(dir string) text {
	if strings.HasPrefix(dir, "/") || source.IsOnWindows(dir) {
		return text(dir)
	}
	return ""
}

// forks are the tokens by which a script can skip a call, repeat it or go on after its failure.
var forks = []string{
	"if", "for", "while", "switch", "try", "catch", "function", "class", "return", "throw", "exit", "race", "any", "allSettled",
	"async", "break", "?", "&", "|", ">", "/",
}

func isStraight(tokens []string) bool {
	isFork := func(token string) bool { return slices.Contains(forks, token) }
	return slices.Contains(tokens, "await") && !slices.ContainsFunc(tokens, isFork) && awaitsEachCall(tokens)
}

// awaitsEachCall reports whether each call follows "await", or is an item of an awaited Promise.all. Codex drops
// the calls that have not started when their script ends.
func awaitsEachCall(tokens []string) bool {
	awaitsAll := []string{"await", "Promise", ".", "all", "(", "["}
	var isAwaitedList []bool // for each bracket that is open
	for i, token := range tokens {
		switch token {
		case "(", "[", "{":
			isAwaitedList = append(isAwaitedList, slices.Equal(tokens[max(i+1-len(awaitsAll), 0):i+1], awaitsAll))
		case ")", "]", "}":
			isAwaitedList = isAwaitedList[:max(len(isAwaitedList)-1, 0)]
		case "tools":
			followsAwait := i > 0 && tokens[i-1] == "await"
			isInAwaitedList := len(isAwaitedList) > 0 && isAwaitedList[len(isAwaitedList)-1]
			if !followsAwait && !isInAwaitedList {
				return false
			}
		}
	}
	return true
}

// maxInnerCalls bounds the steps of one script. One more stands for the rest.
const maxInnerCalls = 500

// callsIn returns a step for each place in a script that calls a tool. One more, with no name, stands
// for all that the script may call in a way that cannot be read.
func callsIn(tokens []string, system string) (calls []source.Step) {
	isIndirect := false
	for i, token := range tokens {
		rest := tokens[i+1:]
		isCall := token == "tools" && len(rest) > 2 && rest[0] == "." && rest[2] == "("
		switch {
		case isCall && len(calls) < maxInnerCalls:
			calls = append(calls, innerCall(rest[1], rest[2:], tokens, system))
		case token == "tools", token == "globalThis", token == "eval", token == "Function":
			isIndirect = true
		case token[0] == '`' && strings.Contains(token, "${") && strings.Contains(token, "tools."):
			isIndirect = true
		}
	}
	if isIndirect {
		s := source.NewStep(record.ToolCall, "")
		s.Attrs[source.Computed] = true
		calls = append(calls, s)
	}
	return calls
}

// innerCall reads a call's arguments, which start with their parenthesis.
func innerCall(tool string, args, script []string, system string) source.Step {
	s := source.NewStep(record.ToolCall, text(HookName("", tool)))
	switch {
	case IsShell(tool):
		if !mayOverride(args, "cmd", "command") {
			s.RunsIn(languageOf(literalIn(args, "shell"), system), literalIn(args, "cmd", "command"))
		}
		s.Set("cwd", ifAbsolute(literalIn(args, "workdir")))
		if s.Content["command"] == nil {
			s.Attrs[source.Computed] = true
		}
	case tool == "write_stdin":
		s.RunsIn(shape.Typed, typedLine(literalIn(args, "chars")))
	case tool == "apply_patch":
		s.Patches(patchGiven(args, script))
	}
	return s
}

// mayOverride reports whether the object in a call's arguments may give a member a further value after its first: by its
// name, by a name that is worked out, or by spreading another object.
func mayOverride(args []string, names ...string) bool {
	depth, isGiven := 0, false
	for i, token := range args {
		startsMember := depth == 2 && (args[i-1] == "{" || args[i-1] == ",")
		isNamed := slices.Contains(names, strings.Trim(token, `"'`))
		if startsMember && isGiven && (isNamed || token == "." || token == "[") {
			return true
		}
		isGiven = isGiven || startsMember && isNamed
		switch token {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if i > 0 && depth < 2 {
			break
		}
	}
	return false
}

// patchGiven returns the patch that is the argument, or else the script's only one. It is "" if a part of it is computed.
func patchGiven(args, script []string) string {
	isPatch := func(token string) bool { return patchIn(token) != "" }
	if len(args) > 1 && isPatch(args[1]) {
		script = args[1:]
	} else if first := slices.IndexFunc(script, isPatch); first >= 0 && !slices.ContainsFunc(script[first+1:], isPatch) {
		script = script[first:]
	} else {
		return ""
	}
	isJoined := len(script) > 1 && (script[1] == "+" || script[1] == ".")
	isFilledIn := script[0][0] == '`' && strings.Contains(script[0], "${")
	if isJoined || isFilledIn {
		return ""
	}
	return patchIn(script[0])
}

// ReadResult gives a result the outcome that Codex has told the model. given is the input of its call.
func ReadResult(s *source.Step, given []byte, output jsontext.Value) {
	said := words(output)
	if isForeign(text(s.Name)) {
		ReadRefusal(s, said)
		return
	}
	ReadOutput(s, given, said)
	isWait := s.Name == "wait" && source.As[arguments](given).Cell != nil
	switch {
	case s.Name == "exec" || isWait:
		s.Attrs["wrapper"] = true
		readScriptResult(s, given, said)
	case s.Status == "error" && s.Attrs["exit_code"] == nil:
		s.Attrs[source.NotRun] = true
	}
}

func readScriptResult(s *source.Step, code []byte, said string) {
	if strings.HasPrefix(said, "Script completed") {
		s.Status = "ok"
		return
	}
	if isUnparsed(said) {
		s.Attrs[source.NotRun] = true
	}
	tokens := tokensAsRun(string(code))
	calls := callsIn(tokens, "")
	var commands []string
	for _, call := range calls {
		if command := call.Content["command"]; command != nil {
			commands = append(commands, string(command))
		}
	}
	scriptEnded(s, said, commands)
	// This error names no tool, so it tells which call did not start only if there is one.
	isInvalid := s.Status == "error" && strings.Contains(said, "Script error:\nfailed to parse function arguments")
	if isInvalid && len(calls) == 1 && isStraight(tokens) {
		s.Set("tool", text(calls[0].Name))
	}
}

// isUnparsed reports whether a script failed before it began. One that runs gets the same error for bad JSON or a bad pattern.
func isUnparsed(said string) bool {
	_, cause, _ := strings.Cut(said, "Script error:\n")
	cause, _, _ = strings.Cut(cause, "\n")
	isOfData := strings.Contains(cause, "JSON") || strings.Contains(cause, "regular expression") || strings.Contains(cause, "BigInt")
	return strings.HasPrefix(said, "Script failed") && strings.HasPrefix(cause, "SyntaxError") && !isOfData
}
