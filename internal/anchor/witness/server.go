package witness

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

const maxRequest, maxProof = 128 << 10, 63

// A refusal is an answer other than a cosignature.
type refusal struct {
	status int
	error
}

type server struct {
	state *State
	logs  *Logs
	log   *slog.Logger
	mu    sync.Mutex // makes checking and storing one step
}

// Handler serves a witness.
func Handler(state *State, logs *Logs, log *slog.Logger) http.Handler {
	s := &server{state: state, logs: logs, log: log}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /add-checkpoint", s.answer(s.add))
	mux.HandleFunc("GET /{id}/checkpoint", s.answer(s.get))
	mux.HandleFunc("GET /{$}", s.answer(func(*http.Request) (string, error) { return state.Key.String() + "\n", nil }))
	return http.MaxBytesHandler(mux, maxRequest)
}

func (s *server) answer(handle func(*http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		text, err := handle(r)
		status := http.StatusOK
		refused, isRefusal := errors.AsType[refusal](err)
		switch {
		case isRefusal:
			status = refused.status
			text = refused.Error() + "\n"
		case err != nil:
			s.log.Error("the witness's folder cannot be used", "error", err)
			status = http.StatusInternalServerError
			text = "the witness cannot read or keep its state\n"
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if status == http.StatusConflict {
			w.Header().Set("Content-Type", "text/x.tlog.size")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text) // a log that has left asks again
	}
}

func (s *server) get(r *http.Request) (string, error) {
	var id format.Hash
	bad := id.UnmarshalText([]byte(r.PathValue("id")))
	file, err := os.ReadFile(s.state.path(id, "checkpoint"))
	if bad != nil || errors.Is(err, os.ErrNotExist) {
		return "", refusal{http.StatusNotFound, errors.New("this witness has cosigned nothing of that log")}
	}
	return string(file), err
}

func parseRequest(body string) (old uint64, proof []format.Hash, signed string, ok bool) {
	head, signed, split := strings.Cut(body, "\n\n")
	lines := strings.Split(head, "\n")
	old, _ = strconv.ParseUint(strings.TrimPrefix(lines[0], "old "), 10, 64)
	for _, line := range lines[1:] {
		hash, err := base64.StdEncoding.DecodeString(line)
		if err != nil || len(hash) != len(format.Hash{}) {
			return 0, nil, "", false
		}
		proof = append(proof, format.Hash(hash))
	}
	return old, proof, signed, split && lines[0] == fmt.Sprint("old ", old) && len(proof) <= maxProof
}

func (s *server) add(r *http.Request) (string, error) {
	body, err := io.ReadAll(r.Body)
	old, proof, signed, ok := parseRequest(string(body))
	if err != nil || !ok {
		return "", refusal{http.StatusBadRequest, errors.New("the request is malformed, or over the limit of 128 KiB")}
	}
	opened, err := s.logs.open(signed)
	if err != nil {
		firstLine := signed[:max(strings.IndexByte(signed, '\n'), 0)]
		s.log.Warn("refused a checkpoint", "origin", fmt.Sprintf("%.200s", firstLine), "error", err)
		return "", err
	}
	var c log.Checkpoint
	if _, err := c.Unmarshal([]byte(opened.Text)); err != nil || len(c.Hash) != len(format.Hash{}) || old > c.Size {
		return "", refusal{http.StatusBadRequest, errors.New("the checkpoint is malformed, or smaller than the old size")}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	newest, err := s.state.newest(c.Origin)
	if err != nil {
		return "", err
	}
	if newest == nil {
		empty := merkle.SHA256.Empty().Root()
		newest = &log.Checkpoint{Hash: empty[:]}
	}
	if old != newest.Size {
		return "", refusal{http.StatusConflict, errors.New(strconv.FormatUint(newest.Size, 10))}
	}
	if !extends(c, *newest, proof) {
		// Anyone can send the newest checkpoint back with a wrong proof, so that is no alarm.
		isNewest := c.Size == newest.Size && bytes.Equal(c.Hash, newest.Hash)
		if !isNewest {
			s.raiseAlarm(c, old, opened)
		}
		return "", refusal{http.StatusUnprocessableEntity, errors.New("the checkpoint does not extend the last one")}
	}
	cosigned, err := note.Sign(opened, s.state.signer)
	if err != nil {
		return "", err
	}
	// The cosignature leaves only once the checkpoint is durable. After a crash between
	// the two, the log asks again and is told the new size.
	if err := durable.WriteFile(s.state.path(idOf(c.Origin), "checkpoint"), cosigned); err != nil {
		return "", err
	}
	s.log.Info("cosigned", "origin", c.Origin, "size", c.Size)
	return string(cosigned[bytes.LastIndex(cosigned, []byte("\n— "))+1:]), nil // the new line is the last
}

// raiseAlarm logs the note too, so that it is not lost if it cannot be kept.
func (s *server) raiseAlarm(c log.Checkpoint, last uint64, opened *note.Note) {
	signed, err := note.Sign(opened) // with no signer that only writes it out
	var path string
	if err == nil {
		path, err = s.state.keepRefused(c, signed)
	}
	s.log.Error("a log signed a checkpoint that is not shown to extend its last: a fork, or a wrong proof",
		"origin", c.Origin, "size", c.Size, "last", last, "note", string(signed), "kept", path)
	if err != nil {
		s.log.Error("that checkpoint is kept only in this log", "error", err)
	}
}

func extends(c, newest log.Checkpoint, proof []format.Hash) bool {
	if newest.Size == 0 {
		return len(proof) == 0 && (c.Size > 0 || bytes.Equal(c.Hash, newest.Hash))
	}
	return merkle.SHA256.VerifyConsistency(newest.Size, c.Size, proof, format.Hash(newest.Hash), format.Hash(c.Hash)) == nil
}
