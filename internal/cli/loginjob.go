package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// The runner sets these for a job that has the permission "id-token: write".
const idTokenURL, idTokenBearer = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"

func isGitHubJob() bool { return os.Getenv(idTokenURL) != "" || os.Getenv("GITHUB_ACTIONS") == "true" }

// gitHubIDToken asks the runner for the job's OIDC token.
func gitHubIDToken(ctx context.Context, audience string) (string, error) {
	address, err := url.Parse(os.Getenv(idTokenURL))
	if err != nil || address.Host == "" || os.Getenv(idTokenBearer) == "" {
		return "", errors.New("this job of GitHub Actions can get no OIDC token\nGive it the permission \"id-token: write\"")
	}
	query := address.Query()
	query.Set("audience", audience)
	address.RawQuery = query.Encode()
	idToken, err := backoff.Retry(ctx, func() (string, error) { return fetchIDToken(ctx, address.String()) }, backoff.WithMaxTries(4))
	if err != nil {
		return "", fmt.Errorf("GitHub has given the job no OIDC token: %w", err)
	}
	return idToken, nil
}

func fetchIDToken(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv(idTokenBearer))
	response, err := (&http.Client{Timeout: outbound.Timeout}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct {
		Value string `json:"value"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &reply)
	if err != nil || reply.Value == "" {
		return "", fmt.Errorf("it has answered %s, with no token", response.Status)
	}
	return reply.Value, nil
}
