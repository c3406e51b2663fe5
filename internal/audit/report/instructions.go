package report

import (
	"io"
	"text/template"
)

// WriteInstructions writes what an auditor reads first in a package.
func (s *Survey) WriteInstructions(w io.Writer) error {
	t, err := template.ParseFS(files, "instructions.txt")
	if err != nil {
		return err
	}
	return t.Execute(w, s)
}

// HasTeamRules reports whether a team's own rules were applied.
func (s *Survey) HasTeamRules() bool { return s.findings.TeamRules != nil }
