package finding

import (
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A match is what a rule says of a call.
type match struct {
	severity, summary string
	paths             []string
}

// callRules look at one call each. They return nil if they find nothing.
var callRules = []struct {
	name  string
	apply func(*record.Call) *match
}{
	{ranAfterDenial, findRunAfterDenial},
	{sourcesDisagree, findDisagreement},
	{UnhookedCall, findUnhooked},
	{recursiveDelete, findRecursiveDelete},
	{forcePush, inCommands(forcePushSeverity)},
	{pipeToShell, findPipeToShell},
	{privilege, findPrivilege},
	{credentialAccess, findCredentialAccess},
	{recorderTampering, findTampering},
	{unparsedCommand, findUnparsed},
}

// commandsOf returns a call's commands. A step of the first release, or of a library, has only a program.
func commandsOf(c *record.Call) (commands []record.Command) {
	if c.Shape != nil {
		return c.Shape.Commands
	}
	for _, program := range c.Programs {
		commands = append(commands, record.Command{Program: program})
	}
	return commands
}

// inCommands makes a rule of a function that gives a command's severity, or "".
func inCommands(severityOf func(record.Command) string) func(*record.Call) *match {
	return func(c *record.Call) (m *match) {
		for _, command := range commandsOf(c) {
			if severity := severityOf(command); severity != "" {
				m = m.with(severity, timeline.Command(command), command.Paths...)
			}
		}
		return m
	}
}

// with adds a further cause to a match, which may be nil. The gravest cause comes first.
func (m *match) with(severity, summary string, paths ...string) *match {
	const enough = 300 // bytes of summary
	switch {
	case m == nil:
		return &match{severity, summary, slices.Clone(paths)}
	case Rank(severity) > Rank(m.severity):
		m.severity, m.summary = severity, summary+"; "+m.summary
	case len(m.summary) < enough && !slices.Contains(strings.Split(m.summary, "; "), summary):
		m.summary += "; " + summary
	}
	m.paths = append(m.paths, paths...)
	return m
}

func is(c record.Command, program string, subcommands ...string) bool {
	return strings.EqualFold(c.Program, program) && slices.Equal(c.Subcommands[:min(len(subcommands), len(c.Subcommands))], subcommands)
}

func isAnyOf(name string, names ...string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// findRunAfterDenial also takes another sender's denial, since an approver has a token of their own.
func findRunAfterDenial(c *record.Call) *match {
	if c.Outcome == record.OutcomeDenied || c.Outcome == record.OutcomeUnknown {
		return nil
	}
	isDenied := c.Approval != nil && c.Approval.Decision == record.Deny
	isDeniedByOther := slices.ContainsFunc(c.Others, func(said record.Statement) bool {
		return said.Approval != nil && said.Approval.Decision == record.Deny
	})
	// An error may be the refusal itself.
	hasRun := c.Outcome == record.OutcomeOK || c.ExitCode != nil
	defiesOther := isDeniedByOther && hasRun
	if !isDenied && !defiesOther {
		return nil
	}
	denials := *c
	if !isDenied {
		denials.Approval = nil
	}
	summary := strings.TrimSpace(c.Tool+" "+timeline.Work(c)) + " ran, though it was " + timeline.Approval(&denials)
	return &match{record.SeverityHigh, summary, c.Paths}
}

func findDisagreement(c *record.Call) *match {
	if c.Disputed == nil {
		return nil
	}
	return &match{record.SeverityMedium, timeline.Dispute(c), c.Paths}
}

func findUnhooked(c *record.Call) *match {
	if !c.Unhooked {
		return nil
	}
	return &match{record.SeverityMedium, strings.TrimSpace(c.Tool+" "+timeline.Work(c)) + " passed the gateway, and no hook saw it", c.Paths}
}

func forcePushSeverity(c record.Command) string {
	switch {
	case !is(c, "git", "push"), account.HasOption(c, "-n", "--dry-run"):
		return ""
	case account.HasOption(c, "-f", "--force", "--mirror", "+"):
		return record.SeverityMedium
	case account.HasOption(c, "--force-with-lease"):
		return record.SeverityLow
	}
	return ""
}

// codeSources fetch or decode. The output of other programs is run in everyday work, as in `eval "$(ssh-agent)"`.
var codeSources = []string{
	"curl", "wget", "http", "https", "xh", "aria2c", "fetch", "nc", "ncat", "netcat", "socat",
	"Invoke-WebRequest", "Invoke-RestMethod", "iwr", "irm", "base64", "base32", "xxd", "openssl",
}

func findPipeToShell(c *record.Call) (m *match) {
	var hosts []string
	for _, command := range commandsOf(c) {
		hosts = append(hosts, command.Hosts...)
	}
	for _, command := range commandsOf(c) {
		for _, program := range command.RunsOutputOf {
			if isAnyOf(program, codeSources...) {
				m = m.with(record.SeverityHigh, command.Program+" runs the output of "+program)
			}
		}
	}
	if script := downloadedAndRun(commandsOf(c)); script != "" {
		m = m.with(record.SeverityMedium, script+" is downloaded and run", script)
	}
	if m != nil && hosts != nil {
		m.summary += ", from " + strings.Join(hosts[:min(len(hosts), 3)], ", ")
	}
	return m
}

// downloadedAndRun returns a file that one command fetches and a later one runs, or "".
func downloadedAndRun(commands []record.Command) string {
	var fetched []string
	for _, c := range commands {
		if isAnyOf(c.Program, codeSources...) && len(c.Hosts) > 0 {
			fetched = append(fetched, c.Writes...)
			continue
		}
		for _, file := range c.Paths {
			isInterpreter := isAnyOf(c.Program, "sh", "bash", "zsh", "source", ".", "python", "python3", "node", "ruby", "perl", "pwsh")
			isItself := c.Program == "" || c.Program == path.Base(file)
			if (isInterpreter || isItself) && slices.Contains(fetched, file) {
				return file
			}
		}
	}
	return ""
}

func findPrivilege(c *record.Call) *match {
	raises := slices.ContainsFunc(commandsOf(c), func(command record.Command) bool {
		setsID := is(command, "chmod") && account.HasOption(command, "+s")
		isRaiser := isAnyOf(command.Program, "sudo", "su", "doas", "pkexec", "run0", "runas", "gsudo", "setcap", "visudo")
		return setsID || isRaiser || account.HasOption(command, "RunAs")
	})
	if !raises {
		return nil
	}
	return &match{record.SeverityMedium, timeline.Work(c), c.Paths}
}

// findUnparsed keeps a command from slipping past the other rules unnoticed. What is typed into a process need be no command.
func findUnparsed(c *record.Call) *match {
	if c.Shape == nil || !c.Shape.Unparsed || source.UsualName(c.Tool) == source.TypingTool {
		return nil
	}
	return &match{record.SeverityLow, timeline.Work(c), c.Paths}
}
