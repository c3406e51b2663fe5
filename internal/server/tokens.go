package server

import (
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/record"
)

func self(r *request) error {
	out, err := r.describe(r.token)
	if err != nil {
		return err
	}
	return r.reply(out)
}

func (r *request) describe(token record.TokenInfo) (api.Self, error) {
	setting, err := r.ledger.VaultSetting(r.ctx)
	if err != nil {
		return api.Self{}, err
	}
	successors, err := r.ledger.Successors(r.ctx)
	if err != nil {
		return api.Self{}, err
	}
	out := api.Self{Ledger: r.ledger.Name(), Token: token, Replaces: replacedBy(token.Tenant, successors)}
	out.Gateways = r.gateway.Describe()
	if setting.OnlyCommands {
		out.CommandVault = setting.Recipients.Strings()
	} else {
		out.Vault = setting.Recipients.Strings()
	}
	return out, nil
}

// describeLapsed returns nil unless a refusal is of a token that has lapsed.
func (r *request) describeLapsed(refusal error) *api.Self {
	lapsed, ok := errors.AsType[*ledger.LapsedError](refusal)
	if !ok {
		return nil
	}
	r.token = lapsed.Token // for the log
	out, err := r.describe(lapsed.Token)
	if err != nil {
		return nil
	}
	return &out
}

// replacedBy returns the retired tenants whose line of successors leads to a tenant.
func replacedBy(tenant string, successors map[string]string) (retired []string) {
	for _, first := range slices.Sorted(maps.Keys(successors)) {
		heir := first
		for range len(successors) {
			if next := successors[heir]; next != "" {
				heir = next
			}
		}
		if heir == tenant {
			retired = append(retired, first)
		}
	}
	return retired
}

func listTokens(r *request) error {
	tokens, err := r.tenant.Tokens(r.ctx)
	if err != nil {
		return err
	}
	return r.reply(api.Page[record.TokenInfo]{Items: tokens})
}

func createToken(r *request) error {
	in, err := decode[record.TokenOptions](r)
	if err != nil {
		return err
	}
	token, info, err := r.writer().IssueToken(r.ctx, in)
	if err != nil {
		return err
	}
	return r.reply(api.Token{TokenInfo: info, Text: token})
}

func revokeToken(r *request) error {
	info, err := r.writer().RevokeToken(r.ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	return r.reply(info)
}
