package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// lastLogin is how this account has last reached a server with `deedlog login`, which `hook install` then need not be told.
type lastLogin struct {
	Server    string `json:"server"`
	Tenant    string `json:"tenant"`
	CA        string `json:"server_ca,omitzero"`
	AllowHTTP bool   `json:"allow_http,omitzero"`
}

func lastLoginPath() string { return filepath.Join(xdg.ConfigHome, "deedlog", "login.json") }

// saveLastLogin comes after the token is saved. After a crash in between, the user logs in again.
func (c *call) saveLastLogin() (err error) {
	last := lastLogin{Server: c.server, Tenant: c.tenant, AllowHTTP: c.allowHTTP}
	if c.ca != "" {
		last.CA, err = ospath.Abs(c.ca)
		if err != nil {
			return err
		}
	}
	return durable.WriteFile(lastLoginPath(), append(format.Encode(last), '\n'))
}

// readLastLogin returns nil if this account has never logged in.
func readLastLogin() (*lastLogin, error) {
	text, err := os.ReadFile(lastLoginPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	last := new(lastLogin)
	if err == nil {
		err = json.Unmarshal(usertext.Decode(text), last)
	}
	if err == nil {
		err = format.CheckName("tenant", last.Tenant)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w\nDelete it, or run `deedlog login` again", lastLoginPath(), format.Plain(err))
	}
	return last, nil
}

// useLastLogin fills in what the flags and the environment have left open, unless they name another server.
func (c *call) useLastLogin() error {
	last, err := readLastLogin()
	if last == nil {
		return err
	}
	if c.server == "" {
		c.server = last.Server
		c.say("Using %s, to which you have logged in. For a ledger on this host, give --dir.", c.server)
	}
	if c.server != last.Server {
		return nil
	}
	c.ca = cmp.Or(c.ca, last.CA)
	c.allowHTTP = c.allowHTTP || last.AllowHTTP
	usesSavedToken := c.tokenFile == "" && os.Getenv("DEEDLOG_TOKEN") == ""
	if usesSavedToken && !c.tenantNamed {
		c.tenant = last.Tenant
	}
	return nil
}
