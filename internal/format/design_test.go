package format

import (
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// TestDesignVectors signs everything again from the seeds, and expects the bytes
// that separate code computed from the specification.
func TestDesignVectors(t *testing.T) {
	v := SharedJSON[struct {
		EventKeySeed, CheckpointKeySeed string
		Content                         struct {
			Salt, Commitment Hash
			Text             string
		}
		Statement, Checkpoint string
		Files                 map[string]string
	}](t, "design-vectors.json")
	key := keyFromSeed(v.EventKeySeed)
	Equal(t, Commit(v.Content.Salt, []byte(v.Content.Text)), v.Content.Commitment, "the commitment")

	log, run := merkle.SHA256.Empty(), merkle.Blake3Keccak256.Empty()
	for _, span := range []Span{{1, 3}, {4, 9}} {
		file := v.Files["acme/"+span.ManifestFile()]
		manifest := Must(ParseManifest([]byte(file)))
		Equal(t, string(manifest.Sign(key)), file, "the manifest")
		Equal(t, Must(manifest.Tree()).Equal(log), true, "the frontier")

		for text := range strings.Lines(v.Files["acme/"+span.EventsFile()]) {
			e, exact, err := ParseLine([]byte(text))
			OK(t, err)
			e.Hash = e.ComputeHash()
			e.Sig = key.Sign(e.Signed())
			Equal(t, exact, true, "the line is exact")
			Equal(t, string(e.AppendLine(nil)), text, "the line")
			log, _ = log.Append(LogLeaf(e.Hash))

			switch {
			case e.Action == ActionRunSeal:
				envelope := Seal{
					Origin: "example/acme", Run: 2, RunMeta: RunMeta{Suite: "blake3-keccak256", Session: "s1", Source: "sdk"},
					Count: 3, Head: run.Peaks()[1], End: "closed", Root: run.Root(),
				}.Sign(key)
				Equal(t, string(envelope.Payload), v.Statement, "the statement")
				Equal(t, string(Encode(SealMeta{envelope})), string(e.Meta), "the seal")
				Equal(t, Checkpoint{"example/acme", 6, log.Root()}.Sign(keyFromSeed(v.CheckpointKeySeed)), v.Checkpoint, "the checkpoint")
			case e.InRun() && e.Action != ActionRunOpen:
				var step Step
				OK(t, Decode(e.Meta, &step))
				Equal(t, merkle.Blake3Keccak256.Leaf(Encode(step)), e.PayloadHash, "the leaf")
				run, _ = run.Append(e.PayloadHash)
			}
		}
	}
	Equal(t, log.Size(), 9, "the number of lines")
}
