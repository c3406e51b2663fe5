package activity

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

type findingList struct {
	listing
	Findings []record.Finding
	// Reviewed is the finding that the viewer has just reviewed.
	Reviewed *record.Finding
}

// LinkToFinding returns the link to its call, or else to its row in its session.
func LinkToFinding(f record.Finding) string {
	if present.IsAboutCall(f) {
		return page.Link("call", "seq", f.Seqs[0])
	}
	if f.Rule == finding.SilentHost { // whose step may be one that the usual view leaves out
		return linkInto(f.Session, f.Seqs[0], "all")
	}
	return linkInto(f.Session, f.Seqs[0], "")
}

func (v *visit) findings() error {
	var list findingList
	if err := list.takeProblem(v, v.listFindings(&list)); err != nil {
		return err
	}
	if id := v.Value("reviewed"); id != "" && v.seesAll() {
		if f, err := v.findingNamed(id); err == nil && f.Review != nil {
			list.Reviewed = &f
		}
	}
	return v.show("findings", "Findings", "findings", list)
}

func (v *visit) listFindings(list *findingList) error {
	selection, err := v.selection()
	if err != nil {
		return err
	}
	before, err := v.findingBefore()
	if err != nil {
		return err
	}
	wanted := record.FindingFilter{
		Selection: selection,
		Rule:      v.Value("rule"),
		Severity:  v.Value("severity"),
		Path:      v.Value("path"),
		Open:      v.Value("show") != "all",
	}
	found, hasMore, err := firstOf(pageSize, v.account.LatestFindings(v.ctx, wanted, before))
	if err != nil {
		return err
	}
	for _, f := range found {
		list.Findings = append(list.Findings, v.withoutNote(f))
	}
	if hasMore {
		last := found[len(found)-1]
		list.Older = v.Here("before", fmt.Sprintf("%d_%s", last.Time.UnixMicro(), last.ID), "reviewed", "")
	}
	return nil
}

func (v *visit) findingBefore() (*record.Finding, error) {
	if v.Value("before") == "" {
		return nil, nil
	}
	when, id, _ := strings.Cut(v.Value("before"), "_")
	micros, err := strconv.ParseInt(when, 10, 64)
	if err != nil {
		return nil, errNoSuchPlace
	}
	return &record.Finding{ID: id, Time: time.UnixMicro(micros)}, nil
}

func (v *visit) findingNamed(id string) (record.Finding, error) {
	rule, seq, err := finding.ParseID(id)
	if err != nil {
		return record.Finding{}, err
	}
	errNone := errkind.NotFound.Errorf("there is no finding %s; its events may have been erased", id)
	at, err := v.spotAt(seq)
	if errkind.Of(err) == errkind.NotFound {
		return record.Finding{}, errNone
	}
	if err != nil {
		return record.Finding{}, err
	}
	alike := record.FindingFilter{Selection: record.Selection{Session: at.step.Session}, Rule: rule}
	for f, err := range v.account.LatestFindings(v.ctx, alike, nil) {
		if err != nil || f.ID == id {
			return f, err
		}
	}
	return record.Finding{}, errNone
}

func (v *visit) review() error {
	if v.ledger == nil {
		return errkind.Forbidden.Errorf("evidence cannot be changed; a finding is reviewed in its ledger")
	}
	f, err := v.findingNamed(v.Value("finding"))
	if err != nil {
		return err
	}
	if err := v.ledger.Review(v.ctx, f.ID, v.Value("note")); err != nil {
		return err
	}
	return v.Redirect(page.LocalLink(v.Value("next")))
}
