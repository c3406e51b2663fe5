package signin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// gitHub is the issuer of the OIDC tokens of GitHub Actions.
type gitHub struct {
	Issuer string `toml:"issuer"`
	// Lifetime is that of the token which a job gets.
	Lifetime time.Duration `toml:"lifetime"`

	discovered atomic.Pointer[oidc.Provider]
}

// A repository is one whose jobs may record.
type repository struct {
	ID gitHubID `toml:"id"`
	// OwnerID, if set, ends that when the repository is given away, since its id goes with it.
	OwnerID gitHubID `toml:"owner_id"`
	// Name owns its jobs' steps.
	Name   string `toml:"name"`
	Tenant string `toml:"tenant"`
}

// A job is what GitHub's token says. Only the ids decide anything.
type job struct {
	RepositoryID gitHubID `json:"repository_id"`
	OwnerID      gitHubID `json:"repository_owner_id"`
	Repository   string   `json:"repository"`
	Workflow     string   `json:"job_workflow_ref"`
	Commit       string   `json:"sha"`
	Run          string   `json:"run_id"`
	Actor        string   `json:"actor"`
}

// ErrIssuerDown is returned if a job's token can be neither accepted nor refused.
var ErrIssuerDown = errors.New("the server cannot get the keys of GitHub's issuer now")

// verify demands our own audience. Any service to which a job has shown a token could otherwise pass that on.
func (g *gitHub) verify(ctx context.Context, idToken, audience string) (j job, err error) {
	ctx, cancel := withProviderClient(ctx)
	defer cancel()
	endpoints := g.discovered.Load()
	if endpoints == nil {
		endpoints, err = oidc.NewProvider(ctx, g.Issuer)
		if err != nil {
			return j, fmt.Errorf("%w: %w", ErrIssuerDown, err)
		}
		g.discovered.Store(endpoints)
	}
	verified, err := endpoints.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, idToken)
	if err == nil {
		err = verified.Claims(&j)
	}
	switch {
	case err == nil:
		return j, nil
	case strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"): // the library has no other sign of it
		return j, fmt.Errorf("%w: %w", ErrIssuerDown, err)
	}
	return j, fmt.Errorf("%w: the job's OIDC token is refused: %.300s", record.ErrBadToken, err.Error())
}

// LoginJob trades a job's OIDC token for a short-lived write token. tenant is the one that the job expects, or "".
func (s *Service) LoginJob(ctx context.Context, idToken, tenant string) (api.LoginResult, error) {
	current := s.settings()
	if len(current.Repositories) == 0 {
		return api.LoginResult{}, errkind.Forbidden.Errorf("the server's sign-in file lists no repository whose jobs may record")
	}
	j, err := current.GitHub.verify(ctx, idToken, s.opts.URL.String())
	if err != nil {
		return api.LoginResult{}, err
	}
	listed := slices.IndexFunc(current.Repositories, func(r repository) bool {
		return r.ID == j.RepositoryID && (r.OwnerID == "" || r.OwnerID == j.OwnerID)
	})
	if listed < 0 {
		const text = "the server's sign-in file does not list the repository with the id %q and the owner_id %q"
		return api.LoginResult{}, errkind.Forbidden.Errorf(text, j.RepositoryID, j.OwnerID)
	}
	r := current.Repositories[listed]
	if tenant != "" && tenant != r.Tenant {
		return api.LoginResult{}, errkind.Forbidden.Errorf("the repository records to the tenant %s, and not to %.70q", r.Tenant, tenant)
	}
	own, err := s.tenantOf(page.Viewer{Name: r.Name, Tenant: r.Tenant})
	if err != nil {
		return api.LoginResult{}, err
	}
	text, token, err := own.IssueJobToken(ctx, s.ledger.Now().Add(current.GitHub.Lifetime), j.described(current.GitHub.Issuer))
	return api.LoginResult{Token: &api.Token{TokenInfo: token, Text: text}}, err
}

// described returns what the event of a job's sign-in says.
func (j job) described(issuer string) map[string]string {
	about := map[string]string{
		"with":          issuer,
		"repository_id": string(j.RepositoryID),
		"repository":    j.Repository,
		"workflow":      j.Workflow,
		"commit":        j.Commit,
		"run_id":        j.Run,
		"actor":         j.Actor,
	}
	for name, value := range about {
		about[name] = fmt.Sprintf("%.500s", value)
	}
	return about
}
