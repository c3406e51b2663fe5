package witness

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Logs are those for which a witness cosigns.
type Logs struct {
	ledgers map[string]*format.Trust
	keys    map[string][]note.Verifier // by origin
}

// AddLedger adds every tenant of a ledger. A checkpoint then needs each key that the
// trust file requires, so that a thief of the host's files cannot get one cosigned.
func (l *Logs) AddLedger(trust *format.Trust) error {
	if l.ledgers[trust.Ledger] != nil {
		return fmt.Errorf("two trust files are of the ledger %s; give only the newer", trust.Ledger)
	}
	if l.ledgers == nil {
		l.ledgers = map[string]*format.Trust{}
	}
	l.ledgers[trust.Ledger] = trust
	return nil
}

// AddKey adds any log, by a verifier key whose name is its origin.
func (l *Logs) AddKey(vkey string) error {
	key, err := note.NewVerifier(strings.TrimSpace(vkey))
	if err != nil {
		return fmt.Errorf("%.100q is not a log's key, which is written ORIGIN+8 hex digits+base64", vkey)
	}
	if l.keys == nil {
		l.keys = map[string][]note.Verifier{}
	}
	l.keys[key.Name()] = append(l.keys[key.Name()], key)
	return nil
}

// open returns a checkpoint that one of the logs has signed, with only the lines that
// it has verified: anyone can send it again with more.
func (l *Logs) open(signed string) (*note.Note, error) {
	origin, _, _ := strings.Cut(signed, "\n")
	ledger, tenant, _ := strings.Cut(origin, "/")
	if trust := l.ledgers[ledger]; trust != nil && format.CheckName("tenant", tenant) == nil {
		parsed, err := format.ParseNote(signed)
		if err != nil {
			return nil, refusal{http.StatusBadRequest, err}
		}
		config := sequence.Config{Tenant: tenant, Trust: trust}
		signatures, fault := config.CheckNote(parsed)
		if fault.Reason != "" {
			return nil, refusal{http.StatusForbidden, errors.New(fault.Detail)}
		}
		if missing := config.MissingKeys(signatures); missing != nil {
			return nil, refusal{http.StatusForbidden, fmt.Errorf("the checkpoint lacks the required key %s", strings.Join(missing, ", "))}
		}
		return parsed.Only(signatures.Keys), nil
	}
	if l.keys[origin] == nil {
		return nil, refusal{http.StatusNotFound, errors.New("this witness does not know the log")}
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(l.keys[origin]...))
	if err != nil {
		return nil, refusal{http.StatusForbidden, errors.New("the checkpoint has no valid signature by the log's key")}
	}
	return &note.Note{Text: opened.Text, Sigs: opened.Sigs}, nil
}
