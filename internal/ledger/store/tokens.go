package store

import (
	"context"
	"crypto/hmac"
	"database/sql"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// The actions that create a token, make it a relay and revoke it.
const (
	ActionTokenRevoke = "deedlog.token_revoke"
)

// revocation is spelled as in the index deedlog_revocations. Only its event says
// that a token is revoked, so no edit of a token's row brings it back. Once that event is
// pruned, so is the one that made the token, and a row without that one counts as revoked.
const revocation = `action = 'deedlog.token_revoke'`

// A Token is a credential for the server.
type Token struct {
	ID, Tenant, Owner, Scope string
	Hash                     format.Hash // of its text
	CreatedAt                string
	CreatedBy, RevokedBy     uint64 // seqs
	UsedAt                   string
	Successor                string // of its tenant, if that is retired
	TokenTerms

	mac format.Hash
}

// TokenTerms are all empty in a token that was made before tokens could lapse.
type TokenTerms struct {
	Origin, Role string
	ExpiresAt    string
	Refusal      string // why it is not renewed
}

// tokenMAC keeps someone who can edit the database from giving themselves a token.
func (s *Store) tokenMAC(t Token) format.Hash {
	values := []any{"token", t.ID, t.Tenant, t.Owner, t.Scope, t.Hash, t.CreatedAt, t.CreatedBy}
	if t.TokenTerms != (TokenTerms{}) {
		values = append(values, t.Origin, t.Role, t.ExpiresAt, t.Refusal)
	}
	return s.mac(values...)
}

// JobMAC derives what the tokens of CI jobs are made of from the ledger's secret.
func (s *Store) JobMAC(values ...any) format.Hash {
	return s.mac(append([]any{"job"}, values...)...)
}

const selectTokens = `SELECT id, tenant, owner, scope, hash, created_at, created_by, used_at, mac, origin, role, expires_at, refusal,
	coalesce((SELECT min(seq) FROM deedlog_events WHERE tenant = t.tenant AND target_id = t.id AND ` + revocation + `),
		(SELECT pruned_to FROM deedlog_pruned WHERE tenant = t.tenant AND pruned_to >= t.created_by
			AND NOT EXISTS (SELECT 1 FROM deedlog_events WHERE tenant = t.tenant AND seq = t.created_by)), 0),
	coalesce((SELECT tenant FROM deedlog_events WHERE ` + succession + ` AND target_id = t.tenant LIMIT 1), '')
	FROM deedlog_tokens t WHERE `

func scanToken(source row) (t Token, err error) {
	err = source.Scan(&t.ID, &t.Tenant, &t.Owner, &t.Scope, into{&t.Hash}, &t.CreatedAt, &t.CreatedBy, &t.UsedAt,
		into{&t.mac}, &t.Origin, &t.Role, &t.ExpiresAt, &t.Refusal, &t.RevokedBy, &t.Successor)
	return t, err
}

// Token returns the token with this id, of any tenant, or the zero Token.
func (s *Store) Token(ctx context.Context, id string) (Token, error) {
	var found Token
	err := s.eachOften(ctx, func(r row) (err error) {
		found, err = scanToken(r)
		return err
	}, selectTokens+`id = ?`, id)
	return found, err
}

// Token is [Store.Token] within the transaction. It does not see a token that is only staged.
func (tx *Tx) Token(id string) (Token, error) {
	t, err := scanToken(tx.sql.row(selectTokens+`id = ?`, id))
	if errors.Is(err, sql.ErrNoRows) {
		return Token{}, nil
	}
	return t, err
}

// CheckToken refuses a token that was read from the database and is not as it was written.
func (s *Store) CheckToken(t Token) error {
	if want := s.tokenMAC(t); !hmac.Equal(t.mac[:], want[:]) {
		return fmt.Errorf("%w: the token %.40s was made or changed outside deedlog", record.ErrDamaged, t.ID)
	}
	return nil
}

// Tokens returns a tenant's tokens, oldest first.
func (s *Store) Tokens(ctx context.Context, tenant string) ([]Token, error) {
	return collect(ctx, s, scanToken, selectTokens+`tenant = ? ORDER BY created_by`, tenant)
}

// TokenEvents returns the events up to a seq that create tokens or make them relays, in order.
func (s *Store) TokenEvents(ctx context.Context, tenant string, to uint64) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectEvents+ofAccesses+` AND action IN (?, ?) AND +seq <= ? ORDER BY +seq`,
		tenant, format.ActionTokenCreate, format.ActionTokenRelay, to)
}

