package claude

import (
	"cmp"
	"fmt"
	"maps"
	"math"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// One message may take several passes of a model, which its usage lists as iterations. The figures
// at the top leave out those of an advisor, of a compaction, and of a model that declined before
// a fallback model answered. Each of those becomes a model call of its own.

// tokens holds counts by their attrs.
type tokens map[string]uint32

// counts marks the line's step with the numbers that are unreadable.
func (u figures) counts(s *source.Step) tokens {
	return source.Counts(s, map[string]source.Number{
		"input_tokens":          u.Input,
		"output_tokens":         u.Output,
		"cache_read_tokens":     u.CacheRead,
		"cache_creation_tokens": u.CacheCreation,
	})
}

// fullCounts also reads the cache writes that are given only by how long they are kept.
func (u figures) fullCounts(s *source.Step) tokens {
	byLifetime := tokens{}
	for _, n := range []source.Number{u.CacheWrites.Of.Minutes, u.CacheWrites.Of.Hour} {
		byLifetime.add(figures{CacheCreation: n}.counts(s))
	}
	counts := u.counts(s)
	counts.raise(byLifetime)
	return counts
}

func (t tokens) raise(other tokens) {
	for attr, n := range other {
		t[attr] = max(t[attr], n)
	}
}

func (t tokens) add(other tokens) {
	for attr, n := range other {
		t[attr] += min(n, math.MaxUint32-t[attr])
	}
}

func (t tokens) setOn(s *source.Step) {
	for _, attr := range []string{"input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"} {
		delete(s.Attrs, attr)
	}
	for attr, n := range t {
		s.Attrs[attr] = n
	}
}

// count takes in the usage on a line of a reply, whose step is s. Output grows from line to line, so the largest numbers count.
func (r *reader) count(p *reply, l *line, s *heldStep) {
	u := l.Message.Of.Usage.Of
	p.atTop.raise(u.counts(&s.Step))
	passes, fallback := u.passes()
	own := tokens{}
	for i, pass := range passes {
		if pass.Of.isPartOfReply(fallback) {
			own.add(pass.Of.fullCounts(&s.Step))
		} else {
			r.otherPass(p, l, i, pass.Of, fallback)
		}
	}
	switch {
	case fallback != "":
		// The figures on earlier lines are those of the model that declined.
		p.counts, p.fellBack = own, true
		p.call.Name = string(fallback)
	case !p.fellBack:
		p.counts.raise(u.fullCounts(&s.Step))
		p.counts.raise(own)
	}
	p.counts.setOn(&p.call.Step)
	p.call.Was = ""
	if !maps.Equal(p.counts, p.atTop) || p.call.Name != string(p.model) {
		p.call.wasMisreadAs(record.LLMCall)
	}
}

// passes also returns the model that answered in place of one that declined, or "".
func (u usage) passes() (passes []object[iteration], fallback text) {
	passes = source.As[[]object[iteration]](u.Iterations)
	for _, pass := range passes {
		if pass.Of.Type == "fallback_message" {
			fallback = pass.Of.Model
		}
	}
	return passes, fallback
}

func (it iteration) isPartOfReply(fallback text) bool {
	switch it.Type {
	case "message", "":
		return fallback == "" || it.Model == fallback
	case "fallback_message":
		return it.Model == fallback
	}
	return false
}

// otherPass makes the model call for an iteration. It gets ids of its own, so that it is not taken for the reply.
func (r *reader) otherPass(p *reply, l *line, index int, it iteration, fallback text) {
	if p.passes[index] {
		return
	}
	part := fmt.Sprint("/iteration/", index)
	s := r.addNew(l, "", record.LLMCall, it.modelIn(l, fallback))
	s.Key = p.call.Key + part
	for _, attr := range []string{"source_id", "response_id"} {
		if id, isSet := p.call.Attrs[attr].(string); isSet {
			s.Attrs[attr] = id + part
		}
	}
	s.Set("iteration", it.Type)
	it.fullCounts(&s.Step).setOn(&s.Step)
	p.passes[index] = true
}

// modelIn returns "" where the line does not tell the iteration's model.
func (it iteration) modelIn(l *line, fallback text) text {
	named := l.Message.Of.Model
	switch {
	case it.Model != "", it.Type == "advisor_message":
		return cmp.Or(it.Model, l.AdvisorModel)
	case it.Type == "message" && named == fallback:
		return l.RequestedModel
	}
	return named
}
