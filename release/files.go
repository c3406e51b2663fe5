package main

import (
	"archive/tar"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// A file is a file or a folder of an artifact. Nothing about it comes from the host's file system but its content.
type file struct {
	name    string // with slashes, and none at either end
	mode    fs.FileMode
	owner   int // of both the user and the group
	content []byte
}

// read returns a file of the checkout under another name.
func (r release) read(source, name string) (file, error) {
	content, err := os.ReadFile(filepath.Join(r.checkout, source))
	return file{name: name, mode: 0o644, content: content}, err
}

// within returns the files as they are named in a folder.
func within(folder string, files []file) []file {
	moved := slices.Clone(files)
	for i := range moved {
		moved[i].name = path.Join(folder, moved[i].name)
	}
	return moved
}

// withFolders adds the folders that the files imply, and sorts all by name.
func withFolders(files []file) (sorted []file) {
	byName := map[string]file{}
	for _, f := range files {
		for folder := path.Dir(f.name); folder != "."; folder = path.Dir(folder) {
			byName[folder] = file{name: folder, mode: fs.ModeDir | 0o755}
		}
	}
	for _, f := range files {
		byName[f.name] = f
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sorted = append(sorted, byName[name])
	}
	return sorted
}

func (r release) writeTar(w io.Writer, files []file) error {
	archive := tar.NewWriter(w)
	for _, f := range withFolders(files) {
		header := &tar.Header{
			Typeflag: tar.TypeReg, Name: f.name, Size: int64(len(f.content)),
			Mode: int64(f.mode.Perm()), Uid: f.owner, Gid: f.owner, ModTime: r.time,
		}
		if f.mode.IsDir() {
			header.Typeflag = tar.TypeDir
			header.Name += "/"
		}
		if f.mode&fs.ModeSticky != 0 {
			header.Mode |= 0o1000
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (r release) writeTarGz(w io.Writer, files []file) error {
	compressed, err := gzip.NewWriterLevel(w, r.level)
	if err != nil {
		return err
	}
	compressed.ModTime = r.time
	if err := r.writeTar(compressed, files); err != nil {
		return err
	}
	return compressed.Close()
}
