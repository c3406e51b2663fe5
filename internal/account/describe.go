package account

import (
	"cmp"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// describe fills in what each deed's steps say of it.
func (sc *scene) describe() {
	casts := sc.casts()
	lost := sc.lostKinds()
	for _, d := range sc.deeds {
		d.orderSteps()
		d.Agent = agentOf(d)
		d.Name = nameOf(d)
		d.folder = folderOf(d.Steps)
	}
	sc.followTyping()
	for _, d := range sc.deeds {
		d.Who = sc.whoDid(d, casts)
		d.Committed = d.has(func(s *Step) bool { return s.commitsToInput })
		switch d.Kind {
		case record.Prompt:
			d.Counts.Prompts = 1
		case record.LLMCall:
			d.describeModelCall()
		default:
			d.describeToolCall(lost)
		}
	}
	for _, d := range sc.typed {
		if d.shell != nil {
			shell := d.shell.Call
			d.Call.TypedInto = &record.Shell{CallID: shell.CallID, Programs: shell.Programs, Approval: shell.Approval}
		}
	}
}

// lostKinds returns the kinds of step about calls that have lost their details.
func (sc *scene) lostKinds() (kinds []string) {
	for _, kind := range []record.Kind{record.Approval, record.ToolCall, record.ToolResult} {
		if sc.erased[string(kind)]+sc.withheld[string(kind)] > 0 {
			kinds = append(kinds, string(kind))
		}
	}
	return kinds
}

// orderSteps puts the maker's steps first, and dates the deed by the closest source that saw it being done.
func (d *Deed) orderSteps() {
	rank := func(s *Step) int {
		if s.party == d.party {
			return 0
		}
		return 1
	}
	slices.SortFunc(d.Steps, func(a, b *Step) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), byStanding(a, b)) })
	d.Steps = slices.Compact(d.Steps)
	d.Time = slices.MinFunc(d.Steps, byTime).Time
	if i := slices.IndexFunc(d.Steps, func(s *Step) bool { return s.Kind == d.Kind }); i >= 0 {
		d.Time = d.Steps[i].Time
	}
	for _, s := range slices.Concat(d.Steps, d.beside) {
		s.joined = true
	}
}

// agentOf goes by the closest source that has subagents. A side file repeats its parent's lines under its own name.
func agentOf(d *Deed) string {
	for _, s := range d.Steps {
		namesNoAgents := s.channel == source.Telemetry || s.channel == source.Hook && s.isOf(source.Gemini)
		if s.Agent != "" || s.client != nil && !namesNoAgents {
			return s.Agent
		}
	}
	return ""
}

// callIDOf takes the id that a proxy has made up only if there is no other.
func callIDOf(d *Deed) string {
	given := d.first(func(s *Step) string {
		if s.channel == source.Proxy && s.hasProxyID() {
			return ""
		}
		return s.CallID
	})
	return cmp.Or(given, d.first(func(s *Step) string { return s.CallID }))
}

func nameOf(d *Deed) string {
	specific := d.first(func(s *Step) string {
		if s.Kind == record.Other || s.Name == anyMCPTool {
			return ""
		}
		return s.Name
	})
	return cmp.Or(specific, d.Name)
}

func (d *Deed) describeModelCall() {
	t := tokensOf(d)
	d.Counts = record.Counts{
		ModelCalls:          1,
		InputTokens:         t.input,
		OutputTokens:        t.output,
		CacheReadTokens:     t.cacheRead,
		CacheCreationTokens: t.cacheCreation,
	}
	d.Outcome = outcomeOf(d.Steps)
	d.Name = cmp.Or(d.Name, d.first(func(s *Step) string { return s.model }))
}

func (d *Deed) describeToolCall(lost []string) {
	var isDisputed bool
	d.Outcome, isDisputed = judge(d.Steps)
	c := &record.Call{
		Time:     d.Time,
		Session:  d.Session,
		CallID:   callIDOf(d),
		Who:      d.Who,
		Agent:    d.Agent,
		Tool:     d.Name,
		Outcome:  d.Outcome,
		Approval: deciderOf(d.Steps).Decision(d.Who.Person),
		Parts:    d.Parts(),
		Unsure:   d.unsure,
		Erased:   lost,
	}
	w := workOf(d.Steps, d.folder)
	c.Programs, c.Paths, c.Shape = w.programs, w.paths, w.shape
	for _, s := range d.Steps {
		c.Seqs = append(c.Seqs, s.Seq)
		c.Sources = append(c.Sources, s.Source)
		if s.Kind != record.Other && s.Name != d.Name && s.Name != anyMCPTool {
			c.ToolAliases = append(c.ToolAliases, s.Name)
		}
		if c.ExitCode == nil || *c.ExitCode == 0 {
			c.ExitCode = cmp.Or(s.ExitCode, c.ExitCode)
		}
	}
	c.Sources = distinct(c.Sources)
	c.ToolAliases = distinct(c.ToolAliases)
	hasSeveralLanes := d.has(func(s *Step) bool { return s.lane() != d.Steps[0].lane() })
	if hasSeveralLanes && (isDisputed || disagreeOnWorkOrDecision(d.clientsSteps(), d.folder) || d.differsFromAsked()) {
		c.Disputed = d.Statements()
	}
	d.describeConfirmation(c)
	slices.SortFunc(d.beside, func(a, b *Step) int { return cmp.Or(cmp.Compare(a.party, b.party), byStanding(a, b)) })
	c.Others = statementsIn(slices.Compact(d.beside), "", "")

	d.Call = c
	d.Counts.ToolCalls = 1
	switch d.Outcome {
	case record.OutcomeDenied:
		d.Counts.Denied = 1
	case record.OutcomeError:
		d.Counts.Failed = 1
	}
}

// Statements returns what each source of a call's maker says of it.
func (d *Deed) Statements() []record.Statement { return statementsIn(d.Steps, d.Who.Person, d.folder) }

// statementsIn returns what each lane says of a call. Without a folder, each has its own.
func statementsIn(steps []*Step, person, folder string) (statements []record.Statement) {
	if len(steps) == 0 {
		return nil
	}
	ask := askedIn(steps)
	for _, lane := range groupBy(steps, (*Step).lane) {
		said := record.Statement{
			Sender:   lane[0].SenderName(),
			Source:   lane[0].Source,
			Tool:     nameOf(&Deed{Steps: lane}),
			Approval: deciderOf(lane).Decision(cmp.Or(person, lane[0].Owner)),
		}
		said.OtherCommand = ask != nil && !lane[0].isRelayed() && ask.hasOtherCommandThan(lane)
		w := workOf(lane, cmp.Or(folder, folderOf(lane)))
		said.Programs, said.Paths = w.programs, w.paths
		if s := lastWord(lane); s != nil {
			said.Outcome = s.outcome()
		}
		for _, s := range lane {
			said.Seqs = append(said.Seqs, s.Seq)
		}
		statements = append(statements, said)
	}
	return statements
}
