package shape

import (
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/lists"
)

// unknown stands for a folder that is not known.
const unknown = "…"

// A pushedDir is an entry of the stack that pushd keeps.
type pushedDir struct {
	dir   string
	below *pushedDir
}

// resolve returns what may be stored of a file that is named in a folder, or "" if nothing may be.
func (w *walker) resolve(dir string, file word) string {
	const maxLength = 1024
	text := file.text
	if w.language != POSIX {
		text = strings.ReplaceAll(text, `\`, "/")
	}
	text, isInHome := strings.CutPrefix(text, home)
	hasMarks := strings.ContainsAny(text, computed+home)
	// Awk takes name=value among its files, and editors take +command.
	isOther := isAssignment(text) || strings.HasPrefix(text, "+") || strings.Contains(text, "://")
	if hasMarks || isOther || len(text) > maxLength {
		return ""
	}
	// The rule must see the word as it is, since ".." could remove the part that gives it away.
	text = w.ClearPath(text)
	switch {
	case isInHome:
		text = cleaned("~" + text)
	case text == "", text == unknown:
		return ""
	case strings.HasPrefix(text, "/"), hasDrive(text):
		text = cleaned(text)
	case dir == "":
		text = cleaned("./" + text)
	default:
		text = cleaned(dir + "/" + text)
	}
	if len(text) > maxLength {
		return ""
	}
	return w.ClearPath(text)
}

func hasDrive(text string) bool {
	return len(text) >= 2 && text[1] == ':' && (len(text) == 2 || text[2] == '/' || text[2] == '\\')
}

func startsAtRoot(text string) bool {
	return strings.HasPrefix(text, "~") || strings.HasPrefix(text, unknown) || hasDrive(text)
}

// cleaned is [path.Clean] for paths that may start with "~", "…" or a drive, which ".." must not remove.
func cleaned(text string) string {
	if strings.HasPrefix(text, "//") && len(path.Clean(text)) > 1 {
		return "/" + path.Clean(text) // on Windows, a host's name follows
	}
	if !startsAtRoot(text) {
		text = path.Clean(text)
		if startsAtRoot(text) {
			return "./" + text // a file that is only named like one of those
		}
		return text
	}
	root, rest, _ := strings.Cut(text, "/")
	if hasDrive(root) {
		return root + path.Clean("/"+rest)
	}
	if rest = path.Clean("./" + rest); rest == "." {
		return root
	}
	return root + "/" + rest
}

// folder returns where a change from one folder to another leads.
func (w *walker) folder(from string, to word) string {
	switch dir := w.resolve(from, to); {
	case dir == "", strings.HasSuffix(dir, unknown):
		return unknown
	case dir == ".":
		return ""
	default:
		return dir
	}
}

// changeFolder follows cd, pushd and popd. Without a target, cd leads home, and pushd swaps two folders.
func (w *walker) changeFolder(p *program, target *word) {
	from := w.dir
	switch {
	case p.has(pops) && w.pushed != nil && target == nil:
		w.dir, w.pushed = w.pushed.dir, w.pushed.below
	case p.has(pops), p.has(pushes) && (target == nil || strings.HasPrefix(target.text, "+")):
		w.dir, w.pushed = unknown, nil
	case target == nil:
		w.dir = "~"
	case target.text == "-" && w.previous == "":
		w.dir = unknown
	case target.text == "-":
		w.dir = strings.TrimPrefix(w.previous, "./")
	default:
		w.dir = w.folder(from, *target)
	}
	if p.has(pushes) {
		w.pushed = &pushedDir{from, w.pushed}
	}
	w.previous = "./" + from
}

// addPath notes a file that a command is given.
func (w *walker) addPath(c *command, dir string, file word, writes bool) {
	if w.isRemote || file.isPipe || file.text == "" || file.text == "-" || w.addHost(c, file) {
		return
	}
	if w.pathText > maxPathText {
		c.MorePaths, w.cut = true, true
		return
	}
	resolved := w.resolve(dir, file)
	w.pathText += len(dir) + len(resolved)
	switch {
	case resolved == "":
		c.MorePaths = true
	case isDevice(resolved), w.language != POSIX && strings.EqualFold(file.text, "nul"):
	case writes:
		c.Paths, c.Writes = append(c.Paths, resolved), append(c.Writes, resolved)
	default:
		c.Paths = append(c.Paths, resolved)
	}
}

// isDevice leaves out /dev/shm, which is a folder of plain files.
func isDevice(file string) bool {
	return strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm")
}

// isScript reports whether a file's name shows that it is no pasted secret.
func isScript(file string) bool {
	return slices.Contains([]string{
		".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1", ".bat", ".cmd",
	}, path.Ext(file))
}

// addHost notes the host of a word that is a URL, and reports whether it is one.
func (w *walker) addHost(c *command, url word) bool {
	scheme, _, isURL := strings.Cut(url.text, "://")
	if !isURL {
		return false
	}
	switch strings.TrimPrefix(strings.ToLower(scheme), "git+") {
	case "http", "https", "ws", "wss", "ftp", "ftps", "sftp", "ssh", "scp", "rsync", "git", "s3", "gs",
		"postgres", "postgresql", "mysql", "redis", "rediss", "mongodb", "mongodb+srv":
		w.addHostOf(c, url.text)
		return true
	}
	return false
}

func (w *walker) addHostOf(c *command, url string) {
	const maxHosts = 256
	// A dollar sign may stand in a URL's login, path and query, but makes its host invalid.
	host := w.HostOf(strings.ReplaceAll(strings.ReplaceAll(url, computed, "$"), home, "$"))
	if len(c.Hosts) < maxHosts {
		c.Hosts = lists.Union(c.Hosts, host)
	} else {
		w.cut = true
	}
}

// addRemote notes the host of [user@]host:path, and reports whether the word has that form.
func (w *walker) addRemote(c *command, place word) bool {
	login, file, found := strings.Cut(place.text, ":")
	if !found || strings.Contains(login, "/") || hasDrive(place.text) {
		return false
	}
	// Before an @, the colon may be that of user:password.
	if !strings.Contains(file, "@") && !strings.HasPrefix(file, "//") {
		w.addHostOf(c, "ssh://"+login)
	}
	return true
}
