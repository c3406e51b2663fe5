package cli

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ingest"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/stack"
)

// To a client, exit code 2 means "block". It is also the code of wrong usage, of a
// panic and of a fatal error of the runtime, so this file decides every exit.
const blockingCode = 2

// hookPatience is below the ten seconds that hand-written settings often allow.
const hookPatience = 8 * time.Second

// livePatience is how long an agent waits for a server that is restarting or busy.
const livePatience = 3 * time.Second

// observer records what is seen on this host.
func (c *call) observer(ctx context.Context) func(source.Observation) error {
	account, host := here.Names()
	return func(o source.Observation) error {
		for i := range o.Steps {
			o.Steps[i].NameLocalProgram()
			o.Steps[i].NoteHome()
		}
		opts, seen := ingest.Observation(o, account, host)
		ctx := ctx
		if _, limited := ctx.Deadline(); !limited && c.client != nil {
			// A server that hangs must not hang the agent. A large step gets time to be sent.
			patience := hookPatience
			for _, s := range o.Steps {
				patience += time.Duration(s.Size()>>20) * time.Second
			}
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, patience)
			defer cancel()
		}
		observe := func() error {
			err := c.to.Observe(ctx, opts, seen)
			if err == nil || c.isPreventable(o) {
				return err
			}
			return c.keepIfLapsed(err, opts, seen)
		}
		if c.spool {
			return c.withSpoolUpkeep(ctx, observe)
		}
		if c.client != nil && o.Start != "" {
			briefly, cancel := context.WithTimeout(ctx, spoolUpkeep)
			defer cancel()
			_, _ = c.sendKept(briefly) // the next session tries again, and doctor reports what waits
		}
		if err := observe(); err != nil {
			return err
		}
		if c.ledger != nil && o.End == "" {
			c.checkpointIfDue(ctx)
		}
		return nil
	}
}

// checkpointIfDue protects a long session. Its steps are recorded, so no failure or delay here may
// block a call. The session's end reports a checkpoint that cannot be signed.
func (c *call) checkpointIfDue(ctx context.Context) {
	if deadline, limited := ctx.Deadline(); limited && time.Until(deadline) < 2*time.Second {
		return
	}
	_ = upkeep.CheckpointIfDue(ctx, c.local)
}

func (g *globals) hookCommand() *cobra.Command {
	var children []*cobra.Command
	for _, agent := range hookconfig.Agents() {
		children = append(children, g.spooling(g.agentHookCommand(agent)))
	}
	children = append(children, g.spooling(g.installCommand()), g.uninstallCommand())
	return parent("hook", "Record an agent as it acts, through its client's hooks", children...)
}

