package verifycmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/verifier/filekind"
)

// Paths are the files that an auditor has named. Any may be empty.
type Paths struct {
	Evidence, Trust, Disclosure string
	Checkpoints, Proofs         []string
}

// An argument is where on the command line a file goes, in words that follow "given".
type argument string

const (
	asEvidence   argument = "as the evidence"
	asTrust      argument = "with --trust"
	asCheckpoint argument = "with --checkpoint"
	asProof      argument = "with --proof"
	asDisclosure argument = "as the disclosure, right after `match`"
)

// argumentsFor returns where a kind of file can go, the usual place first.
func argumentsFor(kind filekind.Kind) []argument {
	switch kind {
	case filekind.Folder, filekind.Zip, filekind.Capsule, filekind.InclusionProof:
		return []argument{asEvidence}
	case filekind.ConsistencyProof:
		return []argument{asProof, asEvidence}
	case filekind.Trust:
		return []argument{asTrust}
	case filekind.Checkpoint:
		return []argument{asCheckpoint}
	case filekind.Disclosure:
		return []argument{asDisclosure}
	}
	return nil
}

// CheckPlaces names each file that is plainly in the wrong place, and its right one. It reads only
// their starts. Evidence that is the only such file is left to the verifier, which may yet find it damaged.
func (p Paths) CheckPlaces() error {
	others := slices.Concat(
		misplaced(asTrust, p.Trust),
		misplaced(asCheckpoint, p.Checkpoints...),
		misplaced(asProof, p.Proofs...),
		misplaced(asDisclosure, p.Disclosure),
	)
	if len(others) == 0 {
		return nil
	}
	all := append(misplaced(asEvidence, p.Evidence), others...)
	return command.Exit(command.Usage, errors.New(strings.Join(all, "\n")))
}

// ReadCheckpoints reads the files of --checkpoint, for a command that takes no other.
func ReadCheckpoints(paths []string) ([][]byte, error) {
	for _, path := range paths {
		if kind := kindAt(path); kind != filekind.Unknown && kind != filekind.Checkpoint {
			return nil, command.Exit(command.Usage, fmt.Errorf("%s was given %s, but is %s", path, asCheckpoint, kind))
		}
	}
	return command.ReadSmall("checkpoint", paths...)
}

// ExplainRefusal replaces the verifier's error, if the evidence is plainly some other file.
func (p Paths) ExplainRefusal(err error) error {
	if wrong := misplaced(asEvidence, p.Evidence); wrong != nil {
		return errors.New(wrong[0])
	}
	return err
}

func misplaced(given argument, paths ...string) (sentences []string) {
	for _, path := range paths {
		kind := kindAt(path)
		right := argumentsFor(kind)
		if kind == filekind.Unknown || slices.Contains(right, given) {
			continue
		}
		wrong, _, _ := strings.Cut(string(given), ",")
		sentences = append(sentences, fmt.Sprintf("%s was given %s, but is %s; %s", path, wrong, kind, whatToDo(kind, right)))
	}
	return sentences
}

func whatToDo(kind filekind.Kind, right []argument) string {
	switch {
	case len(right) > 0:
		return "give it " + string(right[0])
	case kind == filekind.PartOfArchive:
		return "give the whole folder or zip file as the evidence"
	case kind == filekind.Encrypted:
		return "decrypt it first"
	case kind == filekind.OtherArchive:
		return "unpack it first"
	}
	return "the verifier takes no such file"
}

// kindAt leaves a pipe unread, and any error to whoever reads the file.
func kindAt(path string) filekind.Kind {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return filekind.Folder
	}
	if err != nil || !info.Mode().IsRegular() {
		return filekind.Unknown
	}
	f, err := os.Open(path)
	if err != nil {
		return filekind.Unknown
	}
	defer f.Close()
	head := make([]byte, filekind.HeadSize)
	n, _ := f.ReadAt(head, 0) // which does not move a shared offset, as that of /dev/stdin
	return filekind.Of(head[:n])
}
