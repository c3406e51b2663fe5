package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Where a client tells an MCP server no call id, the proxy's calls are joined with the client's by tool, order and time.

const (
	// clockSlack is how far two sources may date one moment apart.
	clockSlack = 2 * time.Second
	// longestWait is how long a client's call that shows no end may have waited for its approval.
	longestWait = time.Minute
)

// A window is the time in which a client's call can have passed the proxy.
type window struct {
	call       *Deed
	start, end time.Time
}

func (w window) holds(t time.Time) bool { return !t.Before(w.start) && !t.After(w.end) }

func joinProxiesByTime(scenes []*scene) {
	var proxied, clients []*Deed
	for _, sc := range scenes {
		for _, d := range those(sc.deeds, func(d *Deed) bool { return d.Kind == record.ToolCall }) {
			seenByProxy := d.has(func(s *Step) bool { return s.channel == source.Proxy })
			switch {
			case seenByProxy && d.has((*Step).hasProxyID):
				proxied = append(proxied, d)
			case !seenByProxy && d.mcpNames() != nil && outcomeOf(d.Steps) != record.OutcomeDenied:
				clients = append(clients, d)
			}
		}
	}
	if proxied == nil || clients == nil {
		return
	}
	sortDeeds(proxied)
	type key struct {
		party party
		tool  string
	}
	keyOf := func(d *Deed) key { return key{d.party, bareToolName(d.Name)} }
	ofClients := map[key][]*Deed{}
	for _, d := range clients {
		for _, tool := range d.mcpNames() {
			ofClients[key{d.party, tool}] = append(ofClients[key{d.party, tool}], d)
		}
	}
	gone := map[*Deed]bool{}
	for _, calls := range groupBy(proxied, keyOf) {
		own := keyOf(calls[0])
		candidates := ofClients[own]
		if own.party != trusted {
			imported := those(ofClients[key{trusted, own.tool}], func(d *Deed) bool {
				return !d.isSomeoneElses(calls[0]) && !slices.Contains(d.takenBy, own.party)
			})
			candidates = slices.Concat(candidates, imported)
		}
		isFree := func(d *Deed) bool {
			return !d.has(func(s *Step) bool { return s.channel == source.Proxy && s.party == own.party })
		}
		joinInWindows(calls, windowsOf(those(candidates, isFree)), gone)
	}
	for _, sc := range scenes {
		sc.deeds = slices.DeleteFunc(sc.deeds, func(d *Deed) bool { return gone[d] })
	}
}

func windowsOf(calls []*Deed) (windows []window) {
	for _, call := range calls {
		w := window{call: call}
		w.start, w.end = call.Span()
		for _, s := range call.Steps {
			if began := s.Time.Add(-s.duration); s.Kind == record.ToolResult && began.Before(w.start) {
				w.start = began
			}
		}
		if !call.hasKind(record.ToolResult) && !call.has((*Step).IsSpan) {
			w.end = w.end.Add(longestWait)
		}
		windows = append(windows, w)
	}
	slices.SortStableFunc(windows, func(a, b window) int { return a.start.Compare(b.start) })
	return windows
}

// joinInWindows goes through the bursts of calls whose windows touch.
func joinInWindows(proxied []*Deed, windows []window, gone map[*Deed]bool) {
	for len(windows) > 0 {
		start, end := windows[0].start.Add(-clockSlack), windows[0].end
		n := 1
		for ; n < len(windows) && windows[n].start.Sub(end) <= 2*clockSlack; n++ {
			if windows[n].end.After(end) {
				end = windows[n].end
			}
		}
		from := func(t time.Time) int {
			i, _ := slices.BinarySearchFunc(proxied, t, func(d *Deed, t time.Time) int { return d.Time.Compare(t) })
			return i
		}
		joinBurst(proxied[from(start):from(end.Add(clockSlack))], windows[:n], gone)
		windows = windows[n:]
	}
}

func joinBurst(proxied []*Deed, windows []window, gone map[*Deed]bool) {
	join := func(client, seen *Deed) {
		client.absorb(seen)
		client.party = cmp.Or(client.party, seen.party)
		gone[seen] = true
	}
	if isOneToOne(proxied, windows) {
		for i, seen := range proxied {
			join(windows[i].call, seen)
		}
		return
	}
	holders := make([][]window, len(proxied))
	claims := map[*Deed]int{}
	for i, seen := range proxied {
		next, _ := slices.BinarySearchFunc(windows, seen.Time, func(w window, t time.Time) int { return w.start.Compare(t.Add(1)) })
		holders[i] = those(windows[max(next-lookBack, 0):next], func(w window) bool { return w.holds(seen.Time) && sameHost(w.call, seen) })
		for _, w := range holders[i] {
			claims[w.call]++
		}
	}
	for i, seen := range proxied {
		if len(holders[i]) == 1 && claims[holders[i][0].call] == 1 {
			join(holders[i][0].call, seen)
		} else {
			seen.unsure = true
		}
	}
}

// isOneToOne reports whether the calls can be paired in order: they are as many, of one session, and
// either came one after another or all ended alike.
func isOneToOne(proxied []*Deed, windows []window) bool {
	if len(proxied) != len(windows) {
		return false
	}
	oneAtATime, endedAlike := true, true
	for i, seen := range proxied {
		if windows[i].call.Session != windows[0].call.Session || !sameHost(windows[i].call, seen) {
			return false
		}
		if i > 0 {
			_, endBefore := proxied[i-1].Span()
			oneAtATime = oneAtATime && endBefore.Before(windows[i].start)
			endedAlike = endedAlike && outcomeOf(seen.Steps) == outcomeOf(proxied[0].Steps)
		}
	}
	return oneAtATime || endedAlike
}

func sameHost(a, b *Deed) bool {
	hostOf := func(s *Step) string { return s.Host }
	hostA, hostB := a.first(hostOf), b.first(hostOf)
	return hostA == "" || hostB == "" || hostA == hostB
}
