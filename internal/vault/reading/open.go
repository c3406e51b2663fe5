package reading

import (
	"errors"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/vault"
)

// A Result is what the vault has of some steps.
type Result struct {
	// Texts has each different text once, by role and then by its first step. It is empty if a search finds none of them.
	Texts []Text
	// HasCommand and HasOther say whether a command, and whether any other text, was read, though it may not be in Texts.
	HasCommand, HasOther bool
	// OtherKey lists the steps whose entries none of the identities opens.
	OtherKey []uint64
	// Failed lists the steps whose entries are not what the ledger signed.
	Failed []uint64

	decrypted bool
}

// A Text is the content of one role, as the ledger signed it.
type Text struct {
	Role string `json:"role"`
	// Text is exact for a command. Any other content that is JSON is decoded.
	Text string `json:"text"`
	// Seqs are the steps that hold it. Kind and Actor are those of the first.
	Seqs  []uint64 `json:"seqs"`
	Kind  string   `json:"kind"`
	Actor string   `json:"actor"`
	// Matches is set if it has what was searched for.
	Matches bool `json:"matches,omitzero"`
}

// An openedStep has content that opens its commitments. Its signature is not checked yet.
type openedStep struct {
	*Step
	content map[string][]byte
	matches map[string]bool // by role
}

func (o Options) open(steps []*Step) (r Result) {
	var opened []openedStep
	isWanted := o.Search.IsZero()
	for _, step := range steps {
		s, err := o.openStep(step, opened)
		if errors.Is(err, vault.ErrOtherKey) {
			r.OtherKey = append(r.OtherKey, step.Seq)
			continue
		}
		r.decrypted = r.decrypted || s.content != nil
		if err != nil {
			r.Failed = append(r.Failed, step.Seq)
			continue
		}
		if s.content == nil {
			continue
		}
		opened = append(opened, s)
		isWanted = isWanted || len(s.matches) > 0
	}
	if isWanted {
		opened = slices.DeleteFunc(opened, func(s openedStep) bool {
			isForged := !s.isSigned()
			if isForged {
				r.Failed = append(r.Failed, s.Seq)
			}
			return isForged
		})
		r.Texts = o.textsOf(opened)
	}
	for _, s := range opened {
		for _, role := range o.Roles {
			_, has := s.content[role]
			r.HasCommand = r.HasCommand || has && role == vault.RoleCommand
			r.HasOther = r.HasOther || has && role != vault.RoleCommand
		}
	}
	return r
}

var errNotAsRecorded = errors.New("the entry is not what its step commits to")

// openStep returns content if the entry was decrypted, also with an error.
func (o Options) openStep(step *Step, earlier []openedStep) (s openedStep, err error) {
	s.Step = step
	if !step.isHashed() {
		return s, errNotAsRecorded
	}
	commitments := vault.CommitmentsOf(step.Meta, step.Salts)
	isCommittedTo := func(role string) bool {
		_, has := commitments[role]
		return has
	}
	if !slices.ContainsFunc(o.Roles, isCommittedTo) {
		return s, nil // nothing that is wanted could pass the check
	}
	s.content = knownContent(step, commitments, earlier)
	if s.content == nil {
		s.content, err = o.Identities.Decrypt(step.Entry)
	}
	if err != nil {
		return s, err
	}
	if !isCommitted(s.content, commitments) {
		return s, errNotAsRecorded
	}
	for _, role := range o.Roles {
		if !o.Search.IsZero() && o.Search.isIn(role, s.content[role]) {
			if s.matches == nil {
				s.matches = map[string]bool{}
			}
			s.matches[role] = true
		}
	}
	return s, nil
}

// knownContent spares decrypting an entry that can say nothing new, as that of a hook's result mostly does: its
// step commits to a command that is known already, and it has no room for another role.
func knownContent(step *Step, commitments map[string]vault.Commitment, earlier []openedStep) map[string][]byte {
	for _, s := range earlier {
		command, has := s.content[vault.RoleCommand]
		if has && vault.FitsOnlyCommand(step.Entry, command) && commitments[vault.RoleCommand].OpensWith(command) {
			return map[string][]byte{vault.RoleCommand: command}
		}
	}
	return nil
}

// isCommitted reports whether content is all that a step commits to, or its command alone.
func isCommitted(content map[string][]byte, commitments map[string]vault.Commitment) bool {
	for role, data := range content {
		if c, has := commitments[role]; !has || !c.OpensWith(data) {
			return false
		}
	}
	_, hasCommand := content[vault.RoleCommand]
	return len(content) == len(commitments) || hasCommand && len(content) == 1
}

// textsOf returns none if there is a search, and no step has what it looks for.
func (o Options) textsOf(steps []openedStep) (texts []Text) {
	hasMatch := slices.ContainsFunc(steps, func(s openedStep) bool { return len(s.matches) > 0 })
	if !o.Search.IsZero() && !hasMatch {
		return nil
	}
	for _, role := range o.Roles {
		for _, s := range steps {
			if len(s.content[role]) > 0 {
				texts = addText(texts, s, role)
			}
		}
	}
	return texts
}

func addText(texts []Text, s openedStep, role string) []Text {
	text := decoded(role, s.content[role])
	i := slices.IndexFunc(texts, func(t Text) bool { return t.Role == role && t.Text == text })
	if i < 0 {
		i = len(texts)
		texts = append(texts, Text{Role: role, Text: text, Kind: strings.TrimPrefix(s.Action, format.RunPrefix), Actor: s.Actor})
	}
	texts[i].Seqs = append(texts[i].Seqs, s.Seq)
	texts[i].Matches = texts[i].Matches || s.matches[role]
	return texts
}

// CommandIn returns the first command that has what was searched for, or else the first.
func CommandIn(texts []Text) (command string) {
	for _, text := range texts {
		if text.Role == vault.RoleCommand && text.Matches {
			return text.Text
		}
		if text.Role == vault.RoleCommand && command == "" {
			command = text.Text
		}
	}
	return command
}
