package vault

import (
	"bytes"

	"github.com/deedlog/deedlog/record"
)

// RoleCommand is the role of a shell command's text.
const RoleCommand = "command"

// HasCommand reports whether a step has a command, or a commitment to one.
func HasCommand(s record.Step) bool {
	_, inClear := s.Content[RoleCommand]
	_, committed := s.Commitments[RoleCommand]
	return inClear || committed
}

// A Setting says what the vault keeps, and for whom. The zero Setting keeps nothing.
type Setting struct {
	Recipients   Recipients
	OnlyCommands bool
}

// Keep returns [record.KeepNothing], [record.KeepCommands] or [record.KeepAll].
func (s Setting) Keep() string {
	switch {
	case len(s.Recipients) == 0:
		return record.KeepNothing
	case s.OnlyCommands:
		return record.KeepCommands
	}
	return record.KeepAll
}

// Describe words a level, to follow "the vault keeps".
func Describe(keep string) string {
	switch keep {
	case record.KeepCommands:
		return "the text of shell commands, and no other content"
	case record.KeepAll:
		return "all content: prompts, commands, inputs and outputs"
	}
	return "nothing"
}

// Kept returns the part of a step's content that goes into its entry. If that is empty, the step gets none.
func (s Setting) Kept(content map[string][]byte) map[string][]byte {
	command, hasCommand := content[RoleCommand]
	switch {
	case s.Keep() == record.KeepAll:
		return content
	case s.Keep() == record.KeepCommands && hasCommand:
		return map[string][]byte{RoleCommand: command}
	}
	return nil
}

// FitsOnlyCommand reports whether an entry is just as long as one that holds this command and
// no other role. It needs no key.
func FitsOnlyCommand(entry, command []byte) bool {
	// An age file's header ends with the line that starts with "---". Then come a nonce, and chunks with a tag each.
	const nonce, chunk, tag = 16, 64 << 10, 16
	_, rest, _ := bytes.Cut(entry, []byte("\n--- "))
	_, payload, _ := bytes.Cut(rest, []byte("\n"))
	plain := 4 + len(RoleCommand) + 4 + len(command)
	chunks := (plain + chunk - 1) / chunk
	return len(payload) == nonce+plain+chunks*tag
}
