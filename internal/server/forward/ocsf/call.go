package ocsf

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

var (
	systemActivity  = term{1, "System Activity"}
	fileActivity    = class{term{1001, "File System Activity"}, systemActivity}
	processActivity = class{term{1007, "Process Activity"}, systemActivity}
	apiActivity     = class{term{6003, "API Activity"}, term{6, "Application Activity"}}
)

// The activities.
var (
	launch     = term{1, "Launch"}
	terminate  = term{2, "Terminate"}
	createFile = term{1, "Create"}
	readFile   = term{2, "Read"}
	updateFile = term{3, "Update"}
	deleteFile = term{4, "Delete"}
	callTool   = term{other, "Tool Call"}
)

var failure = term{2, "Failure"}

var statuses = map[string]term{
	record.OutcomeUnknown:     {0, "Unknown"},
	record.OutcomeOK:          {1, "Success"},
	record.OutcomeError:       failure,
	record.OutcomeDenied:      failure,
	record.OutcomeInterrupted: {other, "Interrupted"},
}

// fileTools are by their usual names.
var fileTools = map[string]term{
	"Read": readFile, "NotebookRead": readFile, "Delete": deleteFile,
	"Write": updateFile, "Edit": updateFile, "MultiEdit": updateFile, "NotebookEdit": updateFile, "apply_patch": updateFile,
}

type file struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	TypeID int    `json:"type_id"`
}

type api struct {
	Operation string `json:"operation"`
	Request   named  `json:"request"`
	Service   *named `json:"service,omitzero"`
}

// Call returns the events that bring a sink from one version of a call to the next. before is nil for a call that is new,
// and after for one that is withdrawn. endedAt is the time of its last step.
func (o Origin) Call(before, after *record.Call, endedAt time.Time) []*Event {
	c := cmp.Or(after, before)
	e := o.callEvent(c)
	if after == nil {
		e.setStatus(term{other, "Withdrawn"})
		e.Unmapped.Withdrawn = true
		return []*Event{e}
	}
	hasEnded := c.Outcome != record.OutcomeUnknown && c.Outcome != record.OutcomeDenied
	if !timeline.IsShell(c) || !hasEnded {
		return []*Event{e}
	}
	end := *e
	end.setType(processActivity, terminate)
	end.Time = endedAt.UnixMilli()
	end.ExitCode = c.ExitCode
	end.Metadata.UID += "/end"
	wasLaunched := before != nil && timeline.IsShell(before)
	if wasLaunched {
		return []*Event{&end}
	}
	return []*Event{e, &end}
}

func (o Origin) callUID(seqs []uint64) string { return o.uid("call", slices.Min(seqs)) }

func (o Origin) callEvent(c *record.Call) *Event {
	e := o.newEvent(o.callUID(c.Seqs), c.Time, c.Seqs)
	e.setSeverity(informational)
	e.setStatus(statuses[c.Outcome])
	e.setWho(c.Who, c.Session)
	e.setCall(c.CallID, c.Tool, c.Outcome, c.Approval)
	e.Message = e.cut(strings.TrimSpace(c.Tool + " " + timeline.Work(c)))

	u := &e.Unmapped
	u.URL = o.Link(page.Link("call", "seq", u.Seq))
	u.Agent = e.cut(c.Agent)
	u.Confirmation = c.Confirmation
	u.Unhooked = c.Unhooked
	u.Sources = cutList(e, c.Sources)
	u.Programs = cutList(e, c.Programs)
	u.Paths = cutList(e, c.Paths)
	u.Changed = cutList(e, c.Changed)
	if c.Shape != nil {
		u.Commands = cutList(e, c.Shape.Commands)
	}

	activity, isFileTool := fileTools[source.UsualName(c.Tool)]
	switch {
	case timeline.IsShell(c):
		e.describeProcess(c)
	case isFileTool && len(c.Paths) == 1:
		e.describeFile(c, activity)
	default:
		e.describeRequest(c)
	}
	return e
}

func (e *Event) describeProcess(c *record.Call) {
	e.setType(processActivity, launch)
	e.Process = &named{UID: e.Metadata.CorrelationUID}
	if len(c.Programs) > 0 {
		e.Process.Name = e.cut(c.Programs[0])
	}
}

// describeFile goes by a scan where one has seen the file come or go.
func (e *Event) describeFile(c *record.Call, activity term) {
	path := c.Paths[0]
	switch {
	case activity != updateFile:
	case slices.Contains(c.Changed, record.FileChange{Path: path, Change: record.Created}):
		activity = createFile
	case slices.Contains(c.Changed, record.FileChange{Path: path, Change: record.Deleted}):
		activity = deleteFile
	}
	e.setType(fileActivity, activity)
	name := path[strings.LastIndexAny(path, `/\`)+1:]
	e.File = &file{Name: e.cut(cmp.Or(name, path)), Path: e.cut(path)}
}

func (e *Event) describeRequest(c *record.Call) {
	e.setType(apiActivity, callTool)
	e.API = &api{Operation: "tools/call", Request: named{UID: cmp.Or(e.Unmapped.CallID, e.Metadata.CorrelationUID)}}
	if c.Tool != "" {
		e.API.Service = &named{Name: e.Unmapped.Tool}
	}
	e.SrcEndpoint = &e.Device.endpoint
	e.setResources(c.Paths)
}

func (e *Event) setResources(paths []string) {
	var files []resource
	for _, path := range paths {
		files = append(files, resource{Name: path, Type: "file"})
	}
	e.Resources = cutList(e, files)
}
