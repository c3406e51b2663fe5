// Package celrules is the far end of package rules. Only the program deedlog-rules links it.
package celrules

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/record"
)

// maxCost bounds the work of one rule on one call, in CEL's units. That is about one for each comparison.
const maxCost = 1_000_000

// Main answers requests until stdin ends, and returns the exit code.
func Main() int {
	if !slices.Equal(os.Args[1:], []string{rules.Protocol}) {
		fmt.Fprintln(os.Stderr, "deedlog-rules evaluates rules for the deedlog of its own release, which runs it. "+
			"Install the two together, and use `deedlog findings --rules FILE`.")
		return 2
	}
	if err := serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func serve(requests io.Reader, replies io.Writer) error {
	in := jsontext.NewDecoder(requests)
	out := jsontext.NewEncoder(replies)
	var programs []cel.Program
	for {
		var request rules.Request
		err := json.UnmarshalDecode(in, &request)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var reply rules.Reply
		if request.Rules != nil {
			programs, err = compile(request.Rules)
		}
		if err != nil {
			reply.Error = err.Error()
		}
		reply.Matches = evaluate(programs, request.Calls)
		if err := json.MarshalEncode(out, reply); err != nil {
			return err
		}
	}
}

func compile(all []rules.Rule) (programs []cel.Program, err error) {
	env, err := cel.NewEnv(
		ext.NativeTypes(reflect.TypeFor[call](), ext.ParseStructTags(true)),
		ext.Strings(),
		cel.Variable("call", cel.ObjectType("celrules.call")),
	)
	if err != nil {
		return nil, err
	}
	for _, rule := range all {
		program, err := compileRule(env, rule)
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", rule.Name, err)
		}
		programs = append(programs, program)
	}
	return programs, nil
}

func compileRule(env *cel.Env, rule rules.Rule) (cel.Program, error) {
	checked, issues := env.Compile(rule.When)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("its condition gives a %s, and must be true or false", checked.OutputType())
	}
	return env.Program(checked, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize))
}

func evaluate(programs []cel.Program, calls []*record.Call) (matches []rules.Match) {
	for i, c := range calls {
		variables := map[string]any{"call": callOf(c)}
		for rule, program := range programs {
			result, _, err := program.Eval(variables)
			switch {
			case err != nil:
				matches = append(matches, rules.Match{Rule: rule, Call: i, Error: fmt.Sprintf("%.200s", err)})
			case result == types.True:
				matches = append(matches, rules.Match{Rule: rule, Call: i})
			}
		}
	}
	return matches
}
