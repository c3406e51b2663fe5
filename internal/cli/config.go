package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/configfile"
)

// configFlag is --config, and what has been read from its file.
type configFlag struct {
	path string
	file *configfile.File // nil without the flag
	// signInTable is the key of the file's table of sign-in settings, or "".
	signInTable string
	// ledgerFlags are those of --dir and --db that the command line has left to the file.
	ledgerFlags []string
}

// applyConfig runs before each command. serve takes all of the file's settings, and any other command those
// that name the ledger. Each checks all keys, so that a misspelt one cannot lead it to another ledger.
func (g *globals) applyConfig(cmd *cobra.Command, _ []string) error {
	if g.config.path == "" {
		return nil
	}
	g.config.ledgerFlags = slices.DeleteFunc([]string{"dir", "db"}, cmd.Flags().Changed)
	if cmd.CommandPath() == "deedlog serve" {
		return g.config.apply(settingsOf(cmd))
	}
	unused := new(globals)
	serve := unused.serveCommand()
	unused.bareRoot().AddCommand(serve)
	settings := settingsOf(serve)
	if err := g.config.apply(settings); err != nil {
		return err
	}
	for _, name := range g.config.ledgerFlags {
		if setting := settings.Lookup(name); setting.Changed {
			if err := cmd.Flags().Set(name, setting.Value.String()); err != nil {
				return err
			}
		}
	}
	return nil
}

// settingsOf returns the flags of serve that a file may set.
func settingsOf(serve *cobra.Command) *pflag.FlagSet {
	settings := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	add := func(flag *pflag.Flag) {
		if !slices.Contains([]string{"config", "check", "help", "json", "tenant"}, flag.Name) {
			settings.AddFlag(flag)
		}
	}
	serve.LocalFlags().VisitAll(add)
	serve.InheritedFlags().VisitAll(add)
	return settings
}

func (f *configFlag) apply(settings *pflag.FlagSet) error {
	content, err := command.ReadFile("settings file", f.path, 1<<20)
	if err != nil {
		return err
	}
	f.file, err = configfile.Parse(f.path, content)
	if err != nil {
		return usage(err)
	}
	f.signInTable = f.file.TakeTable("sign-in")
	if err := f.file.Apply(settings); err != nil {
		return usage(err)
	}
	return nil
}

// locate says where the file has set the flags that an error names.
func (f *configFlag) locate(err error) error {
	if f.file == nil {
		return err
	}
	return f.file.Locate(err)
}

func (c *call) isOnCommandLine(flag string) bool {
	return c.cmd.Flags().Changed(flag) && !slices.Contains(c.config.ledgerFlags, flag)
}
