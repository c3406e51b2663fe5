package doctor

import (
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A sender is a target that could send what waits on this host.
type sender struct {
	Target
	spool spool.Spool
}

// spools reports every step that waits for this account, also for a server that no hook names any more.
func (d *doctor) spools() {
	all, err := spool.All(d.SpoolRoot)
	if err != nil {
		d.find(Problem, "spool", "%v", err)
	}
	for _, s := range all {
		waiting, refused, err := s.Count()
		if err != nil {
			d.find(Problem, "spool", "%v", err)
		}
		if refused > 0 {
			d.findBesideCalls("spool", "%s refused for good, and so not recorded; see the files in %s that end in .refused",
				usertext.Count(refused, "step was", "steps were"), s.Folder)
		}
		if waiting > 0 {
			d.waiting(s, usertext.Count(waiting, "step is", "steps are"))
		}
	}
}

func (d *doctor) waiting(s spool.Spool, steps string) {
	var byHand *sender
	for _, by := range d.senders {
		if by.spool.Folder != s.Folder && !by.spool.MayTake(s) {
			continue
		}
		if by.Spool {
			d.find(Warning, "spool", "%s on this host alone until the next hook; to send now, run `%s`",
				steps, d.SendSpool(by.Target))
			return
		}
		byHand = &by
	}
	if byHand != nil {
		d.findBesideCalls("spool", "%s on this host alone, and no hook has --spool; with a valid token, run `%s`",
			steps, d.SendSpool(byHand.Target))
		return
	}
	d.findBesideCalls("spool", "%s left in %s, for %s, "+
		"and no hook will send what may be another ledger's, tenant's or owner's. "+
		"Run `deedlog spool send` with that server and token, or with another and --from FOLDER", steps, s.Folder, s.Purpose())
}