// Owner returns the owner of a committed token, or "" for no token. A token whose row
// was lost in a restore is an owner of its own, named by its id.
func (s *Store) Owner(ctx context.Context, token string) (string, error) {
	return ownerOf(s.rows(ctx), token)
}

// Owner is [Store.Owner] within the transaction.
func (tx *Tx) Owner(token string) (string, error) { return ownerOf(tx.sql.row, token) }

func ownerOf(query rowSource, token string) (string, error) {
	if token == "" {
		return "", nil
	}
	owner, err := scanOne[string](query(`SELECT owner FROM deedlog_tokens WHERE id = ?`, token))
	if errors.Is(err, sql.ErrNoRows) {
		return token, nil
	}
	return owner, err
}

// TokenUsed notes the time of a token's use. That is no event.
func (s *Store) TokenUsed(ctx context.Context, t Token, at string) error {
	return s.WriteAlone(ctx, t.Tenant, func(tx *Tx) error {
		return tx.sql.exec(`UPDATE deedlog_tokens SET used_at = ?1 WHERE id = ?2 AND used_at < ?1`, at, t.ID)
	})
}

// CreateToken stages a token and its event.
func (tx *Tx) CreateToken(t Token, event Draft) Token {
	head := tx.Append(event)
	t.Tenant, t.CreatedAt, t.CreatedBy = tx.tenant, head.OccurredAt, head.Seq
	tx.tokens = append(tx.tokens, t)
	return t
}

func (tx *Tx) saveTokens() error {
	for _, t := range tx.tokens {
		mac := tx.store.tokenMAC(t)
		err := tx.sql.exec(`INSERT INTO deedlog_tokens
			(id, tenant, owner, scope, hash, created_at, created_by, used_at, mac, origin, role, expires_at, refusal)
			VALUES (?, ?, ?, ?, ?, ?, ?, '', ?, ?, ?, ?, ?)`,
			t.ID, t.Tenant, t.Owner, t.Scope, t.Hash[:], t.CreatedAt, t.CreatedBy, mac[:], t.Origin, t.Role, t.ExpiresAt, t.Refusal)
		if err != nil {
			return err
		}
	}
	return nil
}

// ChangeToken changes a token's scope, expiry or refusal. It writes at once, so it is only for [Store.WriteAlone].
func (tx *Tx) ChangeToken(id string, change func(*Token)) error {
	t, err := tx.Token(id)
	if err != nil {
		return err
	}
	// The row gets a new MAC, which must not vouch for an edit.
	if err := tx.store.CheckToken(t); err != nil {
		return err
	}
	change(&t)
	mac := tx.store.tokenMAC(t)
	return tx.sql.exec(`UPDATE deedlog_tokens SET scope = ?, expires_at = ?, refusal = ?, mac = ? WHERE id = ?`,
		t.Scope, t.ExpiresAt, t.Refusal, mac[:], t.ID)
}

// RevokeToken stages the event that revokes the token which it targets.
func (tx *Tx) RevokeToken(event Draft) Head {
	put(tx, tx.revoking, event.TargetID, true)
	return tx.Append(event)
}

// revocations holds the ids that a tenant's events up to a seq have revoked. Only
// the holder of the tenant's lock uses it.
type revocations struct {
	upTo uint64
	ids  map[string]bool
}

// Revoked reports whether an earlier event, staged or stored, revokes a token.
func (tx *Tx) Revoked(id string) (bool, error) {
	if tx.revoked == nil {
		if err := tx.readRevocations(); err != nil {
			return false, err
		}
	}
	return tx.revoking[id] || tx.revoked.ids[id], nil
}

// readRevocations adds the newer stored revocations to those that this process knows.
func (tx *Tx) readRevocations() error {
	known := tx.store.knownRevocations(tx.tenant)
	err := tx.sql.each(func(r row) error {
		id, err := scanOne[string](r)
		known.ids[id] = true
		return err
	}, `SELECT target_id FROM deedlog_events WHERE tenant = ? AND `+revocation+` AND +seq > ?`, tx.tenant, known.upTo)
	if err != nil {
		return err
	}
	known.upTo = tx.storedSize()
	tx.revoked = known
	return nil
}

func (s *Store) knownRevocations(tenant string) *revocations {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.revoked[tenant] == nil {
		s.revoked[tenant] = &revocations{ids: map[string]bool{}}
	}
	return s.revoked[tenant]
}
