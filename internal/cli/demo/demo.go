// Package demo shows the product on a ledger in a temporary folder: what it
// proves, the forgeries that it refuses, and the one that it cannot. Every
// verdict is the verifier's own, and the demo fails if one is not as announced.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// Run plays the demo, and removes its folder.
func Run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "deedlog-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := newStage(ctx, dir)
	if err != nil {
		return err
	}
	defer s.ledger.Close()
	d := &demo{stage: s, out: out}
	for _, scene := range []func() error{d.record, d.export, d.disclose, d.forge, d.rewriteTheEnd, d.erase, d.showMissedCalls} {
		if err := scene(); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(out, `
deedlog is tamper-evident up to the last checkpoint held elsewhere. It cannot catch an action
that no source saw, a false event, or the loss or rewrite of what came after that checkpoint.

The temporary folder is removed. To record your own agents, start with `+"`deedlog init`.")
	return err
}

type demo struct {
	*stage
	out    io.Writer
	scenes int
}

func (d *demo) scene(text string) {
	d.scenes++
	fmt.Fprintf(d.out, "\n== %d. %s\n\n", d.scenes, text)
}

func (d *demo) say(text string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(text, args...), "\n") {
		fmt.Fprintln(d.out, strings.TrimRight("   "+line, " "))
	}
}

// showVerified prints a report's headline and the named sections.
func (d *demo) showVerified(r *verify.Report, titles ...string) error {
	sections := strings.Split(strings.TrimSpace(explain.Text(r)), "\n\n")
	d.say("%s", sections[0])
	for _, section := range sections {
		if title, _, _ := strings.Cut(section, "\n"); slices.Contains(titles, title) {
			d.say("\n%s", section)
		}
	}
	return expect(string(r.Verdict), string(verify.Verified))
}

func expect(got, want string) error {
	if got != want {
		return fmt.Errorf("the verifier says %q and should say %q; this is a bug in deedlog", got, want)
	}
	return nil
}

func steps(prompt, program, arguments string) []record.Step {
	content := func(role, text string) map[string][]byte { return map[string][]byte{role: []byte(text)} }
	return []record.Step{
		{Kind: record.Prompt, Content: content("input", prompt)},
		{Kind: record.LLMCall, Name: "demo-model", Content: content("output", "I will run "+program+".")},
		{
			Kind: record.ToolCall, Name: "Bash", CallID: "t1",
			Attrs:   map[string]any{"program": program},
			Content: content("command", program+" "+arguments),
		},
		{Kind: record.ToolResult, Name: "Bash", CallID: "t1", Status: "ok", Content: content("output", "")},
	}
}

var disputed = steps("Free some disk space on the staging host.", "rm", "-r /srv/backups")

func (d *demo) recordRun(session string, steps []record.Step) (uint64, error) {
	run, _, err := d.ledger.Record(d.ctx, tenant, record.RunOptions{Session: session, Source: "demo"}, steps...)
	if err != nil {
		return 0, err
	}
	_, err = run.Seal(d.ctx, "closed")
	return run.ID(), err
}

func (d *demo) record() (err error) {
	d.scene("An agent deletes the backups. Each step is signed and chained, and the run is sealed.")
	d.run, err = d.recordRun("monday", disputed)
	if err != nil {
		return err
	}
	events, err := d.events()
	if err != nil {
		return err
	}
	for _, e := range events {
		d.say("event %d  %-16s %x…", e.Seq, e.Action, e.Hash[:8])
	}
	d.say("\nThe prompt and the command are not stored, only salted hashes of them.")
	d.otherRun, err = d.recordRun("tuesday", steps("How full is the disk?", "df", "-h"))
	return err
}

func (d *demo) export() error {
	d.scene("After one more run, the auditor gets the public keys and a checkpoint, and checks an export.")
	if err := d.briefAuditor(); err != nil {
		return err
	}
	r, err := d.verifyExport()
	if err != nil {
		return err
	}
	return d.showVerified(r, "What is proven")
}

func (d *demo) disclose() error {
	d.scene("A dispute is about one command. A capsule shows that step alone, and a disclosure its content.")
	capsule, err := d.capsule(d.run, "2")
	if err != nil {
		return err
	}
	originals := func(yield func(record.Step, error) bool) { yield(disputed[2], nil) }
	disclosure, err := d.ledger.Run(tenant, d.run).Disclose(d.ctx, record.DiscloseOptions{Only: "2", Originals: originals})
	if err != nil {
		return err
	}
	opts := d.auditor()
	opts.Disclosure = disclosure.File
	r, err := d.verifyCapsule(capsule, opts)
	if err != nil {
		return err
	}
	return d.showVerified(r, "What is disclosed")
}

func (d *demo) forge() error {
	d.scene("Forgeries of that run. The last two use every key, and fail against the auditor's checkpoint.")
	for _, f := range forgeries {
		r, err := d.try(f, d.auditor())
		if err != nil {
			return err
		}
		if err := expect(outcome(r), "failed: "+f.reason); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		d.say("%-40s %s", f.name, outcome(r))
	}
	return nil
}

func outcome(r *verify.Report) string {
	if len(r.Findings) == 0 {
		return string(r.Verdict)
	}
	return fmt.Sprintf("%s: %s", r.Verdict, r.Findings[0].Reason)
}

func (d *demo) rewriteTheEnd() error {
	d.scene("The forgery that is NOT caught: the holder of every key rewrites what no outside checkpoint covers.")
	later, err := d.recordRun("wednesday", steps("Tidy up the logs.", "shred", "/var/log/auth.log"))
	if err != nil {
		return err
	}
	d.say("After the auditor's checkpoint the agent runs shred, in run %d. The operator makes that ls,\nand signs the rest again.\n", later)
	r, err := d.rewrite(shredBecomesLs, d.auditor())
	if err != nil {
		return err
	}
	return d.showVerified(r, "What is not proven")
}

func shredBecomesLs(events []*format.Event) []*format.Event {
	for _, e := range events {
		e.Meta = bytes.ReplaceAll(e.Meta, []byte(`"program":"shred"`), []byte(`"program":"ls"`))
	}
	return events
}

func (d *demo) erase() error {
	d.scene("The first run has to be erased. Its details go, and the proofs hold.")
	if _, err := d.ledger.Erase(d.ctx, tenant, record.EraseOptions{Scope: record.Scope{Run: d.run}}); err != nil {
		return err
	}
	r, err := d.verifyExport()
	if err != nil {
		return err
	}
	return d.showVerified(r, "What was checked")
}
