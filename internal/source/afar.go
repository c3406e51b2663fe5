package source

import (
	"path"
	"strings"
)

// UsesFromAfar is [Step.UsesAs] for a source that does not know the client's folder, as telemetry and the gateway do not.
// The step gets the attr "cwd" only if the call names an absolute folder. A relative one would pass for the session's
// project, and would keep the call's paths from being resolved with another source's folder.
func (s *Step) UsesFromAfar(clientName string, input []byte, onWindows bool) {
	const windows = `C:\` // a folder from which only the system, and so the shell, is learned
	if onWindows {
		s.Attrs["cwd"] = windows
	}
	s.UsesAs(clientName, input)
	cwd := s.cwd()
	isMadeUp := cwd == windows || strings.HasPrefix(cwd, windows+"/")
	isAbsolute := path.IsAbs(cwd) || IsOnWindows(cwd)
	if isMadeUp || !isAbsolute {
		delete(s.Attrs, "cwd")
	}
}
