// Package ocsf writes calls and findings as events of the Open Cybersecurity Schema Framework.
// docs/reference/forwarding.md has the mapping.
//
// An event is built from a list of members that are stored in clear, and so never has content.
package ocsf

import (
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

// schemaVersion is that of OCSF.
const schemaVersion = "1.8.0"

// An Event has the members of all the classes that are written.
type Event struct {
	CategoryUID  int    `json:"category_uid"`
	CategoryName string `json:"category_name"`
	ClassUID     int    `json:"class_uid"`
	ClassName    string `json:"class_name"`
	ActivityID   int    `json:"activity_id"`
	ActivityName string `json:"activity_name"`
	TypeUID      int    `json:"type_uid"`
	// Time is in milliseconds since 1970.
	Time       int64    `json:"time"`
	SeverityID int      `json:"severity_id"`
	Severity   string   `json:"severity"`
	StatusID   int      `json:"status_id"`
	Status     string   `json:"status"`
	Message    string   `json:"message"`
	Metadata   metadata `json:"metadata"`

	Actor         *actor  `json:"actor,omitzero"`
	Device        *device `json:"device,omitzero"`
	ActionID      int     `json:"action_id,omitzero"`
	Action        string  `json:"action,omitzero"`
	DispositionID int     `json:"disposition_id,omitzero"`
	Disposition   string  `json:"disposition,omitzero"`

	Process     *named       `json:"process,omitzero"`
	ExitCode    *int         `json:"exit_code,omitzero"`
	File        *file        `json:"file,omitzero"`
	API         *api         `json:"api,omitzero"`
	SrcEndpoint *endpoint    `json:"src_endpoint,omitzero"`
	Resources   []resource   `json:"resources,omitempty"`
	FindingInfo *findingInfo `json:"finding_info,omitzero"`
	IsAlert     bool         `json:"is_alert,omitzero"`

	Unmapped unmapped `json:"unmapped"`
}

type metadata struct {
	Version        string   `json:"version"`
	Product        product  `json:"product"`
	Profiles       []string `json:"profiles,omitempty"`
	UID            string   `json:"uid"`
	CorrelationUID string   `json:"correlation_uid,omitzero"`
	Sequence       uint64   `json:"sequence"`
	TenantUID      string   `json:"tenant_uid"`
	LogName        string   `json:"log_name"`
	LoggedTime     int64    `json:"logged_time"`
	IsTruncated    bool     `json:"is_truncated,omitzero"`
}

type product struct {
	Name       string `json:"name"`
	VendorName string `json:"vendor_name"`
}

// named is any object of which only a name or an id is known.
type named struct {
	Name string `json:"name,omitzero"`
	UID  string `json:"uid,omitzero"`
}

type actor struct {
	User    *named `json:"user,omitzero"`
	AppName string `json:"app_name,omitzero"`
	Session named  `json:"session"`
}

type endpoint struct {
	Hostname string `json:"hostname,omitzero"`
	Name     string `json:"name,omitzero"`
}

type device struct {
	endpoint
	TypeID int `json:"type_id"`
}

type resource struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// unmapped has what OCSF has no member for, under the names that deedlog's own JSON uses.
type unmapped struct {
	// step is the first of Steps.
	step
	Steps []step `json:"steps,omitempty"`
	URL   string `json:"url,omitzero"`
	// Withdrawn is set if later steps have shown that it is part of another call, or is no finding.
	Withdrawn bool `json:"withdrawn,omitzero"`
	// Refused is the uid of the event for which this one stands in.
	Refused string `json:"refused,omitzero"`

	CallID       string              `json:"call_id,omitzero"`
	CallUID      string              `json:"call_uid,omitzero"`
	PersonProven *bool               `json:"person_proven,omitzero"`
	OnBehalfOf   string              `json:"on_behalf_of,omitzero"`
	Account      string              `json:"account,omitzero"`
	Agent        string              `json:"agent,omitzero"`
	Tool         string              `json:"tool,omitzero"`
	Outcome      string              `json:"outcome,omitzero"`
	Approval     *record.Decision    `json:"approval,omitzero"`
	Confirmation string              `json:"confirmation,omitzero"`
	Unhooked     bool                `json:"unhooked,omitzero"`
	Sources      []string            `json:"sources,omitempty"`
	Programs     []string            `json:"programs,omitempty"`
	Commands     []record.Command    `json:"commands,omitempty"`
	Paths        []string            `json:"paths,omitempty"`
	Changed      []record.FileChange `json:"changed,omitempty"`
	ReviewedBy   string              `json:"reviewed_by,omitzero"`
}

// A step leads to the proof of one event of the ledger.
type step struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// An Origin is the tenant of which events are written, at one moment.
type Origin struct {
	Ledger, Tenant string
	// Size is how many events the tenant had then. Of two events about one call or finding, that with the greater size is the later.
	Size uint64
	// Recorded returns the hash of an event of the ledger, and when it was recorded.
	Recorded func(seq uint64) (hash [32]byte, at time.Time)
	// Console, if set, is the address of the console.
	Console *url.URL
}

// Link returns the address of one of the tenant's pages in the console, or "" if there is no console.
func (o Origin) Link(link string) string {
	if o.Console == nil {
		return ""
	}
	return o.Console.String() + "/" + page.InTenant(link, o.Tenant)
}

// A term is a member of one of OCSF's enumerations.
type term struct {
	id   int
	name string
}

// A class is a sort of event.
type class struct {
	term
	category term
}

const other = 99

var informational = term{1, "Informational"}

func (e *Event) setType(c class, activity term) {
	e.CategoryUID, e.CategoryName = c.category.id, c.category.name
	e.ClassUID, e.ClassName = c.id, c.name
	e.ActivityID, e.ActivityName = activity.id, activity.name
	e.TypeUID = 100*c.id + activity.id
}

func (e *Event) setSeverity(severity term) { e.SeverityID, e.Severity = severity.id, severity.name }

func (e *Event) setStatus(status term) { e.StatusID, e.Status = status.id, status.name }

func (o Origin) uid(kind string, id any) string {
	return fmt.Sprintf("%s/%s/%s/%v", o.Ledger, o.Tenant, kind, id)
}

// newEvent returns an event about the call or the finding with a uid, which rests on some steps.
func (o Origin) newEvent(uid string, at time.Time, seqs []uint64) *Event {
	seqs = slices.Sorted(slices.Values(seqs))
	_, loggedAt := o.Recorded(seqs[len(seqs)-1])
	e := &Event{Time: at.UnixMilli()}
	e.Metadata = metadata{
		Version:        schemaVersion,
		Product:        product{Name: "deedlog", VendorName: "deedlog"},
		Profiles:       []string{"host", "security_control"},
		UID:            fmt.Sprintf("%s@%d", uid, o.Size),
		CorrelationUID: uid,
		Sequence:       o.Size,
		TenantUID:      o.Tenant,
		LogName:        o.Ledger,
		LoggedTime:     loggedAt.UnixMilli(),
	}
	var steps []step
	for _, seq := range seqs {
		hash, _ := o.Recorded(seq)
		steps = append(steps, step{seq, hex.EncodeToString(hash[:])})
	}
	e.Unmapped.step = steps[0]
	e.Unmapped.Steps = cutList(e, steps)
	return e
}

func (e *Event) setWho(who record.Who, session string) {
	e.Actor = &actor{AppName: e.cut(who.Client), Session: named{UID: e.cut(session)}}
	if who.Person != "" {
		e.Actor.User = &named{Name: e.cut(who.Person)}
	}
	e.Device = &device{endpoint: endpoint{Hostname: e.cut(who.Host)}}
	if who.Host == "" {
		e.Device.Name = "unknown" // since OCSF wants some name
	}
	e.Unmapped.PersonProven = &who.PersonProven
	e.Unmapped.OnBehalfOf = e.cut(who.OnBehalfOf)
	e.Unmapped.Account = e.cut(who.Account)
}

// setCall says how a call ended, and claims no decision that no source saw.
func (e *Event) setCall(id, tool, outcome string, approval *record.Decision) {
	e.Unmapped.CallID = e.cut(id)
	e.Unmapped.Tool = e.cut(tool)
	e.Unmapped.Outcome = outcome
	if approval != nil {
		e.Unmapped.Approval = &record.Decision{
			Decision: approval.Decision,
			By:       e.cut(approval.By),
			How:      e.cut(approval.How),
			SentBy:   e.cut(approval.SentBy),
		}
	}
	switch {
	case outcome == record.OutcomeDenied:
		e.ActionID, e.Action = 2, "Denied"
		e.DispositionID, e.Disposition = 2, "Blocked"
	case approval != nil && approval.Decision == record.Allow:
		e.ActionID, e.Action = 1, "Allowed"
		e.DispositionID, e.Disposition = 1, "Allowed"
	}
}

// StandIn returns what a sink gets in place of an event that it refuses. That has no text from an agent.
func (e *Event) StandIn() *Event {
	s := &Event{Time: e.Metadata.LoggedTime, Metadata: e.Metadata}
	s.setType(class{term{0, "Base Event"}, term{0, "Uncategorized"}}, term{other, "Refused"})
	s.SeverityID, s.Severity = e.SeverityID, e.Severity
	s.setStatus(failure)
	s.Message = fmt.Sprintf("An event about step %d was refused here, and is only in the ledger", e.Unmapped.Seq)
	s.Metadata.UID += "/refused"
	s.Metadata.CorrelationUID = ""
	s.Metadata.Profiles = nil
	s.Metadata.IsTruncated = false
	s.Unmapped = unmapped{step: e.Unmapped.step, Refused: e.Metadata.UID}
	return s
}
