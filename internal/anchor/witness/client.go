// Package witness speaks C2SP tlog-witness, as a log and as a witness.
package witness

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// ErrFork means that a witness has cosigned what the log does not extend.
var ErrFork = errors.New("it has seen another history")

// ErrUnknownLog means that a witness answers 404.
var ErrUnknownLog = errors.New("it does not know the log")

const alarm = "the ledger has been restored or rewritten, or someone else signs with its keys"

// An AheadError is an [ErrFork] in which the witness says that it has cosigned a larger checkpoint.
type AheadError struct{ Has, Offered uint64 }

func (e *AheadError) Error() string {
	return fmt.Sprintf("%v, of %d events where this has %d: %s", ErrFork, e.Has, e.Offered, alarm)
}

func (e *AheadError) Unwrap() error { return ErrFork }

// Newest returns the newest checkpoint that a witness shows of a log, unchecked. It is nil
// if the witness has none, or shows none.
func Newest(ctx context.Context, service outbound.Service, origin string) ([]byte, error) {
	reply, err := service.Do(ctx, idOf(origin).String()+"/checkpoint", "", nil)
	if err != nil || reply.Status != http.StatusOK {
		return nil, err
	}
	return reply.Body, nil
}

// A Request asks for the cosignature of a checkpoint.
type Request struct {
	Note *format.Note
	// LogKey has signed the note's standard line.
	LogKey format.PublicKey
	// Old is a guess at the size that the witness has.
	Old uint64
	// Prove returns the consistency proof from a smaller size to the note's.
	Prove func(from uint64) ([]format.Hash, error)
}

// smallBody is all that some witnesses read.
const smallBody = 10 << 10

// head returns the lines before the note: the old size, and the proof from there.
func (r Request) head() (string, error) {
	head := fmt.Sprintf("old %d\n", r.Old)
	if r.Old == 0 || r.Old >= r.Note.Size {
		return head, nil
	}
	proof, err := r.Prove(r.Old)
	if err != nil {
		return "", err
	}
	for _, hash := range proof {
		head += base64.StdEncoding.EncodeToString(hash[:]) + "\n"
	}
	return head, nil
}

// Ask returns the witness's cosignature, which it has verified.
func Ask(ctx context.Context, service outbound.Service, key format.WitnessKey, r Request) (*format.Cosignature, error) {
	whole := false // whether the note is sent with all its signatures
	for range 4 {
		head, err := r.head()
		if err != nil {
			return nil, err
		}
		body := head + "\n" + r.Note.Text
		if len(body) <= smallBody {
			whole = true
		}
		if !whole {
			body = head + "\n" + r.Note.WithLine(r.Note.StandardLine(r.LogKey))
		}
		reply, err := service.Do(ctx, "add-checkpoint", "text/plain; charset=utf-8", []byte(body))
		if err != nil {
			return nil, err
		}
		has, sizeErr := strconv.ParseUint(strings.TrimSpace(string(reply.Body)), 10, 64)
		status := reply.Status
		namesItsSize := status == http.StatusConflict && sizeErr == nil
		switch {
		case status == http.StatusOK:
			return accept(r.Note, key, reply.Body)
		case namesItsSize && has > r.Note.Size:
			return nil, &AheadError{Has: has, Offered: r.Note.Size}
		case namesItsSize && has != r.Old:
			r.Old = has
		case status == http.StatusUnprocessableEntity, status == http.StatusConflict && r.Old == r.Note.Size:
			return nil, fmt.Errorf("%w of the first %d events: %s", ErrFork, r.Old, alarm)
		case status == http.StatusForbidden && !whole: // it may want a key's other line
			whole = true
		case status == http.StatusForbidden, status == http.StatusNotFound:
			vkey, _ := r.LogKey.VerifierKey(r.Note.Origin)
			refusal := reply.Refusal()
			if status == http.StatusNotFound {
				refusal = fmt.Errorf("%w (%w)", ErrUnknownLog, refusal)
			}
			return nil, fmt.Errorf("%w\nCheck its URL, and that it has this ledger's current trust file or the log key %s", refusal, vkey)
		default:
			return nil, reply.Refusal()
		}
	}
	return nil, errors.New("it names another size each time that it is asked")
}

func accept(note *format.Note, key format.WitnessKey, lines []byte) (*format.Cosignature, error) {
	cosigned, err := format.ParseNote(note.Text + string(lines))
	if err != nil || cosigned.Checkpoint != note.Checkpoint {
		return nil, errors.New("its answer is no cosignature; check its URL")
	}
	cosignature, err := cosigned.CosignedBy(key)
	if err == nil && cosignature == nil {
		err = fmt.Errorf("its answer has no cosignature by the key %s", key)
	}
	return cosignature, err
}
