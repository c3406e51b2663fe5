package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// A Disk is a folder, and what would be left of it after a power cut. That carries over
// from one traced process to the next, as the page cache does.
type Disk struct {
	root  string
	mu    sync.Mutex
	top   *node
	nodes []*node
}

// A node is a file or a folder, under whatever name, as it was last synced.
type node struct {
	file    *os.File // held open, so that no later file gets its inode
	info    fs.FileInfo
	content []byte
	entries map[string]*node
}

// Watch starts with all that is in the folder as durable. It does not see the syncs of
// processes that it has not started.
func Watch(folder string) (d *Disk, err error) {
	if !Supported {
		return nil, ErrUnsupported
	}
	d = &Disk{}
	if d.root, err = filepath.EvalSymlinks(folder); err != nil {
		return nil, err
	}
	if d.top, err = d.find(d.root); err != nil {
		return nil, err
	}
	return d, filepath.WalkDir(d.root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		synced, err := d.syncing(path)
		if err == nil {
			synced()
		}
		return err
	})
}

// Close frees the files that the disk holds open.
func (d *Disk) Close() {
	for _, n := range d.nodes {
		n.file.Close()
	}
}

func (d *Disk) find(path string) (*node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if i := slices.IndexFunc(d.nodes, func(n *node) bool { return os.SameFile(n.info, info) }); i >= 0 {
		return d.nodes[i], file.Close()
	}
	d.nodes = append(d.nodes, &node{file: file, info: info})
	return d.nodes[len(d.nodes)-1], nil
}

func descriptor(tid int, fd uint64) string { return fmt.Sprintf("/proc/%d/fd/%d", tid, int32(fd)) }

// cached returns what a node holds now, synced or not.
func (d *Disk) cached(n *node) (content []byte, entries map[string]*node, err error) {
	if _, err := n.file.Seek(0, io.SeekStart); err != nil {
		return nil, nil, err
	}
	if !n.info.IsDir() {
		content, err = io.ReadAll(n.file)
		return content, nil, err
	}
	names, err := n.file.Readdirnames(0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	entries = map[string]*node{}
	for _, name := range names {
		// The folder may have been renamed since it was opened.
		child, err := d.find(descriptor(os.Getpid(), uint64(n.file.Fd())) + "/" + name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		entries[name] = child
	}
	return nil, entries, nil
}

// syncing returns the function that makes a file or folder durable as it is now.
func (d *Disk) syncing(path string) (synced func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := d.find(path)
	if err != nil {
		return nil, err
	}
	content, entries, err := d.cached(n)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		n.content, n.entries = content, entries
	}, err
}

// Luck is the chance that something which was not synced has reached the disk anyway.
// The zero value loses all of it.
type Luck struct {
	// Names is drawn for each entry of a folder, and Data for each file's size and sector.
	Names, Data float64
	Seed        uint64
}

// PowerCut writes into an empty folder what a power cut now would leave.
func (d *Disk) PowerCut(to string, luck Luck) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.leave(d.top, to, luck, rand.New(rand.NewPCG(luck.Seed, 0)))
}

func (d *Disk) leave(n *node, path string, luck Luck, random *rand.Rand) error {
	content, entries, err := d.cached(n)
	if err != nil {
		return err
	}
	if !n.info.IsDir() {
		lucky := func() bool { return random.Float64() < luck.Data }
		return os.WriteFile(path, mix(n.content, content, lucky), n.info.Mode())
	}
	if err := os.MkdirAll(path, n.info.Mode()); err != nil {
		return err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(entries)), maps.Keys(n.entries))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := n.entries[name]
		if random.Float64() < luck.Names {
			child = entries[name]
		}
		if child != nil {
			err = errors.Join(err, d.leave(child, filepath.Join(path, name), luck, random))
		}
	}
	return err
}

func mix(synced, cached []byte, lucky func() bool) []byte {
	const sector = 512
	size := len(synced)
	if lucky() {
		size = len(cached)
	}
	left := make([]byte, size)
	copy(left, synced)
	for at := 0; at < min(size, len(cached)); at += sector {
		if lucky() {
			copy(left[at:min(at+sector, size)], cached[at:])
		}
	}
	return left
}
