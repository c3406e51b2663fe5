package report

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

// Calls is a CSV file with a row for each tool call.
type Calls struct {
	table       *table
	hasCommands bool
}

const callColumns = "tenant time session call_id person person_proven unknown_owner_of on_behalf_of account host client agent " +
	"tool programs paths outcome exit_code decision decided_by decided_how decision_sent_by " +
	"sources seqs disputed others unsure erased " +
	"shape deleted modified created more_changed scanned not_scanned overlapped confirmation unhooked"

// NewCalls starts the file.
func NewCalls(w io.Writer) (*Calls, error) {
	t, err := startTable(w, callColumns)
	return &Calls{table: t}, err
}

// NewCallsWithCommands starts a file that also has the text of each command.
func NewCallsWithCommands(w io.Writer) (*Calls, error) {
	t, err := startTable(w, callColumns+" command")
	return &Calls{table: t, hasCommands: true}, err
}

// Add writes a call's row.
func (c *Calls) Add(tenant string, call *record.Call) error {
	var decision record.Decision
	if call.Approval != nil {
		decision = *call.Approval
	}
	t := c.table
	t.own(tenant, call.Time.UTC().Format(time.RFC3339Nano))
	t.text(call.Session, call.CallID, call.Person, strconv.FormatBool(call.PersonProven), call.UnknownOwnerOf, call.OnBehalfOf)
	t.text(call.Account, call.Host, call.Client, call.Agent, call.Tool, joined(call.Programs), joined(call.Paths), call.Outcome)
	t.own(exitCode(call.ExitCode))
	t.text(decision.Decision, decision.By, decision.How, decision.SentBy, joined(call.Sources), numbers(call.Seqs))
	t.text(statements(call.Disputed), statements(call.Others), flag(call.Unsure), joined(call.Erased))
	t.text(shapeText(call.Shape), changed(call, record.Deleted), changed(call, record.Modified), changed(call, record.Created))
	t.text(strconv.Itoa(call.MoreChanged), call.Scanned, call.NotScanned, flag(call.Overlapped), call.Confirmation, flag(call.Unhooked))
	if c.hasCommands {
		t.text(call.Command)
	}
	return t.endRow()
}

// Flush ends the file.
func (c *Calls) Flush() error { return c.table.flush() }

// shapeText leaves out the files, which have their own column.
func shapeText(shape *record.Shape) string {
	if shape == nil {
		return ""
	}
	var commands []string
	for _, command := range shape.Commands {
		command.Paths = nil
		commands = append(commands, timeline.Command(command))
	}
	if shape.Unparsed {
		commands = append(commands, "(not parsed)")
	}
	if shape.Cut {
		commands = append(commands, "(cut)")
	}
	return joined(commands)
}

func changed(call *record.Call, how string) string {
	var paths []string
	for _, change := range call.Changed {
		if change.Change == how {
			paths = append(paths, change.Path)
		}
	}
	return joined(paths)
}

// statements words each, as in "bo@example.com through sdk: Bash, rm, ok".
func statements(all []record.Statement) string {
	var texts []string
	for _, said := range all {
		speaker := said.Source
		if said.Sender != "" {
			speaker = said.Sender + " through " + said.Source
		}
		words := slices.Concat([]string{said.Tool}, said.Programs, said.Paths, []string{said.Outcome})
		if said.Approval != nil {
			words = append(words, timeline.Decision(said.Approval))
		}
		if said.OtherCommand {
			words = append(words, "another command than the model asked for")
		}
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		texts = append(texts, speaker+": "+strings.Join(words, ", "))
	}
	return joined(texts)
}
