package celrules

import (
	"time"

	"github.com/deedlog/deedlog/record"
)

// A call is what a rule sees. Users' rules name its members, so they are an interface. None is ever null.
type call struct {
	Time         time.Time `cel:"time"`
	Session      string    `cel:"session"`
	CallID       string    `cel:"call_id"`
	Person       string    `cel:"person"`
	PersonProven bool      `cel:"person_proven"`
	OnBehalfOf   string    `cel:"on_behalf_of"`
	Account      string    `cel:"account"`
	Host         string    `cel:"host"`
	Client       string    `cel:"client"`
	Agent        string    `cel:"agent"`
	Tool         string    `cel:"tool"`
	Outcome      string    `cel:"outcome"`
	Confirmation string    `cel:"confirmation"`
	Unhooked     bool      `cel:"unhooked"`
	Programs     []string  `cel:"programs"`
	Paths        []string  `cel:"paths"`
	Sources      []string  `cel:"sources"`
	Approval     approval  `cel:"approval"`
	Changed      []change  `cel:"changed"`
	Overlapped   bool      `cel:"overlapped"`
	NotScanned   string    `cel:"not_scanned"`
	Shape        shape     `cel:"shape"`
}

type approval struct {
	Decision string `cel:"decision"`
	By       string `cel:"by"`
	How      string `cel:"how"`
	SentBy   string `cel:"sent_by"`
}

type change struct {
	Path   string `cel:"path"`
	Change string `cel:"change"`
}

type shape struct {
	Commands []command `cel:"commands"`
	Unparsed bool      `cel:"unparsed"`
	Cut      bool      `cel:"cut"`
}

type command struct {
	Program      string   `cel:"program"`
	Subcommands  []string `cel:"subcommands"`
	Options      []string `cel:"options"`
	Paths        []string `cel:"paths"`
	Writes       []string `cel:"writes"`
	MorePaths    bool     `cel:"more_paths"`
	Hosts        []string `cel:"hosts"`
	RunsOutputOf []string `cel:"runs_output_of"`
	Remote       bool     `cel:"remote"`
}

func callOf(c *record.Call) call {
	seen := call{
		Time:         c.Time,
		Session:      c.Session,
		CallID:       c.CallID,
		Person:       c.Person,
		PersonProven: c.PersonProven,
		OnBehalfOf:   c.OnBehalfOf,
		Account:      c.Account,
		Host:         c.Host,
		Client:       c.Client,
		Agent:        c.Agent,
		Tool:         c.Tool,
		Outcome:      c.Outcome,
		Confirmation: c.Confirmation,
		Unhooked:     c.Unhooked,
		Programs:     c.Programs,
		Paths:        c.Paths,
		Sources:      c.Sources,
		Overlapped:   c.Overlapped,
		NotScanned:   c.NotScanned,
	}
	if c.Approval != nil {
		seen.Approval = approval(*c.Approval)
	}
	for _, changed := range c.Changed {
		seen.Changed = append(seen.Changed, change(changed))
	}
	if c.Shape != nil {
		seen.Shape = shape{Unparsed: c.Shape.Unparsed, Cut: c.Shape.Cut}
		for _, simple := range c.Shape.Commands {
			seen.Shape.Commands = append(seen.Shape.Commands, command(simple))
		}
	}
	return seen
}
