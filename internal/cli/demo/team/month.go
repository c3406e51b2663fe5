package team

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deedlog/deedlog/record"
)

const days = 30

// quietSince is how many days ago the silent host was last used.
const quietSince = 10

// An act is one thing that is done to the ledger, at a time of the month.
type act struct {
	at time.Time
	do func() error
}

// A month is the plan of all that happens.
type month struct {
	staff
	to     *recorder
	now    time.Time
	random *rand.Rand
	acts   []act
	// lastSeen is when each person's token was last used.
	lastSeen map[*person]time.Time
}

func newMonth(to *recorder, now time.Time) *month {
	return &month{staff: newStaff(), to: to, now: now, random: rand.New(rand.NewPCG(1, 2)), lastSeen: map[*person]time.Time{}}
}

// plan returns the acts in order of time.
func (m *month) plan() []act {
	everyone := append(m.developers(), m.ci)
	m.at(m.day(days, 9, 0), func() error { return m.to.keep(record.KeepCommands) })
	for i, p := range everyone {
		m.at(m.day(days, 9, 10+4*i), func() error { return m.to.enrol(p) })
	}
	m.planIncidents()
	// One session is under way, whatever the hour.
	m.session(m.ana, m.ana.repos[0], m.now.Add(-150*time.Second), addFeature)
	for ago := days - 1; ago >= 0; ago-- {
		m.planDay(ago)
	}
	// Nobody else has stayed away for a week, which would make their host silent too.
	for _, p := range m.active() {
		if m.lastSeen[p].Before(m.day(6, 0, 0)) {
			m.session(p, p.repos[0], m.workday(2, 9, 30), explainCode)
		}
	}
	for _, p := range everyone {
		m.at(m.lastSeen[p], func() error { return m.to.noteUse(p) })
	}
	m.at(m.now, m.to.sealAndSign)
	return m.actsInOrder()
}

// planMissedCalls returns the acts of one day, the one before now, on which hooks miss some calls.
func (m *month) planMissedCalls() []act {
	for _, p := range []*person{m.ben, m.hiro} {
		m.at(m.day(1, 9, 0), func() error { return m.to.enrol(p) })
	}
	m.session(m.ben, infrastructure(), m.day(1, 9, 30), reviewChange)
	m.session(m.hiro, identityService(), m.day(1, 10, 45), switchOffHooks)
	m.session(m.ben, infrastructure(), m.day(1, 18, 5), runBare)
	m.at(m.now, m.to.sealAndSign)
	return m.actsInOrder()
}

func (m *month) actsInOrder() []act {
	slices.SortStableFunc(m.acts, func(a, b act) int { return a.at.Compare(b.at) })
	return m.acts
}

// planIncidents puts the open ones on the last three working days, which in any zone are among the last seven days of UTC.
func (m *month) planIncidents() {
	pasted := m.session(m.ana, paymentsAPI(), m.workday(17, 11, 5), pasteCustomerData)
	m.at(m.workday(16, 9, 40), func() error { return m.to.erase(pasted, "customer-data") })

	sudo := m.session(m.hiro, identityService(), m.workday(9, 10, 20), installWithSudo)
	m.at(m.workday(8, 9, 15), func() error { return m.to.readContent(SecurityLead, sudo) })
	m.at(m.workday(8, 9, 25), func() error {
		return m.to.review(sudo, "Hiro approved it, to set up a new laptop. The package is the distribution's own.")
	})

	// From here on the vault has prompts and outputs too.
	m.at(m.workday(4, 8, 0), func() error { return m.to.keep(record.KeepAll) })
	m.session(m.femi, dataPipeline(), m.workday(3, 11, 10), pipeInstallerToShell)
	pushed := m.session(m.diego, storefront(), m.workday(3, 16, 35), forcePushToMain)
	m.at(m.workday(3, 17, 20), func() error { return m.to.readContent(m.grace.email(), pushed) })

	leak := m.session(m.chloe, storefront(), m.workday(2, 15, 12), leakCredentials)
	m.at(m.workday(1, 9, 5), func() error { return m.to.readContent(SecurityLead, leak) })
	m.at(m.workday(1, 9, 20), func() error { return m.to.hold(leak, "SEC-31: AWS keys were sent to an unknown host") })
	m.at(m.workday(1, 9, 30), func() error { return m.to.takeProof(leak) })

	m.session(m.diego, storefront(), m.workday(5, 17, 30), tryOnStaging) // so that every month has a denial in Codex
	m.session(m.grace, infrastructure(), m.day(quietSince, 18, 0), reviewChange)
	m.session(m.ben, infrastructure(), m.workday(2, 18, 5), runBare)
	m.session(m.hiro, identityService(), m.workday(1, 10, 45), switchOffHooks)
	m.session(m.ben, infrastructure(), m.workday(1, 14, 30), applyDespiteDenial(m.grace))
}

