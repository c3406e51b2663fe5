package hookconfig

// Settings are a file that has a client's hooks, or is to get them: a [File] or a [Plugin].
type Settings interface {
	// Installed lists deedlog's hooks.
	Installed(Agent) []Installed
	// HasOurs reports whether there is anything for Uninstall to remove.
	HasOurs(Agent) bool
	// Flaw says why the client would skip the file, or "".
	Flaw(Agent) string
	Install(a Agent, argv []string) error
	Uninstall(Agent)
	Edit() Edit
}

// Load reads a file as the client would. One that is missing has no hooks.
func (a Agent) Load(path string) (Settings, error) {
	switch {
	case a.commands == nil:
		return loadPlugin(path)
	case a.commands.takesComments(path):
		return load(path, withComments)
	}
	return Load(path)
}
