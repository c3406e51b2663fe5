// Package rules applies a team's own rules to calls. They are written in CEL, which the program
// deedlog-rules evaluates, so that a hook does not pay for that library as it starts.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/sys/usertoml"
	"github.com/deedlog/deedlog/record"
)

// A Rule makes a finding of each call for which When is true.
type Rule struct {
	Name     string `toml:"name"`
	Severity string `toml:"severity"`
	Summary  string `toml:"summary"`
	When     string `toml:"when"`
}

// The limits on a file of rules.
const (
	MaxFile  = 256 << 10
	maxRules = 200
)

// parse parses a file of rules, as people save it. It leaves their conditions to the compiler.
func parse(file []byte) ([]Rule, error) {
	var parsed struct {
		Rules []Rule `toml:"rule"`
	}
	if err := usertoml.Decode(usertext.Decode(file), &parsed); err != nil {
		return nil, err
	}
	if len(parsed.Rules) == 0 || len(parsed.Rules) > maxRules {
		return nil, fmt.Errorf("it has %d rules, and needs from 1 to %d, each under [[rule]]", len(parsed.Rules), maxRules)
	}
	taken := finding.BuiltIn()
	for i := range parsed.Rules {
		rule := &parsed.Rules[i]
		rule.Severity = cmp.Or(strings.ToLower(rule.Severity), record.SeverityMedium)
		rule.Summary = strings.Join(strings.Fields(rule.Summary), " ")
		if err := rule.check(taken); err != nil {
			return nil, fmt.Errorf("rule %d (%.64s): %w", i+1, usertext.Printable(rule.Name), err)
		}
		taken = append(taken, rule.Name)
	}
	return parsed.Rules, nil
}

func (r Rule) check(taken []string) error {
	switch {
	case !finding.IsRuleName(r.Name):
		return errors.New("its name must be lower-case letters, digits and hyphens, as in prod-database")
	case slices.Contains(taken, r.Name):
		return errors.New("its name is used twice, or is that of a built-in rule")
	case finding.Rank(r.Severity) < 0:
		return errors.New("its severity must be one of " + strings.Join(finding.Severities, ", "))
	case strings.TrimSpace(r.When) == "":
		return errors.New(`it needs a condition, as in when = '"psql" in call.programs'`)
	}
	return nil
}
