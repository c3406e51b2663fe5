package worktree

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/ingest/worktree/snapshot"
	"github.com/deedlog/deedlog/internal/source"
)

// list returns a scan with as many of the changes as it has room for. now is the tree after them.
//
// If they do not all fit, each folder with a change gets a place before any gets a second, and deletions
// go first. A folder that was deleted or created whole takes its place as "reports/", which is no file.
func list(changes pending, now *snapshot.Folder) (s source.Scan) {
	kinds := []snapshot.Change{snapshot.Deleted, snapshot.Modified, snapshot.Created}
	lists := map[snapshot.Change]*[]string{snapshot.Deleted: &s.Deleted, snapshot.Modified: &s.Modified, snapshot.Created: &s.Created}
	files := map[snapshot.Change][]string{}
	needed := 0
	for file, change := range changes {
		files[change] = append(files[change], string(file))
		if needed <= source.ScanRoom {
			needed += source.RoomInScan(string(file))
		}
	}
	if needed <= source.ScanRoom {
		for _, kind := range kinds {
			*lists[kind] = files[kind]
		}
		return s
	}

	s.More = len(changes)
	room := source.ScanRoom
	take := func(kind snapshot.Change, paths []string) {
		for _, p := range takingTurns(paths, 0) {
			size := source.RoomInScan(p)
			if size > room {
				return
			}
			room -= size
			*lists[kind] = append(*lists[kind], p)
			if !strings.HasSuffix(p, "/") {
				s.More--
			}
		}
	}
	others := map[snapshot.Change][]string{}
	for _, kind := range kinds {
		slices.Sort(files[kind])
		var places []string
		places, others[kind] = placesOf(files[kind], wholeFolders(kind, files[kind], now))
		take(kind, places)
	}
	for _, kind := range kinds {
		take(kind, others[kind])
	}
	return s
}

// wholeFolders returns the folders, each with a slash at its end, that the change has happened to as a whole.
func wholeFolders(change snapshot.Change, files []string, now *snapshot.Folder) map[string]bool {
	if change == snapshot.Modified {
		return nil
	}
	changed := map[string]int{}
	for _, file := range files {
		for _, folder := range foldersOf(file) {
			changed[folder]++
		}
	}
	whole := map[string]bool{}
	for folder, n := range changed {
		has, exists := now.Files(strings.TrimSuffix(folder, "/"))
		if change == snapshot.Deleted {
			whole[folder] = !exists
		} else {
			whole[folder] = has == n
		}
	}
	return whole
}

// foldersOf returns "a/" and "a/b/" for "a/b/c".
func foldersOf(file string) (folders []string) {
	for i := range len(file) {
		if file[i] == '/' {
			folders = append(folders, file[:i+1])
		}
	}
	return folders
}

// placesOf returns a path for each folder that has some of the sorted files, and the files that are not among those paths.
func placesOf(files []string, isWhole map[string]bool) (places, others []string) {
	hasPlace := map[string]bool{}
	for _, file := range files {
		folder, place := file[:strings.LastIndexByte(file, '/')+1], file
		above := foldersOf(file)
		if top := slices.IndexFunc(above, func(f string) bool { return isWhole[f] }); top >= 0 {
			folder, place = above[top], above[top]
		}
		if hasPlace[folder] || place != file {
			others = append(others, file)
		}
		if !hasPlace[folder] {
			hasPlace[folder] = true
			places = append(places, place)
		}
	}
	return places, others
}

// takingTurns reorders sorted paths so that the folders at each level take turns. The paths are alike up to the offset.
func takingTurns(paths []string, offset int) []string {
	var own []string
	var queues [][]string
	for rest := paths; len(rest) > 0; {
		slash := strings.IndexByte(rest[0][offset:], '/')
		if slash < 0 {
			own = append(own, rest[0])
			rest = rest[1:]
			continue
		}
		folder := rest[0][:offset+slash+1]
		n := 1
		for n < len(rest) && strings.HasPrefix(rest[n], folder) {
			n++
		}
		queues = append(queues, takingTurns(rest[:n], len(folder)))
		rest = rest[n:]
	}
	if own != nil {
		queues = slices.Insert(queues, 0, own)
	}
	ordered := make([]string, 0, len(paths))
	for len(queues) > 0 {
		for i, queue := range queues {
			ordered = append(ordered, queue[0])
			queues[i] = queue[1:]
		}
		queues = slices.DeleteFunc(queues, func(queue []string) bool { return len(queue) == 0 })
	}
	return ordered
}
