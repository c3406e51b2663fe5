package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// listFindings has pages as long as a timeline's, since each page gathers all findings.
func listFindings(r *request) error {
	var f record.FindingFilter
	cursor, limit, err := r.cursorAndLimit(api.FindingQuery(&f), api.MaxTimelinePage)
	if err != nil {
		return err
	}
	var first record.Finding
	if cursor != "" {
		var micros int64
		if _, err := fmt.Sscanf(cursor, "%d.%s", &micros, &first.ID); err != nil {
			return errBadCursor
		}
		first.Time = time.UnixMicro(micros)
	}
	findings, err := index.Of(r.tenant).Findings(r.ctx, f)
	if err != nil {
		return err
	}
	if cursor != "" {
		start, _ := slices.BinarySearchFunc(findings, first, finding.Compare)
		findings = findings[start:]
	}
	page, err := fillPage(lists.Each(findings, nil), limit, maxTimedBytes, func(next record.Finding) string {
		return fmt.Sprintf("%d.%s", next.Time.UnixMicro(), next.ID)
	})
	if err != nil {
		return err
	}
	return r.reply(page)
}

func listReviews(r *request) error {
	p, err := r.page(api.Query{})
	if err != nil {
		return err
	}
	latest, err := r.tenant.Reviews(r.ctx)
	if err != nil {
		return err
	}
	reviews := slices.SortedFunc(maps.Values(latest), func(a, b record.Review) int { return cmp.Compare(a.Seq, b.Seq) })
	reviews = slices.DeleteFunc(reviews, func(review record.Review) bool { return review.Seq < p.from })
	return sendPage(r, p, p.to, lists.Each(reviews, nil), func(review record.Review) uint64 { return review.Seq })
}

func addReview(r *request) error {
	in, err := decode[api.NewReview](r)
	if err != nil {
		return err
	}
	if in.Finding == "" {
		return errkind.Invalid.Errorf(`the request has no "finding"`)
	}
	receipt, err := r.writer().Review(r.ctx, in.Finding, record.ReviewOptions{Note: in.Note})
	return r.recorded(0, []record.Receipt{receipt}, err)
}
