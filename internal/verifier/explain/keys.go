package explain

import "github.com/deedlog/deedlog/verify"

// This file words what the trust file says of the keys that signed.

func (p *page) unprovenKeys(r *verify.Report) {
	for _, tenant := range r.OnlyRetiredKeys {
		p.item("That the ledger still has this history of tenant %s: it rests only on retired keys, "+
			"and whoever kept a copy of those could have signed it since.", tenant)
	}
}
