package cli

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// callTextFlags have `calls` open the vault.
type callTextFlags struct {
	grep string
	show bool
}

func (f *callTextFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(nonEmpty(&f.grep), "grep", "only the calls whose kept command, input or output has this plain `TEXT`, in any case")
	cmd.Flags().BoolVar(&f.show, "text", false, "show each call's command, from the vault")
}

func (f *callTextFlags) opensVault() bool { return f.grep != "" || f.show }

func (f *callTextFlags) check(audit auditFlags, keys vaultFlags) error {
	switch {
	case f.opensVault() && audit.path != "":
		return errEvidenceHasNoText
	case !f.opensVault() && len(keys.identities) > 0:
		return usage(errors.New("--identity is for --grep and --text"))
	}
	return nil
}

// A callWithText is a call as it is printed once the vault is opened.
type callWithText struct {
	record.Call
	keptText
}

func (f *callTextFlags) print(c *call, plain listing[record.Call], calls iter.Seq2[record.Call, error], limit uint) error {
	if !c.mayOpenVault() {
		return fmt.Errorf("the token %s has the scope %s, and only an admin token opens the vault", c.tokenID, c.remoteInfo.Token.Scope)
	}
	identities, err := c.identities()
	if err != nil {
		return err
	}
	if len(identities) == 0 {
		return c.errNoIdentity()
	}
	isSearch := f.grep != ""
	kind, opts := format.ReadSearch, reading.Options{Identities: identities, Roles: readableRoles(), Search: reading.NewNeedle(f.grep)}
	if !isSearch {
		kind = format.ReadCalls
		opts.Roles = []string{vault.RoleCommand}
		calls = atMost(limit, calls) // so that no more is opened than is shown
	}

	var read callsRead
	opened := withTexts(c, kind, opts, calls, func(call record.Call) []uint64 { return call.Seqs })
	layout := textLayout{wholeCommands: !isSearch, search: opts.Search, moreWith: "--json", width: c.terminalWidth()}
	table := listing[callWithText]{
		none:   plain.none,
		header: plain.header,
		row:    func(call callWithText) []any { return plain.row(call.Call) },
		below:  func(call callWithText) []string { return layout.lines(call.keptText) },
	}
	if isSearch {
		table.none = "such call among those that were searched"
	}
	err = table.print(c, atMost(limit, read.shown(opened, isSearch)))
	if errors.Is(err, record.ErrNotFound) && c.client != nil {
		return fmt.Errorf("%w\nThe server may be too old to hand out the vault's entries", err)
	}
	if err != nil {
		return err
	}
	if isSearch {
		c.say("%s", read.searchedText())
	}
	if unread := read.unreadText(isSearch); unread != "" {
		c.say("%s", unread)
	}
	return read.failures.err()
}

// callsRead counts calls by what the vault had of them.
type callsRead struct {
	commands, others            int // that were read
	unkeptCommands, unkeptOther int
	otherKey, failed            int
	failures                    failedChecks
	reachedEnd                  bool
}

// shown counts the calls, and yields those that are listed.
func (r *callsRead) shown(opened iter.Seq2[reading.Item[record.Call], error], isSearch bool) iter.Seq2[callWithText, error] {
	return func(yield func(callWithText, error) bool) {
		for item, err := range opened {
			if err != nil {
				yield(callWithText{}, err)
				return
			}
			r.count(item)
			if isSearch && len(item.Texts) == 0 {
				continue
			}
			call := callWithText{item.Of, keptTextOf(item.Result)}
			call.Texts = slices.DeleteFunc(call.Texts, func(t reading.Text) bool { return t.Role != vault.RoleCommand && !t.Matches })
			call.Command = call.command()
			if !yield(call, nil) {
				return
			}
		}
		r.reachedEnd = true
	}
}

func (r *callsRead) count(item reading.Item[record.Call]) {
	if item.HasCommand {
		r.commands++
	}
	if item.HasOther {
		r.others++
	}
	r.failures.add(item.Failed)
	isShell := len(item.Of.Programs) > 0 || item.Of.Shape != nil
	switch {
	case len(item.Failed) > 0:
		r.failed++
	case len(item.OtherKey) > 0:
		r.otherKey++
	case isShell && !item.HasCommand:
		r.unkeptCommands++
	case !item.HasCommand && !item.HasOther:
		r.unkeptOther++
	}
}

func (r *callsRead) searchedText() string {
	text := "Searched " + usertext.Count(r.commands, "command", "commands")
	if r.others > 0 {
		text += ", and the input or output of " + usertext.Count(r.others, "call", "calls")
	}
	if !r.reachedEnd {
		text += ", and stopped at --limit"
	}
	return text + "."
}

// unreadText keeps a search from looking complete.
func (r *callsRead) unreadText(isSearch bool) string {
	var parts []string
	add := func(n int, one, many, why string) {
		if n > 0 {
			parts = append(parts, usertext.Count(n, one, many)+" "+why)
		}
	}
	add(r.unkeptCommands, "shell call", "shell calls", "with no kept text")
	if isSearch {
		add(r.unkeptOther, "other call", "other calls", "with no kept text")
	}
	add(r.otherKey, "call", "calls", "with text that is encrypted to another key")
	add(r.failed, "call", "calls", "with text that failed its check")
	switch {
	case parts == nil:
		return ""
	case isSearch:
		return "Not searched: " + strings.Join(parts, "; ") + "."
	}
	return "No command is shown for " + strings.Join(parts, "; ") + "."
}