func (g *globals) agentHookCommand(agent hookconfig.Agent) *cobra.Command {
	h := hookRun{agent: agent}
	cmd := &cobra.Command{
		Use:   agent.Name,
		Short: "Record one hook payload of " + agent.Title + " from stdin",
		Long: `Record one hook payload from stdin. It exits with 0 once that is durable, and prints
nothing unless the client needs an answer. If the event before a tool call cannot be
recorded it exits with 2, which blocks the call. Every other failure exits with 1, which
blocks nothing.

PowerShell does not pass that code on to Codex. Under it, Codex's hook blocks a call by a
JSON answer on stdout, and exits with 0.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			g.hookRan = true
			return h.run(cmd.Context(), func(ctx context.Context, p hook.Payload) error {
				if errors.Is(p.Fault, hook.ErrEmpty) {
					return p.Fault
				}
				return g.run(func(c *call) error { return h.record(ctx, c, p) })(cmd, args)
			})
		},
	}
	cmd.Flags().BoolVar(&h.failOpen, "fail-open", false, "let a tool call go ahead if it cannot be recorded")
	cmd.Flags().DurationVar(&h.timeout, "timeout", hookPatience,
		"give up after this `TIME`; it must be below the client's own limit, which lets the call go ahead")
	addScanFlag(cmd, &h.scan)
	addLogEventsFlag(cmd, new(string), "`on|off`: what was chosen at install, for doctor to read")
	return cmd
}

// record records a payload, and fails if it could not, or if the payload is broken.
func (h hookRun) record(ctx context.Context, c *call, p hook.Payload) error {
	c.retryFor = livePatience
	if c.server == "" {
		// The first use of Ed25519 builds a table, which would otherwise be done under the write lock.
		go ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	}
	// To refuse here would block every call. Installing refuses, and doctor fails.
	if sendsTokenInClear(c.server) && !c.allowHTTP {
		c.say("Warning: the token crosses the network in clear. Run `deedlog doctor`.")
		c.allowHTTP = true
	}
	if err := c.open(); err != nil {
		return err
	}
	if err := h.observe(ctx, c, p); err != nil {
		_ = c.close() // the first failure says more
		return err
	}
	if err := c.close(); err != nil {
		return err
	}
	return p.Fault
}

// observe records a payload's steps, with what the payload itself does not tell.
func (h hookRun) observe(ctx context.Context, c *call, p hook.Payload) error {
	o := p.Observation(h.agent.Hook)
	hook.NoteVersion(o, os.Getenv)
	tellCallsApart(o)
	scanner := c.scanner()
	scanner.IsOff = h.scan == scanOff
	transcript := p.FinishedTranscript()
	if client, _ := source.ClientOf(o.Source); client.LacksCallIDs && transcript != "" {
		c.recordTurn(ctx, o, transcript, p.SentAt())
	}
	write := c.observer(ctx)
	// A server learns of decisions from the client's log events.
	if transcript != "" && o.Source == source.ClaudeHook && c.server == "" {
		write = func(o source.Observation) error {
			return c.transcript(transcript).WithDecisions(ctx, o, c.observer(ctx))
		}
	}
	var kept error
	err := scanner.Around(ctx, o, p.Task(), func(o source.Observation) error {
		err := write(o)
		if errors.Is(err, errKept) {
			kept = err
			return nil // so that the next scan does not find its changes again
		}
		return err
	})
	if kept != nil {
		return kept
	}
	// Codex gives the end of a session too little time for an import.
	if err == nil && transcript != "" && o.Source == source.CodexHook && o.End == "" {
		c.importTypedLines(ctx, o, transcript)
	}
	return err
}

type hookRun struct {
	failOpen bool
	scan     string
	timeout  time.Duration
	agent    hookconfig.Agent
}

func checkTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return errors.New("--timeout must be more than 0")
	}
	return nil
}

// run reads the payload and does the work, within the time limit whatever hangs.
func (h hookRun) run(ctx context.Context, work func(context.Context, hook.Payload) error) error {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return command.Exit(command.Failed, hook.ErrEmpty)
	}
	if err := checkTimeout(h.timeout); err != nil {
		h.timeout = hookPatience
		work = func(context.Context, hook.Payload) error { return err }
	}
	signal.Ignore(syscall.SIGPIPE) // a client that does not read the reason still gets the code
	// The work is told to stop a little earlier, so that it can still say why.
	hurried, cancel := context.WithTimeout(ctx, h.timeout*9/10)
	defer cancel()
	var gates atomic.Bool
	var read atomic.Pointer[hook.Payload]
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("deedlog has a bug: %v\n%s", cause, debug.Stack())
			}
		}()
		stack.Grow()
		p := hook.Read(os.Stdin, func(gating bool) {
			gates.Store(gating && !h.failOpen)
			if !gates.Load() {
				// The runtime's own failures then end in a signal, and not in exit code 2.
				debug.SetTraceback("crash")
			}
		})
		read.Store(&p)
		done <- work(hurried, p)
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = errors.New("the hook was interrupted")
	case <-time.After(h.timeout):
		err = context.DeadlineExceeded
	}
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, client.ErrUnavailable) {
		err = fmt.Errorf("it took more than %v; %s", h.timeout, whySlow(read.Load()))
	}
	switch {
	case err == nil:
		_, err := os.Stdout.WriteString(read.Load().LeaveToGoOn(h.agent.Hook))
		return err
	case gates.Load():
		return h.block(err)
	}
	reason := fmt.Errorf("the hook failed, and blocks nothing: %s\nRun `deedlog doctor` to see what is wrong", hint.Text(err))
	if h.failOpen && h.agent.FailsClosed {
		return command.Exit(0, reason)
	}
	return command.Exit(command.Failed, reason)
}

// block ends the hook in the way that blocks the tool call.
func (h hookRun) block(cause error) error {
	// The cause is not wrapped, so that it is not reworded on the way out.
	reason := fmt.Errorf("this tool call is blocked, because it could not be recorded: %s\n"+
		"The user can run `deedlog doctor` to see what is wrong, or `deedlog hook uninstall` to stop recording", hint.Text(cause))
	if blocking := h.agent.Blocking(); blocking != hookconfig.ByExitCode {
		_, err := fmt.Printf("%s\n", h.agent.Denial("deedlog: "+reason.Error()))
		if err == nil && blocking == hookconfig.ByDenial {
			return command.Exit(0, nil)
		}
	}
	return command.Exit(blockingCode, reason)
}

// whySlow guesses why a hook ran out of time. p is nil if it is still being read.
func whySlow(p *hook.Payload) string {
	const lock = "another process may hold the ledger's lock, as a rewrite does"
	switch {
	case p == nil:
		return "its stdin has not ended, and a payload has the limit of 256 MiB"
	case p.Size() >= 8<<20:
		return fmt.Sprintf("a payload of %d MiB may need a longer --timeout, or %s", p.Size()>>20, lock)
	}
	return lock
}

// meantAsHook reports whether a command line that was refused may be a hook's.
func meantAsHook(root *cobra.Command, args []string) bool {
	cmd, _, _ := root.Find(args) // the nearest command is returned all the same
	namesNoOtherCommand := cmd == root || cmd.Name() == "hook" || cmd.Flags().Lookup("timeout") != nil
	return slices.Contains(args, "hook") && namesNoOtherCommand && !term.IsTerminal(int(os.Stdin.Fd()))
}

// lostItsArguments reports whether a client has run a hook's program without the "args" that
// its settings give, as Claude Code 2.1.100 and Copilot CLI do. They set this variable for hooks.
func lostItsArguments(args []string) bool {
	return len(args) == 0 && os.Getenv("CLAUDE_PROJECT_DIR") != "" && !term.IsTerminal(int(os.Stdin.Fd()))
}

// failAsHook reads a payload, and fails as a hook must for that event.
func failAsHook(root *cobra.Command, args []string, cause error) int {
	h := hookRun{
		failOpen: slices.Contains(args, "--fail-open") || slices.Contains(args, "--fail-open=true"),
		timeout:  hookPatience,
	}
	agents := hookconfig.Agents()
	named := slices.IndexFunc(agents, func(a hookconfig.Agent) bool { return slices.Contains(args, a.Name) })
	h.agent = agents[max(named, 0)]
	err := h.run(context.Background(), func(context.Context, hook.Payload) error { return cause })
	return command.Report(root, err)
}

// Main runs the program, and returns its exit code.
func Main() int {
	g := new(globals)
	args := os.Args[1:]
	root := g.rootFor(args)
	if lostItsArguments(args) {
		cause := errors.New("this client runs hooks without their \"args\"; `deedlog hook install` writes hooks that need none")
		return failAsHook(root, args, cause)
	}
	code := command.Main(root)
	if code == command.Usage && !g.hookRan && meantAsHook(root, args) {
		return failAsHook(root, args, errors.New("the hook's command line is wrong"))
	}
	return code
}
