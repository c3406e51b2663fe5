package server

// A share divides something that is limited, such as places or memory, among tenants.
//
// A tenant may hold eight times what then stays free. So one that is alone gets eight ninths, and no
// flood gets the rest. Tenants that all want more end up with equal parts, since whoever has most is
// refused first. This is Choudhury and Hahne's dynamic threshold, by which switches share their buffers.
type share struct {
	size int64
	held map[string]int64 // by tenant
	used int64
	// excess is what tenants hold beyond eight ninths, as one oversized request may. It takes nothing from the others.
	excess int64
}

const timesFree = 8

func newShare(size int64) *share { return &share{size: size, held: map[string]int64{}} }

// hasRoom reports whether a tenant may hold more, while some is set aside for others.
// A tenant that holds nothing may take whatever is free.
func (s *share) hasRoom(tenant string, more, setAside int64) bool {
	held := s.held[tenant]
	othersExcess := s.excess - s.excessOf(held)
	free := s.size - (s.used - othersExcess) - setAside - more
	if held == 0 {
		return free >= 0
	}
	return free >= (held+more+timesFree-1)/timesFree
}

// add counts what a tenant takes, or below 0 gives back.
func (s *share) add(tenant string, amount int64) {
	before := s.held[tenant]
	after := before + amount
	s.used += amount
	s.excess += s.excessOf(after) - s.excessOf(before)
	if after == 0 {
		delete(s.held, tenant)
	} else {
		s.held[tenant] = after
	}
}

func (s *share) excessOf(held int64) int64 {
	most := s.size - s.size/(timesFree+1)
	return max(held-most, 0)
}
