package cli

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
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
	texts, err := f.open(c, plain)
	if err != nil {
		return err
	}
	if !texts.isSearch {
		calls = atMost(limit, calls) // so that no more is opened than is shown
	}
	return texts.finish(texts.table.print(c, atMost(limit, texts.addTo(calls))))
}

func (f *callTextFlags) follow(c *call, plain listing[record.Call], filter record.CallFilter, limit uint) error {
	texts, err := f.open(c, plain)
	if err != nil {
		return err
	}
	out := &liveTable[callWithText]{listing: texts.table, call: c, limit: limit}
	out.id = func(call callWithText) uint64 { return firstSeqOf(call.Call) }
	show := func(calls iter.Seq2[record.Call, error]) error {
		if !texts.isSearch && out.count == 0 {
			calls = atMost(limit, calls) // so that no more of the past is opened than is shown
		}
		return out.print(texts.addTo(calls))
	}
	return texts.finish(c.followCalls(filter, show))
}

// callTexts opens the vault for one listing of calls.
type callTexts struct {
	call     *call
	isSearch bool
	kind     string
	opts     reading.Options
	table    listing[callWithText]
	read     callsRead
}

func (f *callTextFlags) open(c *call, plain listing[record.Call]) (*callTexts, error) {
	if !c.mayOpenVault() {
		return nil, fmt.Errorf("the token %s has the scope %s, and only an admin token opens the vault", c.tokenID, c.remoteInfo.Token.Scope)
	}
	identities, err := c.identities()
	if err != nil {
		return nil, err
	}
	if len(identities) == 0 {
		return nil, c.errNoIdentity()
	}
	t := &callTexts{call: c, isSearch: f.grep != "", kind: format.ReadSearch}
	t.opts = reading.Options{Identities: identities, Roles: reading.Readable(), Search: reading.NewNeedle(f.grep)}
	if !t.isSearch {
		t.kind = format.ReadCalls
		t.opts.Roles = []string{vault.RoleCommand}
	}
	layout := textLayout{wholeCommands: !t.isSearch, search: t.opts.Search, moreWith: "--json", width: c.terminalWidth()}
	t.table = listing[callWithText]{
		none:   plain.none,
		header: plain.header,
		row:    func(call callWithText) []any { return plain.row(call.Call) },
		below:  func(call callWithText) []string { return layout.lines(call.keptText) },
	}
	if t.isSearch {
		t.table.none = "such call among those that were searched"
	}
	return t, nil
}

// addTo yields the calls that are listed, with their texts.
func (t *callTexts) addTo(calls iter.Seq2[record.Call, error]) iter.Seq2[callWithText, error] {
	t.read.reachedEnd = false
	opened := withTexts(t.call, t.kind, t.opts, calls, func(call record.Call) []uint64 { return call.Seqs })
	return t.read.shown(opened, t.isSearch)
}

// finish takes the listing's error, or else says what could not be read.
func (t *callTexts) finish(err error) error {
	c := t.call
	if errors.Is(err, record.ErrNotFound) && c.client != nil {
		return fmt.Errorf("%w\nThe server may be too old to hand out the vault's entries", err)
	}
	if err != nil {
		return err
	}
	if t.isSearch {
		c.say("%s", t.read.searchedText())
	}
	if unread := t.read.Unread(t.isSearch); unread != "" {
		c.say("%s", unread)
	}
	return t.read.failures.err()
}

// callsRead counts calls by what the vault had of them.
type callsRead struct {
	reading.Coverage
	failures   failedChecks
	reachedEnd bool
}

// shown counts the calls, and yields those that are listed.
func (r *callsRead) shown(opened iter.Seq2[reading.Item[record.Call], error], isSearch bool) iter.Seq2[callWithText, error] {
	return func(yield func(callWithText, error) bool) {
		for item, err := range opened {
			if err != nil {
				yield(callWithText{}, err)
				return
			}
			r.Add(item.Result, timeline.IsShell(&item.Of))
			r.failures.add(item.Failed)
			if isSearch && len(item.Texts) == 0 {
				continue
			}
			call := callWithText{item.Of, keptTextOf(item.Result)}
			call.Texts = slices.DeleteFunc(call.Texts, func(t reading.Text) bool { return t.Role != vault.RoleCommand && !t.Matches })
			call.Command = reading.CommandIn(call.Texts)
			if !yield(call, nil) {
				return
			}
		}
		r.reachedEnd = true
	}
}

func (r *callsRead) searchedText() string {
	if r.reachedEnd {
		return r.Searched() + "."
	}
	return r.Searched() + ", and stopped at --limit."
}
