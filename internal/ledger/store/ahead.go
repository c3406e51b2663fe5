package store

// Needs names what an operation will read. A group's reads are then sent together,
// since the tenant's lock is held for each round trip to a database server.
type Needs struct {
	Run                    uint64 // as for [Tx.Run]
	Source, Session, Token string // as for [Tx.NewestRun]
	State                  bool   // the session's [Tx.NewestTransition]

	// Size is the operation's work, counted in events of the usual size.
	Size int
}

func (n Needs) newestRun() runKey {
	return runKey{source: n.Source, session: n.Session, token: n.Token}
}

// readAhead fills what the transaction knows to be stored, for a whole group.
func (tx *Tx) readAhead(group []*request) error {
	if tx.joinsStatements(len(group)) {
		tx.askNewestRuns(group)
		tx.askTransitions(group)
	}
	for _, r := range group {
		needs := r.needs
		if needs.Run != 0 {
			tx.askRun(runKey{id: needs.Run})
		}
		if needs.Source != "" {
			tx.askRun(needs.newestRun())
		}
		if needs.State {
			tx.askTransition(needs.Session)
		}
	}
	if err := tx.readReplies(group); err != nil {
		return err
	}
	return tx.sql.flush()
}
