package timeline

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestADetailSaysWhatIsNotKnown(t *testing.T) {
	echo := func(file string) []record.Command {
		return []record.Command{{Program: "echo", Paths: []string{file}, Writes: []string{file}}}
	}
	cutList := []record.FileChange{{Path: "/p/big/", Change: record.Deleted}}
	for want, call := range map[string]record.Call{
		"echo > /p/a": {Scanned: "/p", Shape: &record.Shape{Commands: echo("/p/a")}},
		"echo > /q/a [not scanned: what it did outside /p]":        {Scanned: "/p", Shape: &record.Shape{Commands: echo("/q/a")}},
		"[not scanned: what it did outside /p]":                    {Scanned: "/p", Shape: &record.Shape{Dir: "/q"}},
		"(typed without Enter, so it may go on or never have run)": {Shape: &record.Shape{Unfinished: true}},
		"(the command could not be parsed)":                        {Shape: &record.Shape{Unparsed: true}},
		"[changed while it ran: deleted big/; the list is cut, and lacks 5,000 files; overlapped with other activity]": {
			Scanned: "/p", Changed: cutList, MoreChanged: 5000, Overlapped: true,
		},
	} {
		Equal(t, Detail(&call), want, "the detail")
	}
}