func (m *month) planDay(ago int) {
	someTimeAfter := func(hour int) time.Time {
		return m.day(ago, hour, 0).Add(time.Duration(m.random.Int64N(int64(3 * time.Hour)))).Truncate(time.Millisecond)
	}
	m.session(m.ci, m.ci.repos[ago%len(m.ci.repos)], m.day(ago, 5, 30), nightlyCheck)
	if isWeekend(m.day(ago, 12, 0)) {
		onCall := pick(m.random, m.active()...)
		m.session(onCall, pick(m.random, onCall.repos...), someTimeAfter(10), fixBug)
	} else {
		for _, p := range m.developers() {
			if p == m.grace && ago <= quietSince {
				continue
			}
			for _, hour := range []int{9, 14} {
				if m.random.IntN(100) < p.busy {
					m.session(p, pick(m.random, p.repos...), someTimeAfter(hour), everydayWork)
				}
			}
		}
	}
	m.at(m.day(ago, 23, 0), m.to.sealAndSign)
}

// session plays a script, and plans its recording up to now. To save commits, all but its start arrives at its end.
func (m *month) session(p *person, r *repo, start time.Time, script func(*session)) *session {
	s := newSession(rand.New(rand.NewPCG(m.random.Uint64(), 0)), p, r, start)
	script(s)
	s.end()
	payloads := slices.DeleteFunc(s.payloads, func(p payload) bool { return p.at.After(m.now) })
	logEvents := slices.DeleteFunc(s.logEvents, func(e logEvent) bool { return e.at.After(m.now) })
	exchanges := slices.DeleteFunc(s.exchanges, func(e *exchange) bool { return e.ended.After(m.now) })
	if p.joined == 0 || start.Before(m.day(p.joined, 0, 0)) {
		exchanges = nil
	}
	if len(payloads)+len(exchanges) == 0 {
		return s
	}
	end := s.now
	if end.After(m.now) {
		end = m.now
	}
	if len(payloads) > 0 {
		m.at(payloads[0].at, func() error { return m.to.hooks(s, payloads[:1]) })
		m.at(end, func() error { return m.to.hooks(s, payloads[1:]) })
	}
	m.at(end, func() error { return m.to.relayed(s, exchanges) })
	m.at(end, func() error { return m.to.telemetry(s, logEvents) })
	for _, ruling := range s.rulings {
		m.at(end, func() error { return m.to.ruling(s, ruling) })
	}
	if end.After(m.lastSeen[p]) {
		m.lastSeen[p] = end
	}
	return s
}

// at plans an act, unless its time has not come.
func (m *month) at(t time.Time, do func() error) {
	if !t.After(m.now) {
		m.acts = append(m.acts, act{t, do})
	}
}

// day returns a time of the day that was some days ago.
func (m *month) day(ago, hour, minute int) time.Time {
	year, month, day := m.now.Date()
	return time.Date(year, month, day-ago, hour, minute, 0, 0, m.now.Location())
}

// workday is day, counted in working days before today.
func (m *month) workday(back, hour, minute int) time.Time {
	ago := 0
	for back > 0 {
		ago++
		if !isWeekend(m.day(ago, 12, 0)) {
			back--
		}
	}
	return m.day(ago, hour, minute)
}

func isWeekend(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday }
