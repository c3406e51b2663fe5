package server

import (
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

func size(r *request) error {
	size, err := r.tenant.Size(r.ctx)
	if err != nil {
		return err
	}
	return r.reply(api.Size{Size: size})
}

func listChangedCalls(r *request) error {
	var f record.CallFilter
	var after uint64
	if err := api.ChangedCallQuery(&f, &after).Parse(r.URL.RawQuery); err != nil {
		return errkind.Invalid.Mark(err)
	}
	calls, upTo, err := index.Of(r.tenant).ChangedCalls(r.ctx, f, after)
	if err != nil {
		return err
	}
	return r.reply(api.ChangedCalls{Items: calls, UpTo: upTo})
}
