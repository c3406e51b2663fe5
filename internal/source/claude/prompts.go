package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// clientText names what the client writes as if the user had, by its start.
var clientText = []struct{ start, name string }{
	{"<command-", "slash_command"},
	{"<local-command-", "command_output"},
	{"<bash-stdout>", "command_output"},
	{"<task-notification>", "notification"},
	{"[Request interrupted", "interrupt"},
}

func (r *reader) user(l *line) {
	r.endRepliesWithoutRequest()
	startsTurn := l.Prompt != r.prompt && !bool(l.Sidechain)
	if startsTurn {
		r.prompt = l.Prompt
	}
	content := blocks(l.Message.Of.Content)
	if slices.ContainsFunc(content, isResult) {
		r.toolBlocks(l, content)
		return
	}
	kind, name := classify(l, strings.TrimSpace(firstText(content)))
	s := r.add(l, "", kind, name)
	s.Commit("input", l.Message.Of.Content)
	s.Set("permission_mode", l.Mode)
	s.SetVersion(l.Version)
	switch {
	case kind == record.Subagent:
		s.Status = "started"
	case kind == record.Prompt:
		s.attribute(l.author(l.Origin.Of, content), shellInput(content))
	case name == "client_input", name == "notification":
		s.Attrs["author"] = cmp.Or(l.author(l.Origin.Of, content), source.ByProgram)
	}
	// Text within a turn has the id of the prompt that started the turn, and is not that prompt.
	if s.Kind == record.Prompt || startsTurn && s.Attrs["author"] != nil {
		s.Set("prompt_id", l.Prompt)
	}
	if s.Attrs["author"] != nil {
		r.notifications(l, content)
	}
}

// classify says what a user's line is by its flags and the start of its first text.
func classify(l *line, words string) (kind record.Kind, name text) {
	if l.CompactSummary {
		return record.Other, "compact_summary"
	}
	for _, known := range clientText {
		if strings.HasPrefix(words, known.start) {
			return record.Other, text(known.name)
		}
	}
	switch {
	case bool(l.Sidechain) && l.ParentUUID == "":
		return record.Subagent, ""
	case bool(l.Meta || l.Sidechain) || !l.Origin.Of.mayBeHuman():
		return record.Other, "client_input"
	}
	return record.Prompt, ""
}

func (r *reader) attachment(l *line) {
	a := l.Attachment.Of
	if a.Type != "queued_command" {
		r.add(l, "", record.Other, "attachment:"+a.Type)
		if a.Type == "task_status" {
			r.endTask(l, source.TaskEnd{Task: a.Task, Status: source.TaskStatus(a.Status)})
		}
		return
	}
	content := blocks(a.Prompt)
	author := l.author(a.Origin.Of, content)
	isClients := bool(a.Meta || l.Meta || l.Sidechain) || !a.Origin.Of.mayBeHuman()
	if isClients || a.Mode == "task-notification" {
		s := r.add(l, "", record.Other, "attachment:"+a.Type)
		s.Attrs["author"] = cmp.Or(author, source.ByProgram)
		r.notifications(l, content)
		return
	}
	s := r.add(l, "", record.Prompt, "")
	s.Commit("input", a.Prompt)
	command := shellInput(content)
	if a.Mode == "bash" {
		command = cmp.Or(command, firstText(content))
	}
	s.attribute(author, command)
	if author != "" {
		r.notifications(l, content)
	}
}

// author returns who wrote a message, or "" if nothing shows that it was no person.
func (l *line) author(from origin, content []block) string {
	inWords := source.AuthorOf(allText(content))
	programsTurns := []text{"scheduled", "task_notification", "auto_continuation", "host_synthetic", "system"}
	isTyped := from.Kind == "human" || l.PromptSource == "typed"
	switch {
	case from.Kind == "peer", from.Kind == "coordinator", from.Kind == "observer", l.TurnOrigin == "peer":
		return source.ByAgent
	case !from.mayBeHuman():
		return source.ByProgram
	case isTyped:
		return ""
	case inWords != "":
		return inWords
	case l.PromptSource == "system", l.ScheduledTask != "", slices.Contains(programsTurns, l.TurnOrigin):
		return source.ByProgram
	case bool(l.Sidechain && !l.Meta):
		return source.ByAgent
	}
	return ""
}

// allText has a word for each block that is no text, since a person may have sent just an image.
func allText(content []block) string {
	texts := make([]string, len(content))
	for i, b := range content {
		texts[i] = string(b.Text)
		if b.Type != "text" {
			texts[i] = string(b.Type)
		}
	}
	return strings.Join(texts, "\n")
}

// shellInput returns the command that a person ran with "!", or "".
func shellInput(content []block) string {
	for _, b := range content {
		command, isCommand := strings.CutPrefix(strings.TrimSpace(b.Text.Plain()), "<bash-input>")
		if isCommand {
			return strings.TrimSuffix(command, "</bash-input>")
		}
	}
	return ""
}

// attribute turns a prompt into another step, if a person did not write it or it is a command for the shell.
func (s *heldStep) attribute(author, command string) {
	switch {
	case author != "":
		s.Name = "client_input"
		s.Attrs["author"] = author
	case command != "":
		s.Name = "user_shell"
		s.Runs(command)
	default:
		return
	}
	s.Kind = record.Other
	s.wasMisreadAs(record.Prompt)
}
