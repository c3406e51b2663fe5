// Package deedlog records what AI agents do in a signed, append-only ledger, and
// exports evidence that package verify checks offline.
//
// A ledger is a folder with keys, and a database: SQLite, or PostgreSQL. It holds one hash chain
// of signed events for each tenant. An agent's work is a run: a chain of steps
// that ends in a seal. A step commits to its content, and stores it only in the
// optional, encrypted vault.
//
//	ledger, err := deedlog.Open(ctx, dir, deedlog.Options{})
//	...
//	run, err := ledger.OpenRun(ctx, "acme", deedlog.RunOptions{Session: "s1"})
//	...
//	_, err = run.Add(ctx, deedlog.Step{
//		Kind:    deedlog.ToolCall,
//		Name:    "Bash",
//		Content: map[string][]byte{"command": []byte("rm -r build")},
//	})
//	...
//	_, err = run.Seal(ctx, "closed")
//
// A call that returns nil has made its events durable. To record an action only
// if it happens, and to let it happen only if it is recorded, do both in
// [Ledger.Mutate]. A session's [Ledger.Transition] and a [Workspace] work so too.
//
// [Ledger.Export] writes a range of events for an auditor, [Run.Capsule] one run,
// and [Run.Disclose] its content. [Ledger.Erase] removes details and leaves every
// proof valid. [Ledger.Anchor] has a time authority, witnesses or a chain vouch for
// the log, so that an auditor need not trust whoever holds its keys.
//
// The plain types and the errors are aliases of those in package record, which documents them.
//
// Any number of goroutines and processes may use a ledger at once: on one host with
// SQLite, and on many with PostgreSQL. Package client records through a server.
package deedlog
