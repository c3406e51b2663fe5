package cli

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// vaultFlags are those of the commands that open the vault.
type vaultFlags struct {
	identities    []string
	noText, whole bool
}

func (f *vaultFlags) addIdentity(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.identities, "identity", nil,
		"an age identity `FILE` that opens the vault; may be repeated (default this account's keys for the ledger)")
}

func (f *vaultFlags) addForTimeline(cmd *cobra.Command) {
	f.addIdentity(cmd)
	cmd.Flags().BoolVar(&f.noText, "no-text", false, "do not open the vault for a timeline")
	cmd.Flags().BoolVar(&f.whole, "whole", false, "do not shorten long texts in a timeline")
	cmd.MarkFlagsMutuallyExclusive("no-text", "whole")
	cmd.MarkFlagsMutuallyExclusive("no-text", "identity")
}

var errEvidenceHasNoText = usage(errors.New("evidence holds no content, so there is no text to show or search; " +
	"ask the ledger or its server, or get a disclosure"))

// mayOpenVault reports whether the command has a ledger, or the token that a server asks for.
func (c *call) mayOpenVault() bool {
	return c.client == nil || c.remoteInfo.Token.Scope == record.ScopeAdmin
}

// withTexts yields the items with what the vault has of their steps, and says at once if that is not recorded.
func withTexts[T any](
	c *call, kind string, opts reading.Options, items iter.Seq2[T, error], seqsOf func(T) []uint64,
) iter.Seq2[reading.Item[T], error] {
	from, unrecorded := c.vaultSource(kind)
	return func(yield func(reading.Item[T], error) bool) {
		warned := false
		for item, err := range reading.Each(c.ctx, from, opts, items, seqsOf) {
			if *unrecorded != nil && !warned {
				c.say("Warning: %s", reading.NotRecorded(*unrecorded))
				warned = true
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

func (c *call) vaultSource(kind string) (from reading.Source, unrecorded *error) {
	if c.client != nil {
		remote := c.client.ReadVault(kind)
		return remote, &remote.Unrecorded
	}
	account, host := here.Names()
	local := c.local.ReadVault(kind, account, host)
	return local, &local.Unrecorded
}

// keptText is what a call or a row gains in JSON once the vault is opened.
type keptText struct {
	Texts []reading.Text `json:"texts,omitempty"`
	// These list the steps whose text is not shown.
	OtherKey []uint64 `json:"other_key_seqs,omitempty"`
	Failed   []uint64 `json:"failed_check_seqs,omitempty"`
}

func keptTextOf(r reading.Result) keptText {
	return keptText{Texts: r.Texts, OtherKey: r.OtherKey, Failed: r.Failed}
}

// failedChecks counts the steps whose entries are not what the ledger signed, and remembers the first few.
type failedChecks struct {
	count int
	first []string
}

func (f *failedChecks) add(seqs []uint64) {
	const named = 10
	for _, seq := range seqs {
		f.count++
		if len(f.first) < named {
			f.first = append(f.first, strconv.FormatUint(seq, 10))
		}
	}
}

func (f *failedChecks) err() error {
	if f.count == 0 {
		return nil
	}
	seqs := strings.Join(f.first, ", ")
	if f.count > len(f.first) {
		seqs += ", …"
	}
	return fmt.Errorf("the kept text of %s FAILED its check against the signed hash, and is not shown (seq %s). "+
		"The database was changed, or a client sent other text than it committed to", usertext.Count(f.count, "step", "steps"), seqs)
}
