package manage

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A tokenUse is a scope or a role, as the form offers it.
type tokenUse struct {
	Name, Title string
	isRole      bool
}

func tokenUses() []tokenUse {
	return []tokenUse{
		{record.ScopeWrite, "Record: for one person's hooks and SDKs", false},
		{record.ScopeRelay, "Relay: records for others, as a collector", false},
		{record.ScopeRead, "Read: lists, and gets evidence", false},
		{"member", "Member: sees their own sessions here", true},
		{"reviewer", "Reviewer: sees all metadata, and gets evidence", true},
		{"investigator", "Investigator: also opens content", true},
		{record.ScopeAdmin, "Admin: does everything", false},
	}
}

func rightsOf(scope, role string) string {
	if role != "" {
		return "with the role " + role
	}
	return "with the scope " + scope
}

const tokensShown = 100

type tokensScreen struct {
	screen
	Uses []tokenUse
	// Once makes a form that is sent twice, as by a reload, create one token.
	Once string

	// Made has just been made. Its Secret is empty if it was shown before.
	Made   *record.TokenInfo
	Secret string
	// Revoking waits to be confirmed, and Revoked has just been.
	Revoking, Revoked *record.TokenInfo

	Tokens       []record.TokenInfo
	InUse, Ended int
	// Older is the id of the token with which the next page starts, or "".
	Older string
}

func showTokens(v visit) error { return renderTokens(v, new(tokensScreen)) }

func renderTokens(v visit, t *tokensScreen) error {
	all, err := v.tenant.Tokens(v.Context())
	if err != nil {
		return err
	}
	t.Uses = tokenUses()
	t.Once = rand.Text()
	owner, wantsEnded := filter.Folded(v.Value("find")), v.Value("show") == "ended"
	for _, token := range slices.Backward(all) {
		isRevoked := token.RevokedBy != 0
		if token.ID == v.Value("revoke") && !isRevoked {
			t.Revoking = &token
		}
		if token.ID == v.Value("revoked") && isRevoked {
			t.Revoked = &token
		}
		if !strings.Contains(filter.Folded(token.Owner), owner) && token.ID != owner {
			continue
		}
		hasEnded := isRevoked || token.Lapsed != ""
		if hasEnded {
			t.Ended++
		} else {
			t.InUse++
		}
		if hasEnded == wantsEnded {
			t.Tokens = append(t.Tokens, token)
		}
	}
	first := slices.IndexFunc(t.Tokens, func(token record.TokenInfo) bool { return token.ID == v.Value("from") })
	t.Tokens = t.Tokens[max(first, 0):]
	if len(t.Tokens) > tokensShown {
		t.Older = t.Tokens[tokensShown].ID
		t.Tokens = t.Tokens[:tokensShown]
	}
	return v.administration("tokens", "Tokens", t)
}

// createToken answers with the secret, and does not redirect, so that the secret is kept nowhere.
func createToken(v visit) error {
	t := new(tokensScreen)
	secret, made, err := issueTokenOfForm(v)
	if err == nil {
		t.Secret, t.Made = secret, &made
	} else if err := t.refuse(err); err != nil {
		return err
	}
	return renderTokens(v, t)
}

func issueTokenOfForm(v visit) (secret string, made record.TokenInfo, err error) {
	uses := tokenUses()
	i := slices.IndexFunc(uses, func(use tokenUse) bool { return use.Name == v.Value("use") })
	if i < 0 {
		return "", made, errkind.Invalid.Errorf("choose what the token is for")
	}
	opts := record.TokenOptions{Owner: v.Value("owner")}
	if uses[i].isRole {
		opts.Role = uses[i].Name
	} else {
		opts.Scope = uses[i].Name
	}
	if text := v.Value("days"); text != "" {
		days, err := strconv.ParseUint(text, 10, 16)
		if err != nil || days == 0 {
			return "", made, errkind.Invalid.Errorf("%.40q is not a number of days from 1 to 65,535", text)
		}
		opts.ExpiresAt = time.Now().AddDate(0, 0, int(days))
	}
	// The key has the form's values too, so that someone who goes back and changes them gets another token.
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", []string{v.Viewer.Name, v.Value("once"), opts.Owner, uses[i].Name, v.Value("days")}))
	once := ledger.Request{Key: format.Hash(digest).String(), Digest: digest}
	if v.Value("once") == "" {
		once = ledger.Request{}
	}
	return v.tenant.For(once).IssueToken(v.Context(), opts)
}

func revokeToken(v visit) error {
	token, err := v.tenant.RevokeToken(v.Context(), v.Value("token"))
	if err == nil {
		return v.Redirect(page.Link("tokens", "revoked", token.ID))
	}
	t := new(tokensScreen)
	if err := t.refuse(err); err != nil {
		return err
	}
	return renderTokens(v, t)
}
