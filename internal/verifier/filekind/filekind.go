// Package filekind tells from a file's start what it is meant to be, so that a file in the
// wrong place can be named. It judges nothing: a file of the right kind may be false or damaged.
package filekind

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A Kind is what a file is, in words that follow "is".
type Kind string

// The files that an auditor is given.
const (
	Folder           Kind = "a folder"
	Zip              Kind = "a zip file"
	Capsule          Kind = "a capsule"
	InclusionProof   Kind = "an inclusion proof"
	ConsistencyProof Kind = "a consistency proof"
	Trust            Kind = "a trust file"
	Checkpoint       Kind = "a checkpoint"
	Disclosure       Kind = "a disclosure"
)

// Files that the verifier takes nowhere.
const (
	PartOfArchive Kind = "one file out of an archive or a package"
	Verdict       Kind = "a verifier's report"
	WebPage       Kind = "a web page, such as a report"
	Table         Kind = "a table, such as a report's CSV"
	Document      Kind = "a PDF or an office document"
	Encrypted     Kind = "an encrypted file"
	Picture       Kind = "a picture"
	OtherArchive  Kind = "packed, but not as a zip file"
)

// Unknown is any other file.
const Unknown Kind = ""

// HeadSize is how much of a file [Of] needs.
const HeadSize = 64 << 10

// Of returns the kind of the file that starts with head.
func Of(head []byte) Kind {
	has := func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }
	const firstName = 30 // where a zip file names its first entry
	switch {
	case has("PK\x03\x04") && bytes.HasPrefix(head[min(firstName, len(head)):], []byte("[Content_Types].xml")):
		return Document
	case has("PK\x03\x04"), has("PK\x05\x06"):
		return Zip
	case has("%PDF-"), has(`{\rtf`):
		return Document
	case has("age-encryption.org/"), has("-----BEGIN AGE ENCRYPTED FILE"):
		return Encrypted
	case has("\x89PNG"), has("\xff\xd8\xff"):
		return Picture
	case has("\x1f\x8b"), has("7z\xbc\xaf"), has("Rar!\x1a"):
		return OtherArchive
	}
	return ofText(bytes.TrimSpace(usertext.Decode(head)))
}

func ofText(text []byte) Kind {
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).Match(text) }
	switch {
	case matches(`^[^\n]+\n[ \t]*[0-9]+[ \t\r]*\n[ \t]*[A-Za-z0-9+/]{43}=`):
		return Checkpoint
	case matches(`^\{`):
		return ofJSON(text)
	case matches(`(?i)^<(!doctype html|html)`):
		return WebPage
	case matches(`^"?\w+"?([,;\t]"?\w+"?){2,}\r?(\n|$)`):
		return Table
	}
	return Unknown
}

// ofJSON goes by the first member that only one kind has, so their order and the layout do not matter.
func ofJSON(text []byte) Kind {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		token, err := dec.ReadToken()
		if err != nil || dec.StackDepth() == 0 {
			return Unknown
		}
		container, count := dec.StackIndex(dec.StackDepth())
		if container != '{' || token.Kind() != '"' || dec.StackDepth() > 3 {
			continue
		}
		isName := count%2 == 1
		if kind := ofMember(string(dec.StackPointer()), token.String(), isName); kind != Unknown {
			return kind
		}
	}
}

// ofMember is given a name or a string value, and its JSON pointer.
func ofMember(pointer, text string, isName bool) Kind {
	if pointer == "/format" && !isName {
		return ofFormat(text)
	}
	switch pointer {
	case "/envelope", "/steps/0/leaf":
		return Capsule
	case "/erasure":
		return InclusionProof
	case "/hashes":
		return ConsistencyProof
	case "/event_keys", "/checkpoint_keys":
		return Trust
	case "/steps/0/content":
		return Disclosure
	case "/events_sha256", "/actor_kind", "/manifests_sha256":
		return PartOfArchive
	case "/verdict", "/claims":
		return Verdict
	}
	return Unknown
}

func ofFormat(format string) Kind {
	name, _, _ := strings.Cut(format, ".v")
	switch name {
	case "deedlog.capsule":
		return Capsule
	case "deedlog.inclusion":
		return InclusionProof
	case "deedlog.trust":
		return Trust
	case "deedlog.disclosure":
		return Disclosure
	case "deedlog.archive", "deedlog.package":
		return PartOfArchive
	}
	return Unknown
}
