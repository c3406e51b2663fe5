package worktree

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A file tool's hook does not scan. It appends a line `SESSION "path"` for each file that it names, so that
// the next scan by another session knows whose change that is.

// noteNamed writes to each tree that has one of the files, if any session has scanned that tree.
func (st store) noteNamed(session, cwd string, files []string) {
	lines := map[string][]byte{}
	for _, file := range files {
		if !filepath.IsAbs(file) {
			file = filepath.Join(cwd, file)
		}
		file = withoutLinks(filepath.Clean(file))
		for _, root := range upwards(file)[1:] {
			lines[root] = appendLine(lines[root], session, root, file)
		}
	}
	for root, text := range lines {
		st.appendNamed(root, text)
	}
}

// noteListed tells the trees around a nested one which changes a scan of that one has recorded.
func (st store) noteListed(t tree, listed pending) {
	for _, root := range upwards(string(t.Real))[1:] {
		if _, err := os.Lstat(st.path(treesFolder, st.key(root))); err != nil {
			continue
		}
		var text []byte
		for file := range listed {
			text = appendLine(text, "nested", root, filepath.Join(string(t.Real), string(file)))
		}
		st.appendNamed(root, text)
	}
}

func appendLine(text []byte, session, root, file string) []byte {
	inTree := strings.TrimPrefix(filepath.ToSlash(file[len(root):]), "/")
	return fmt.Appendf(text, "%s %q\n", session, inTree)
}

func (st store) appendNamed(root string, text []byte) {
	f, err := os.OpenFile(st.path(treesFolder, st.key(root), namedFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, _ = f.Write(text) // without it, another session finds a change that it cannot explain
		f.Close()
	}
}

// readNamed returns the sessions that have named each path from an offset on, and the offset to go on from.
func (st store) readNamed(treeKey string, offset int64) (sessions map[string][]string, next int64) {
	f, err := os.Open(st.path(treesFolder, treeKey, namedFile))
	if err != nil {
		return nil, 0
	}
	defer f.Close()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return nil, 0
	}
	text, _ := io.ReadAll(f) // the next scan reads the rest
	sessions = map[string][]string{}
	for line := range strings.Lines(string(text)) {
		entry, isWhole := strings.CutSuffix(line, "\n")
		if !isWhole {
			break
		}
		offset += int64(len(line))
		session, quoted, _ := strings.Cut(entry, " ")
		if file, err := strconv.Unquote(quoted); err == nil {
			sessions[file] = append(sessions[file], session)
		}
	}
	return sessions, offset
}
