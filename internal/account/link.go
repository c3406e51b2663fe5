package account

import (
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Most sessions can be read alone. But a trace belongs to a conversation, a proxy's session has calls of a
// client's, and a fork repeats its parent. Links find such sessions without holding their steps.

// A Link ties a session to every other session that has the key that it wants. Keys are hashes.
type Link struct{ Has, Wants int64 }

func keyOf(parts ...string) int64 {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write([]byte(part))
		h.Write([]byte{0})
	}
	return int64(h.Sum64())
}

func mutual(parts ...string) Link { return Link{keyOf(parts...), keyOf(parts...)} }

// SessionLink returns the link that every session has.
func SessionLink(id string) Link { return mutual("session", id) }

// proxyLink ties a proxy to clients, and never one client to another.
func proxyLink(fromProxy bool, parts ...string) Link {
	proxy := keyOf(append(parts, "proxy")...)
	client := keyOf(append(parts, "client")...)
	if fromProxy {
		return Link{Has: proxy, Wants: client}
	}
	return Link{Has: client, Wants: proxy}
}

// Links returns the step's links.
func (s *Step) Links() (links []Link) {
	if s.Bare {
		return nil
	}
	for _, session := range s.Mentions() {
		links = append(links, SessionLink(session))
	}
	if s.startsCopy() {
		links = append(links, mutual("line", s.sourceID))
	}
	if id := s.modelsID(); id != "" {
		links = append(links, proxyLink(s.isRelayed(), "from a model", id))
	}
	links = append(links, s.linksByTime()...)
	if s.Kind != record.ToolCall && s.Kind != record.ToolResult {
		return links
	}
	switch {
	case s.channel == source.Proxy && s.hasProxyID():
		links = append(links, proxyLink(true, bareToolName(s.Name), minuteOf(s.Time)))
	case s.channel == source.Proxy:
		links = append(links, proxyLink(true, s.CallID))
	case s.mcpNames() != nil && !s.isRelayed():
		links = append(links, proxyLink(false, s.CallID))
		for _, tool := range s.mcpNames() {
			links = append(links,
				proxyLink(false, tool, minuteOf(s.Time.Add(-clockSlack))),
				proxyLink(false, tool, minuteOf(s.Time.Add(clockSlack))))
		}
	}
	return links
}

func minuteOf(t time.Time) string { return strconv.FormatInt(t.Unix()/60, 10) }

// Mentions returns the other sessions that the step ties its own to.
func (s *Step) Mentions() (sessions []string) {
	for _, session := range []string{s.conversation, s.parentSession, s.copiedFrom(), s.childSession()} {
		if session != "" {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

// Groups sorts sessions into the groups that must be built together. links has those of each session. A group
// lists indexes of that slice in order, and the groups are in the order of their first sessions.
func Groups(links [][]Link) [][]int {
	holders := map[int64][]int{}
	sets := make(disjointSets, len(links))
	for i, own := range links {
		sets[i] = i
		for _, link := range own {
			holders[link.Has] = append(holders[link.Has], i)
		}
	}
	all := slices.Clone(sets)
	for i, own := range links {
		for _, link := range own {
			found := holders[link.Wants]
			for _, other := range found {
				sets.unite(i, other)
			}
			if len(found) > 1 {
				holders[link.Wants] = found[:1] // which stands for all of them from here on
			}
		}
	}
	return groupBy(all, sets.root)
}

// disjointSets has for each item another of its set, which leads to the set's root.
type disjointSets []int

func (d disjointSets) root(i int) int {
	for d[i] != i {
		d[i] = d[d[i]]
		i = d[i]
	}
	return i
}

func (d disjointSets) unite(i, j int) { d[d.root(i)] = d.root(j) }
