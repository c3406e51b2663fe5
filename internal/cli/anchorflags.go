package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
)

// anchorFlags name the services of anchor and of serve.
type anchorFlags struct {
	tsa, tsaRoot           string
	witnesses, witnessKeys []string
	quorum                 int
	chain                  anchoring.Chain
	chainKey               string
}

func (f *anchorFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(nonEmpty(&f.tsa), "tsa", "get a timestamp from the RFC 3161 authority at this `URL`")
	flags.Var(nonEmpty(&f.tsaRoot), "tsa-root", "the `PEM` file with its root certificate")
	flags.StringArrayVar(&f.witnesses, "witness", nil, "add the witness at this `URL`; may be repeated")
	flags.StringArrayVar(&f.witnessKeys, "witness-key", nil, "its verifier `KEY`; one for each --witness, in their order")
	flags.IntVar(&f.quorum, "witness-quorum", 0, "require `N` witnesses from now on (default a majority)")
	flags.Var(nonEmpty(&f.chain.URL), "evm", "anchor on the chain of the node at this JSON-RPC `URL`")
	flags.Var(nonEmpty(&f.chainKey), "evm-key", "the `FILE` with the paying account's private key, in hex")
	flags.Var(nonEmpty(&f.chain.Contract), "evm-contract", "the contract's `ADDRESS` (default that in the trust file)")
	flags.Float64Var(&f.chain.MaxFee, "evm-max-fee", 0.05, "pay at most this `AMOUNT` of the chain's coin for a transaction")
}

func (f *anchorFlags) check(c *call) error {
	changed := c.cmd.Flags().Changed
	hasChainOptions := f.chainKey != "" || f.chain.Contract != "" || changed("evm-max-fee")
	keyName := filepath.Base(f.chainKey) // a settings file puts its folder in front
	isKeyItself := len(keyName) >= 64 && strings.Trim(strings.ToLower(keyName), "x0123456789abcdef") == ""
	switch {
	case (f.tsa == "") != (f.tsaRoot == ""):
		return errors.New("--tsa and --tsa-root go together: a timestamp counts only under a root that you name")
	case len(f.witnesses) != len(f.witnessKeys):
		return errors.New("give one --witness-key for each --witness")
	case changed("witness-quorum") && f.quorum < 1:
		return errors.New("--witness-quorum must be at least 1")
	case f.chain.URL == "" && hasChainOptions:
		return errors.New("--evm-key, --evm-contract and --evm-max-fee are for --evm")
	case f.chain.URL != "" && f.chainKey == "":
		return errors.New("--evm needs --evm-key, the file with the key of the account that pays")
	case f.chain.MaxFee <= 0:
		return errors.New("--evm-max-fee must be more than 0")
	case isKeyItself: // the error of reading such a file would print the key
		return errors.New("--evm-key takes the name of a file, and not the key itself")
	}
	return nil
}

// services returns those that the flags name, and if asked the ledger's own witnesses.
func (f *anchorFlags) services(c *call, ownWitnesses bool) (services []anchoring.Service, err error) {
	if err := f.check(c); err != nil {
		return nil, usage(err)
	}
	if f.tsa != "" {
		root, err := command.ReadFile("root certificate", f.tsaRoot, command.Small)
		if err != nil {
			return nil, err
		}
		services = append(services, anchoring.TSA{URL: f.tsa, Root: root})
	}
	witnesses := anchoring.Witnesses{Quorum: f.quorum}
	for i, url := range f.witnesses {
		witnesses.Add = append(witnesses.Add, anchoring.Witness{URL: url, Key: f.witnessKeys[i]})
	}
	if witnesses.Add != nil || f.quorum > 0 || ownWitnesses {
		services = append(services, witnesses)
	}
	if f.chain.URL != "" {
		f.chain.Key, err = command.ReadFile("account's key", f.chainKey, command.Small)
		if err != nil {
			return nil, err
		}
		services = append(services, f.chain)
	}
	for _, s := range services {
		if err := anchoring.Check(s); err != nil {
			return nil, usage(err)
		}
	}
	return services, nil
}
