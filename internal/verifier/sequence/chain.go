package sequence

import "github.com/deedlog/deedlog/internal/format"

// judge reports the first thing that is wrong with a line, and goes on from its
// stated seq and hash, so that later damage is reported too.
func (c *Checker) judge(in *inspection) {
	e := in.event
	if e == nil {
		c.report(c.next+c.unreadable, in.fault)
		c.unreadable++
		return
	}
	// The inspection ran ahead, and a rotation may have changed the key since.
	if key := c.KeyAt(e.Seq); key != in.key {
		c.checkSignatures(key, in)
	}
	authentic := in.hashOK && in.sigOK && e.Tenant == c.config.Tenant
	c.trail.current = Landmark{Seq: e.Seq, OccurredAt: e.OccurredAt, Session: c.sessionOf(e), Intact: authentic}
	c.report(c.firstFault(in))

	if c.tree != nil && !c.extendsTree(e) {
		c.tree = nil
	}
	if e.Seq != c.next {
		c.runs.breakBefore(e.Seq)
	}
	// What a forged or damaged line says is not worth a second finding.
	if authentic {
		c.interpret(in)
	} else {
		c.runs.breakBefore(e.Seq + 1)
	}

	if c.tree != nil {
		*c.tree, _ = c.tree.Append(format.LogLeaf(e.Hash))
	}
	c.trail.pass()
	c.next = e.Seq + 1
	c.unreadable = 0
	c.prev = &e.Hash
	c.summary.ToSeq = e.Seq
}

// hasWrongPrev reports whether e comes straight after an event whose hash is known, and names another.
func (c *Checker) hasWrongPrev(e *format.Event) bool {
	return e.Seq == c.next && c.prev != nil && *c.prev != e.PrevHash
}

func (c *Checker) extendsTree(e *format.Event) bool {
	return c.tree.Size() == e.Seq-1 && !c.hasWrongPrev(e)
}

// firstFault returns the event's first fault, if it has one, and the seq at which to report it.
func (c *Checker) firstFault(in *inspection) (seq uint64, f Fault) {
	e := in.event
	switch {
	case in.fault.Found():
		return e.Seq, in.fault
	case e.Tenant != c.config.Tenant:
		return e.Seq, faultf(OriginMismatch, "the event belongs to tenant %.80q", e.Tenant)
	case e.Seq < c.next:
		return c.next, faultf(SeqGap, "event %d should follow, but event %d does", c.next, e.Seq)
	case e.Seq > c.next+c.unreadable:
		return c.next + c.unreadable, faultf(SeqGap, "the record jumps to event %d", e.Seq)
	case c.hasWrongPrev(e):
		return e.Seq, Fault{PrevMismatch, "prev_hash is not the hash of the event before"}
	case !in.hashOK:
		return e.Seq, Fault{HashMismatch, "the event's fields do not give its hash"}
	case !in.sigOK:
		return e.Seq, signatureFault(in)
	case e.OccurredAt < c.summary.LastAt:
		return e.Seq, faultf(TimeRegressed, "it is dated %s, after an event dated %s", e.OccurredAt, c.summary.LastAt)
	}
	return e.Seq, Fault{}
}

func signatureFault(in *inspection) Fault {
	switch {
	case len(in.event.Sig) == 0:
		return Fault{EventSigMissing, "sig is empty"}
	case in.key.IsZero():
		return Fault{EventSigInvalid, "the trust file has no key that is valid at this seq"}
	}
	return faultf(EventSigInvalid, "the signature is not by key %s, which is valid at this seq", in.key.ID())
}

// interpret acts on what an authentic event says.
func (c *Checker) interpret(in *inspection) {
	e := in.event
	if c.summary.FirstAt == "" {
		c.summary.FirstAt = e.OccurredAt
	}
	c.summary.LastAt = e.OccurredAt
	if !format.OnlyAttests(e.Action) {
		c.summary.LastDeed = e.Seq
	}
	if e.Action == format.ActionKeyRotation && e.Meta != nil {
		c.report(e.Seq, c.rotateKey(e))
	}
	if c.config.ChainOnly {
		return
	}

	if c.config.Trust != nil && len(c.config.Trust.TimestampRoots) > 0 {
		c.anchors.Saw(e)
	}
	c.checkErasureClaims(e)
	if e.Meta == nil {
		if format.KeepsMeta(e.Action) {
			c.report(e.Seq, faultf(MetaMissing, "the meta of %.80q may not be withheld or erased", e.Action))
			c.runs.breakBefore(e.Seq + 1)
			return
		}
		c.noteAbsentMeta(e)
	}
	switch {
	case e.InRun():
		c.checkRunEvent(in)
	case e.Action == format.ActionCheckpoint, e.Action == format.ActionAnchor:
		c.checkCheckpointEvent(e)
	}
}
