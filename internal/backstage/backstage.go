// Package backstage has the calls on a ledger that only deedlog's own server, client and
// commands need. They stay out of package deedlog, where every name is a promise.
package backstage

import (
	"context"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/backstage/bridge"
	"github.com/deedlog/deedlog/record"
)

// Each is documented at the function of package deedlog that it names.
var (
	Authenticate    = bridge.Authenticate.(func(*deedlog.Ledger, context.Context, string) (record.TokenInfo, error))
	Ping            = bridge.Ping.(func(*deedlog.Ledger, context.Context) error)
	CheckpointIfDue = bridge.CheckpointIfDue.(func(*deedlog.Ledger, context.Context, string) error)
	SealIfIdle      = bridge.SealIfIdle.(func(*deedlog.Run, context.Context, time.Duration) (bool, error))
	Secrets         = bridge.Secrets.(func(*deedlog.Run, context.Context, string) ([]byte, error))
	DiscloseSecrets = bridge.DiscloseSecrets.(func(context.Context, []byte, record.DiscloseOptions) (record.Evidence, error))
	Successors      = bridge.Successors.(func(*deedlog.Ledger, context.Context) (map[string]string, error))
	Unscrubbed      = bridge.Unscrubbed.(func(*deedlog.Ledger, context.Context) (bool, error))
	VaultRecipients = bridge.VaultRecipients.(func(*deedlog.Ledger, context.Context) ([]string, error))
)
