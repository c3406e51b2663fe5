package source

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/format"
)

// IsInnerID reports whether Codex has made a call's id up, as it does for a call inside a script.
func IsInnerID(callID string) bool { return strings.HasPrefix(callID, "exec-") }

// IsUniqueID reports whether the id of a call or a reply looks random. Some providers number their calls, or give them none.
func IsUniqueID(id string) bool {
	const shortest = 12
	return len(id) >= shortest && !strings.ContainsAny(id, "#:")
}

// DigestCommand gives a step that has a command the digests by which a hook and the gateway are compared. Those are
// bound to the call's id, so equal commands do not show as such. A script's commands share no id, and go by the session.
//
// Claude Code drops a cd into its current folder before its hooks see a command. So a hook also has a digest for that folder, and
// the gateway, which does not know it, has one for each folder that the command moves to.
func (s *Step) DigestCommand(session string, folders []string) {
	command, hasCommand := s.Content["command"]
	if !hasCommand {
		return
	}
	if s.CallID == "" || IsInnerID(s.CallID) {
		s.CommandDigest = format.CommandDigest("session "+session, comparedForm(string(command)))
		return
	}
	s.CommandDigest = format.CommandDigest("call "+s.CallID, comparedForm(string(command)))
	for _, folder := range folders {
		scope := "cd " + folder + "\x00" + s.CallID
		s.CdDigests = append(s.CdDigests, format.CommandDigest(scope, comparedForm(withoutCd(string(command), folder))))
	}
}

// MaxCdDigests bounds the folders for which a step has a digest.
const MaxCdDigests = 16

// CdFolders returns the first folders to which a step's command has a plain cd.
func (s *Step) CdFolders() (folders []string) {
	for _, match := range plainCd().FindAllString(string(s.Content["command"]), -1) {
		_, own := splitCds(match)
		for _, folder := range own {
			if len(folders) < MaxCdDigests && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// Spellings returns the names that a command may have for a folder. Git Bash writes C:\app as /c/app.
func Spellings(folder string) []string {
	if folder == "" {
		return nil
	}
	if drive, rest, _ := strings.Cut(folder, ":"); len(drive) == 1 && IsOnWindows(folder) {
		return []string{folder, "/" + strings.ToLower(drive) + strings.ReplaceAll(rest, `\`, "/")}
	}
	return []string{folder}
}

func withoutCd(command, folder string) string {
	if !strings.Contains(command, "cd "+folder+" && ") {
		return command // so most hooks never compile the pattern
	}
	return plainCd().ReplaceAllStringFunc(command, func(match string) string {
		start, folders := splitCds(match)
		kept := []string{start}
		for _, other := range folders {
			if other != folder {
				kept = append(kept, "cd "+other+" && ")
			}
		}
		return strings.Join(kept, "")
	})
}

// splitCds takes a match of plainCd apart.
func splitCds(match string) (start string, folders []string) {
	start, cds, _ := strings.Cut(match, "cd ")
	return start, strings.Split(strings.TrimSuffix(cds, " && "), " && cd ")
}

// comparedForm leaves out what else Claude Code changes: white space at the ends, and a backslash of two before a semicolon.
func comparedForm(command string) string {
	// However many there are, both forms of a command must come to the same.
	return strings.TrimSpace(escapedSemicolon().ReplaceAllString(command, `\;`))
}

var escapedSemicolon = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\{2,};`) })

// plainCd matches, where a command can start, each cd to an absolute path in which nothing can run.
var plainCd = sync.OnceValue(func() *regexp.Regexp {
	const mark = "^\\s*|[&|;(){\n`][ \t]*"
	const keyword = `(?:if|then|elif|else|while|until|do|time|!)[ \t]+`
	const start = `(?:` + mark + `)(?:` + keyword + `)*`
	const folder = "(?:/|[A-Za-z]:)[^&;|<>$`#'\"\r\n]*"
	return regexp.MustCompile(start + `(?:cd ` + folder + ` && )+`)
})
