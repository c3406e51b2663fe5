package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/deedlog/deedlog/internal/format"
)

// An identity is what a provider says of someone.
type identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// Name is empty unless the provider vouches for one.
	Name   string   `json:"name"`
	Groups []string `json:"groups"`
	// GroupsAreInIDToken is set if that is where they have come from.
	GroupsAreInIDToken bool `json:"groups_are_in_id_token,omitzero"`
}

// claims are those of an ID token, or of the userinfo endpoint.
type claims map[string]any

var errOtherSubject = errors.New("it has described someone else than who has signed in")

// describe brings an identity up to date from an ID token, which may be nil, and for what that lacks from the userinfo endpoint.
func (c *connection) describe(
	ctx context.Context, who identity, idToken *oidc.IDToken, access *oauth2.Token, needsGroups bool,
) (identity, error) {
	var inToken, inUserInfo claims
	if idToken != nil {
		if idToken.Subject != who.Subject {
			return who, errOtherSubject
		}
		if err := idToken.Claims(&inToken); err != nil {
			return who, err
		}
	}
	// The groups are asked for even if no role goes by them, so that they are known when the file first names one.
	lacksName, lacksGroups := c.nameIn(inToken) == "", inToken[c.GroupsClaim] == nil
	needsUserInfo := lacksName || lacksGroups && needsGroups
	if lacksName || lacksGroups {
		var err error
		inUserInfo, err = c.userInfo(ctx, who.Subject, access)
		if needsUserInfo && err != nil {
			return who, fmt.Errorf("its userinfo endpoint has failed: %w", err)
		}
	}

	nameClaim := cmp.Or(c.NameClaim, "email")
	if inToken[nameClaim] != nil || inUserInfo[nameClaim] != nil {
		who.Name = cmp.Or(c.nameIn(inToken), c.nameIn(inUserInfo))
	}
	switch {
	case inToken[c.GroupsClaim] != nil:
		who.Groups = inToken.list(c.GroupsClaim)
		who.GroupsAreInIDToken = true
	case inUserInfo == nil && !who.GroupsAreInIDToken:
		// The userinfo endpoint has not answered, so the groups that it named last still stand.
	case idToken == nil && who.GroupsAreInIDToken && inUserInfo[c.GroupsClaim] == nil:
		// A refresh need not bring an ID token, and then says nothing of the groups.
	default:
		who.Groups = inUserInfo.list(c.GroupsClaim)
		who.GroupsAreInIDToken = false
	}
	return who, nil
}

func (c *connection) userInfo(ctx context.Context, subject string, access *oauth2.Token) (all claims, err error) {
	if c.endpoints.UserInfoEndpoint() == "" {
		return nil, nil
	}
	info, err := c.endpoints.UserInfo(ctx, oauth2.StaticTokenSource(access))
	if err != nil {
		return nil, err
	}
	if info.Subject != subject {
		return nil, errOtherSubject
	}
	err = info.Claims(&all)
	return all, err
}

// nameIn returns the claim that the operator has chosen to trust, or else an email that the provider has verified, or "".
func (p *provider) nameIn(c claims) string {
	claim := cmp.Or(p.NameClaim, "email")
	name, _ := c[claim].(string)
	verdict := c["email_verified"]
	if verdict == nil {
		verdict = c["xms_edov"] // Entra's word that the address's domain is its tenant's
	}
	isVerified := verdict == true || verdict == "true"
	isTakenOnTrust := p.NameClaim != "" && (claim != "email" || verdict == nil)
	if !isVerified && !isTakenOnTrust || format.CheckField("name", name) != nil {
		return ""
	}
	return plainName(name)
}

// list returns a claim that is a list of texts, or one text.
func (c claims) list(claim string) (texts []string) {
	values, isList := c[claim].([]any)
	if !isList {
		values = []any{c[claim]}
	}
	for _, value := range values {
		if text, isText := value.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}
