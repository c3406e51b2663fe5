package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/record"
)

// A call is one run of a command.
type call struct {
	globals
	ctx         context.Context
	cmd         *cobra.Command
	args        []string
	tenantNamed bool
	retryFor    time.Duration

	// Once it is open, the call has a ledger or a client, and to is the tenant in either.
	ledger  *ledger.Ledger
	client  *client.Client
	to      target
	local   *ledger.Tenant // nil with a client
	tokenID string
	// remoteInfo is what the server has said of itself and the token.
	remoteInfo client.Info
	ownSpool   spool.Spool
	// bearer is the token that the client sends. Its file may be a pipe, which can be read only once.
	bearer string

	// from is to, or else the evidence that audit names, once it has verified.
	from     timeline.Lister
	verified *audit.Records
	deeds    accountReader // once it has been asked for
	audit    auditFlags
	undo     []func() // when the command ends
}

func (g *globals) newCall(cmd *cobra.Command, args []string) (*call, error) {
	// An unset shell variable must not select the default ledger.
	if cmd.Flags().Changed("dir") && g.dir == "" {
		return nil, usage(errors.New("--dir is empty; name the ledger's folder"))
	}
	if err := format.CheckName("tenant", g.tenant); err != nil {
		return nil, usage(err)
	}
	c := &call{globals: *g, ctx: cmd.Context(), cmd: cmd, args: args}
	c.dir = cmp.Or(g.dir, os.Getenv("DEEDLOG_DIR"), filepath.Join(xdg.DataHome, "deedlog"))
	if dir, err := ospath.Clean(c.dir); err == nil { // otherwise opening the ledger says why
		c.dir = dir
	}
	c.db = cmp.Or(g.db, os.Getenv("DEEDLOG_DB"))
	if err := c.chooseServer(); err != nil {
		return nil, usage(err)
	}
	return c, nil
}

func (g *globals) run(work func(*call) error) func(*cobra.Command, []string) error {
	return command.Run(func(cmd *cobra.Command, args []string) error {
		c, err := g.newCall(cmd, args)
		if err != nil {
			return err
		}
		defer func() {
			for _, undo := range slices.Backward(c.undo) {
				undo()
			}
		}()
		return work(c)
	})
}

// withLedger is run for a command that needs the ledger open, or its server.
func (g *globals) withLedger(work func(*call) error) func(*cobra.Command, []string) error {
	return g.run(func(c *call) error { return c.opened(work) })
}

// opened does work while the ledger is open, or once the server has accepted the token.
func (c *call) opened(work func(*call) error) (err error) {
	if err := c.open(); err != nil {
		return err
	}
	defer func() {
		closeErr := c.close()
		if err == nil {
			err = closeErr
		}
	}()
	c.from = c.to
	if c.client != nil {
		if _, err := c.introduce(); err != nil {
			return err
		}
	}
	return work(c)
}

func (c *call) open() error {
	connect := c.openLedger
	if c.server != "" {
		connect = c.connect
	}
	if err := connect(); err != nil {
		return usage(err)
	}
	return nil
}

func (c *call) openLedger() error {
	opensVault := c.cmd.Flags().Lookup("identity") != nil && c.cmd.Name() != "serve" // which must be able to write
	l, err := ledger.Open(c.ctx, c.dir, ledger.Options{Postgres: c.db, ToRead: opensVault})
	if errors.Is(err, record.ErrNoLedger) {
		if os.Getenv("DEEDLOG_SERVER") != "" && c.cmd.Flags().Lookup("server") == nil {
			return fmt.Errorf("%w\nThis command does not work through DEEDLOG_SERVER; run it on the server's host", err)
		}
		if last, _ := readLastLogin(); last != nil && !c.cmd.Flags().Changed("dir") {
			return fmt.Errorf("%w\nYou have logged in to %s, whose console shows what you record there", err, last.Server)
		}
		return fmt.Errorf("%w\nRun `%s` to make one, or name its folder with --dir or DEEDLOG_DIR", err, c.suggest("init"))
	}
	if err != nil {
		return err
	}
	c.ledger = l
	return c.useTenant(c.tenant)
}

// useTenant makes a tenant of the open ledger the command's.
func (c *call) useTenant(name string) error {
	t, err := c.ledger.Tenant(name, ledger.Host())
	if err != nil {
		return err
	}
	c.tenant = name
	c.local = t
	c.to = localTarget{t}
	return nil
}

func (c *call) close() error {
	if c.ledger == nil {
		return nil
	}
	return c.ledger.Close()
}
