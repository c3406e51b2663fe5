package mcpproxy

import (
	"maps"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/source/mcp"
)

// sessions maps the server's session ids, which are credentials and stay in
// memory, to sessions of the ledger. Requests with none share the one under "".
type sessions struct {
	Config
	mu   sync.Mutex
	byID map[string]*tracked
}

type tracked struct {
	*mcp.Session
	used time.Time
}

// Clients often leave without a word. Should one come back after this long, it
// gets a new session in the ledger.
const forgetAfter = 24 * time.Hour

// get also starts a session for an id from before this process.
func (s *sessions) get(id string) *mcp.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[id] == nil {
		s.keep(id, mcp.NewSession(s.Name, s.Record))
	}
	s.byID[id].used = time.Now()
	return s.byID[id].Session
}

func (s *sessions) put(id string, session *mcp.Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keep(id, session)
}

func (s *sessions) keep(id string, session *mcp.Session) {
	maps.DeleteFunc(s.byID, func(_ string, t *tracked) bool { return time.Since(t.used) > forgetAfter })
	s.byID[id] = &tracked{session, time.Now()}
}

func (s *sessions) end(id, code string) {
	s.mu.Lock()
	session := s.byID[id]
	delete(s.byID, id)
	s.mu.Unlock()
	if session != nil {
		s.finish(session.Session, code)
	}
}

func (s *sessions) finish(session *mcp.Session, code string) {
	if session.Recorded() {
		s.warn("recording the session's end", session.End(code, code == "error", nil))
	}
}

func (s *sessions) endAll(code string) {
	s.mu.Lock()
	all := maps.Clone(s.byID)
	s.mu.Unlock()
	for id := range all {
		s.end(id, code)
	}
}
