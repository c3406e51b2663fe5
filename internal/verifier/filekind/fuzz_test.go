package filekind

import (
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// The programs refuse a file of another kind unread, so one that the verifier would take must never be called that.
func FuzzAUsableFileIsOfNoOtherKind(f *testing.F) {
	f.Add([]byte(`{"from":1,"to":1,"hashes":[]}`))
	f.Add([]byte(`{"event_keys":[{"key":"ed25519:etsFody5gZngWZQOvCeYO8oSzTTNXYOpM8f8Im8a0fA="}],"format":"deedlog.trust.v1","ledger":"a"}`))
	f.Add([]byte("a/b\n8\nsq6OZJZpesY3opJB03CT9zM3rwGKMHTx5GOpwX+bqbU=\n\n— a/b AAAAAAAA\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		kind := Of(file)
		_, _, trustErr := format.ParseTrust(usertext.Decode(file))
		_, proofErr := format.ParseProof(usertext.Decode(file))
		_, disclosureErr := format.ParseDisclosure(usertext.Decode(file))
		note, noteErr := format.ParseNote(usertext.Note(file))
		for want, isUsable := range map[Kind]bool{
			Trust:            trustErr == nil,
			ConsistencyProof: proofErr == nil,
			Disclosure:       disclosureErr == nil,
			Checkpoint:       noteErr == nil && format.CheckName("ledger", note.Origin[:min(1, len(note.Origin))]) == nil,
		} {
			if isUsable && kind != want && kind != Unknown {
				t.Fatalf("%s is taken for %s", want, kind)
			}
		}
	})
}
