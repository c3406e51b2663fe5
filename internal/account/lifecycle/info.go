package lifecycle

import (
	"github.com/deedlog/deedlog/record"
)

// Info describes the session by its life cycles alone.
func (s *Session) Info(id string) record.SessionInfo {
	info := record.SessionInfo{ID: id}
	if leading := s.Leading(); leading != nil {
		info.State = leading.Last.To
		info.Detail = leading.Last.Detail
	}
	if len(s.Cycles) > 1 {
		for _, c := range s.Cycles {
			info.LifeCycles = append(info.LifeCycles, record.LifeCycle{Token: c.Token, State: c.Last.To, Detail: c.Last.Detail})
		}
	}
	return info
}
