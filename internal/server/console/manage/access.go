package manage

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// An accessKind is a choice in the access log's filter.
type accessKind struct {
	Name, Title string
	actions     []string
	// has, if set, tells the kind's entries from others with the same action.
	has func(ledger.Access) bool
}

func accessKinds() []accessKind {
	isExport := func(a ledger.Access) bool { return !isSignIn(a) }
	return []accessKind{
		{"content", "Content opened", []string{format.ActionVaultRead}, nil},
		{"exports", "Exports", []string{format.ActionAccess, format.ActionPackage}, isExport},
		{"reviews", "Reviews", []string{format.ActionReview}, nil},
		{"holds", "Holds", []string{store.ActionHold, store.ActionHoldLift}, nil},
		{"erasures", "Erasures", []string{format.ActionErasure, format.ActionRetiredErasure}, nil},
		{"tokens", "Tokens", []string{format.ActionTokenCreate, store.ActionTokenRevoke, format.ActionTokenRelay}, nil},
		{"sign-ins", "Sign-ins", []string{format.ActionAccess}, isSignIn},
	}
}

func isSignIn(a ledger.Access) bool {
	var meta format.Access
	return format.DecodeMeta(a.Meta, &meta) == nil && meta.Kind == format.AccessSignIn
}

// accessKindNamed returns, for "", the kind that has all entries.
func accessKindNamed(name string) (accessKind, error) {
	var all []string
	for _, kind := range accessKinds() {
		if kind.Name == name {
			return kind, nil
		}
		all = append(all, kind.actions...)
	}
	if name != "" {
		return accessKind{}, errkind.Invalid.Errorf("the access log has no kind %.40q", name)
	}
	return accessKind{actions: slices.Compact(slices.Sorted(slices.Values(all)))}, nil
}

// A page of the access log has accessesShown rows. What is in the meta must be erasable, and is in no index.
// So a page that filters by that looks at accessesSearched entries and then offers to go on.
const accessesShown, accessesSearched = 50, 1000

type accessScreen struct {
	screen
	Kinds []accessKind
	Rows  []accessRow
	// Older is the seq before which the next page starts, or 0. SearchedTo is set if the search stopped there with room for more.
	Older      uint64
	SearchedTo time.Time
}

type accessRow struct {
	Seq uint64
	At  time.Time
	// Person is for the filter, and empty if Who names nobody.
	Who, Person string
	deed
}

func showAccess(v visit) error {
	kind, err := accessKindNamed(v.Value("kind"))
	if err != nil {
		return err
	}
	before, err := v.seq("before")
	if err != nil {
		return err
	}
	a := &accessScreen{Kinds: accessKinds()}
	found, err := a.search(v, kind, cmp.Or(before, format.MaxSeq))
	if err != nil {
		return err
	}
	for _, access := range found {
		row := accessRow{Seq: access.Seq, At: ledger.StoredTime(access.OccurredAt), Person: cmp.Or(access.By.Owner, access.By.Account)}
		switch {
		case access.ByIsErased:
			row.Who = "Name erased"
		case row.Person == "":
			row.Who = "A command on the ledger's host"
		default:
			row.Who = access.By.Name()
		}
		row.deed, err = deedOf(v.Context(), v.tenant.Log(), access.Event)
		if err != nil {
			return err
		}
		a.Rows = append(a.Rows, row)
	}
	return v.administration("access", "Access log", a)
}

// search returns a page's entries, and notes where the next page starts.
func (a *accessScreen) search(v visit, kind accessKind, before uint64) ([]ledger.Access, error) {
	person := filter.Folded(v.Value("person"))
	limit := accessesShown
	if person != "" || kind.has != nil {
		limit = accessesSearched
	}
	found, err := v.tenant.Accesses(v.Context(), kind.actions, before, limit+1)
	if err != nil {
		return nil, err
	}
	var reached ledger.Access
	hasOlder := len(found) > limit
	if hasOlder {
		found = found[:limit]
		reached = found[limit-1]
	}
	found = slices.DeleteFunc(found, func(access ledger.Access) bool {
		isOfPerson := person == "" || filter.Folded(access.By.Owner) == person || filter.Folded(access.By.Account) == person
		isOfKind := kind.has == nil || kind.has(access)
		return !isOfPerson || !isOfKind
	})
	switch {
	case len(found) > accessesShown, len(found) == accessesShown && hasOlder:
		found = found[:accessesShown]
		a.Older = found[accessesShown-1].Seq
	case hasOlder:
		a.Older = reached.Seq
		a.SearchedTo = ledger.StoredTime(reached.OccurredAt)
	}
	return found, nil
}
