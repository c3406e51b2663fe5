// Package forge writes evidence, true or false, for the conformance suite and for
// comparing verifiers. It holds every key, and has package forger sign one event a day from 1 June 2026:
//
//	1 invoice.approve      8 run.seal of 2       15 invoice.pay
//	2 run.open             9 invoice.reject      16 run.open, continuing 2
//	3 run.prompt in 2     10 audit.checkpoint    17 run.prompt in 16
//	4 run.open            11 audit.key_rotation  18 audit.checkpoint, or a timestamp
//	5 run.tool_call in 2  12 run.tool_call in 4  19 audit.heartbeat, or a witness anchor
//	6 run.llm_call in 4   13 run.seal of 4       20 audit.heartbeat, or an anchor on a chain
//	7 run.tool_result in 2   14 audit.erasure of 9
//
// Each part passes through [Recipe.Edit] as text before it is used, and all that follows
// from it is hashed and signed properly. So one edit reaches exactly one check.
//
//	"open 2", "step 5", "statement 8"  a run's opening, step and seal, by seq
//	"meta 5", "event 5"                an event's meta and other fields, before it is hashed
//	"line 5"                           its archive line, after it is signed
//	"manifest 9", "package"            before they are signed; a manifest goes by its first seq
//	"document report.html"             before it is listed
//	"text cover", "note cover"         a checkpoint before and after it is signed; also "10", "held 8", "package"
//	"keys event 5", "keys cover"       who signs; also "keys seal 8", "keys manifest 9"
//	"cosigned cover witness-a"         when, in seconds
//	"token"                            what the time authority is to say
//	"file trust.json", "file evidence.zip"
package forge

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/systest/conformance"
	"github.com/deedlog/deedlog/verify"
)

// Last is the seq of the history's last event.
const Last = 20

// A Recipe says what to write. Its zero value is the whole of an honest archive, with its trust file.
type Recipe struct {
	Kind verify.Evidence
	// Algorithm adds a seal key and a required checkpoint key of that algorithm.
	Algorithm string
	// Authority names a time authority, and adds anchors of each type and three witnesses, of whom two cosign.
	Authority string
	// From and To are an archive's range, or a consistency proof's sizes. Cover is To by default.
	From, To, Cover uint64
	// Of is a capsule's run, or an inclusion proof's event.
	Of uint64
	// Beside is a second tenant of an archive.
	Beside   string
	Withheld []uint64
	Zip      bool
	Interim  bool // of a package

	// What the auditor brings. The evidence has the proofs for the checkpoints in Joined.
	NoTrust      bool
	OldTrust     bool // from before the rotation
	Held, Joined []uint64
	Proofs       [][2]uint64
	Period       string
	AsOf         string   // by default 1 July 2026, if the evidence or the auditor has a period
	Disclosed    []uint64 // the seqs of steps of one run

	// Keys that the ledger has since retired, or also revoked, by name. "new-event" takes the place of "next"
	// after a package's seal, and "new-checkpoint" that of "checkpoint". It signs the checkpoints in Renewed.
	Retired, Revoked []string
	Renewed          []uint64
	// LostAfter, if set, is the last seq of the key "next", which "new-event" follows with no rotation.
	// Event 19 is then an audit.key_loss.
	LostAfter uint64

	Edit func(part string, text []byte) []byte
	// Files may change the files of an archive or a package, before any zip is made.
	Files func(files map[string][]byte)
}

// Build returns the files, by their paths.
func (k *Keys) Build(r Recipe) (conformance.Inputs, map[string][]byte) {
	r.fill()
	l := k.record(&r, "acme")
	in := conformance.Inputs{Evidence: "evidence.json", Period: r.Period, AsOf: r.AsOf}
	files := map[string][]byte{}
	add := func(name string, text []byte) string {
		files[name] = r.edit("file "+name, text)
		return name
	}
	switch r.Kind {
	case verify.Capsule:
		add(in.Evidence, l.capsule())
	case verify.InclusionProof:
		add(in.Evidence, l.inclusion())
	case verify.ConsistencyProof:
		add(in.Evidence, format.Encode(l.proof(r.From, r.To)))
	default:
		folder := l.folder()
		if r.Zip {
			in.Evidence = add("evidence.zip", Zip(folder))
		} else {
			in.Evidence = "evidence"
			for name, text := range folder {
				files[path.Join(in.Evidence, name)] = text
			}
		}
	}
	if !r.NoTrust {
		in.Trust = add("trust.json", k.trust(&r))
	}
	for i, size := range r.Held {
		note := l.note(fmt.Sprint("held ", size), size)
		in.Checkpoints = append(in.Checkpoints, add(fmt.Sprint("checkpoint-", i+1), []byte(note)))
	}
	for i, sizes := range r.Proofs {
		in.Proofs = append(in.Proofs, add(fmt.Sprintf("proof-%d.json", i+1), format.Encode(l.proof(sizes[0], sizes[1]))))
	}
	if r.Disclosed != nil {
		in.Disclosure = add("disclosure.json", l.disclosure())
	}
	return in, files
}

// folder returns the files of an archive or a package.
func (l *ledger) folder() (files map[string][]byte) {
	if l.Kind == verify.Package {
		files = l.pack()
	} else {
		files = l.archives()
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		files[name] = l.edit("file "+name, files[name])
	}
	if l.Files != nil {
		l.Files(files)
	}
	return files
}

// archives returns the files of the tenant's archive, and those of an honest one beside it if the recipe has that.
func (l *ledger) archives() map[string][]byte {
	files, _ := l.archive("")
	if l.Beside != "" {
		honest := *l.Recipe
		honest.Edit = nil
		more, _ := l.record(&honest, l.Beside).archive("")
		maps.Copy(files, more)
	}
	return files
}

func (r *Recipe) fill() {
	if r.Kind == "" {
		r.Kind = verify.Archive
	}
	r.From = max(r.From, 1)
	if r.To == 0 {
		r.To = Last
	}
	if r.Cover == 0 {
		r.Cover = r.To
	}
	if r.AsOf == "" && (r.Period != "" || r.Kind == verify.Package) {
		r.AsOf = "2026-07-01"
	}
}

func (r *Recipe) edit(part string, text []byte) []byte {
	if r.Edit == nil {
		return text
	}
	return r.Edit(part, text)
}

// edited passes a value through the edit. What no longer fits its type stays as it was.
func edited[T any](r *Recipe, part string, v T) T {
	var changed T
	if json.Unmarshal(r.edit(part, format.Encode(v)), &changed) != nil {
		return v
	}
	return changed
}

// withMember adds a member to an object, which may be any text by now.
func withMember(object []byte, name string, value any) []byte {
	var members map[string]any
	if json.Unmarshal(object, &members) != nil || members == nil || string(format.Encode(members)) != string(object) {
		return fmt.Appendf(nil, "%s,%q:%s}\n", strings.TrimSuffix(string(object), "}"), name, format.Encode(value))
	}
	members[name] = value
	return append(format.Encode(members), '\n')
}

// preimage is that of a manifest. Package format has it only for manifests that are well formed.
func preimage(domain string, text []byte) (b []byte) {
	for _, part := range []string{domain, string(text)} {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(part))), part...)
	}
	return b
}
