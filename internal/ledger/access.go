package ledger

import (
	"context"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/here"
)

// RecordAccess records that the caller takes something out of the ledger. It comes before anything is
// handed over, so a crash in between leaves an event for an export that nobody got. Empty values are left out.
func (t *Tenant) RecordAccess(ctx context.Context, kind string, of map[string]string) error {
	kept := map[string]string{}
	for name, value := range of {
		if err := errors.Join(format.CheckField("a name", name), format.CheckField(name, value)); err != nil {
			return errkind.Invalid.Mark(err)
		}
		if value != "" {
			kept[name] = value
		}
	}
	heir, err := t.Log().Heir(ctx)
	if err != nil {
		return err
	}
	if heir.Tenant != t.name {
		kept["tenant"] = t.name
	}
	return heir.Write(ctx, func(tx *store.Tx) error { return t.appendIfAdmitted(tx, t.accessEvent(kind, kept)) })
}

func (t *Tenant) accessEvent(kind string, of map[string]string) store.Draft {
	return t.ownEvent(format.ActionAccess, format.Access{Kind: kind, Author: t.author(), Of: of})
}

// InPerson returns the tenant for someone at the console. Their changes name them, also on the ledger's own host.
func (t *Tenant) InPerson() *Tenant {
	with := *t
	with.inPerson = true
	return &with
}

// NameAuthor comes just before the event of a hold, an erasure or a package, and stages the one that says who
// makes it. That is only for someone at the console: the host's commands act in the ledger's name.
func (t *Tenant) NameAuthor(tx *store.Tx) error {
	if !t.caller.isPerson && !t.inPerson {
		return nil
	}
	return t.appendIfAdmitted(tx, t.ownEvent(format.ActionAuthor, t.author()))
}

// CheckIsHostOrPerson refuses an API token, whatever its scope.
func (t *Tenant) CheckIsHostOrPerson() error {
	if t.caller.isPerson {
		return nil
	}
	return t.CheckIsHost()
}

func (t *Tenant) author() format.Author {
	author := format.Author{Owner: t.caller.token.Owner}
	if t.caller.isHost {
		author.Account, author.Host = here.Names()
	}
	return author
}

func (t *Tenant) ownEvent(action string, meta any) store.Draft {
	subject := format.Upkeep(action)
	subject.Actor = t.caller.actor(subject.Actor)
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}

func (t *Tenant) appendIfAdmitted(tx *store.Tx, event store.Draft) error {
	if err := t.admit(tx); err != nil {
		return err
	}
	tx.Append(event)
	return nil
}
