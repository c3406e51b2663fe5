//go:build js

package main

import (
	"io"
	"io/fs"
	"syscall/js"
	"testing/fstest"
)

// A folder is the files that the browser has listed. The standard library's map has their names, and
// makes up the folders between them. Their sizes and bytes come from the browser.
type folder struct{ names fstest.MapFS }

// newFolder takes an array of objects with the members "path" and "bytes".
func newFolder(files js.Value) folder {
	names := fstest.MapFS{}
	for i := range files.Length() {
		file := files.Index(i)
		names[file.Get("path").String()] = &fstest.MapFile{Sys: file.Get("bytes")}
	}
	return folder{names}
}

func (f folder) Open(name string) (fs.File, error) {
	listed, err := f.names.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := listed.Stat()
	if err != nil || info.IsDir() {
		return listed, err
	}
	content := newBlob(name, info.Sys().(js.Value))
	return openFile{io.NewSectionReader(content, 0, content.size), fileInfo{info}}, nil
}

func (f folder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := f.names.ReadDir(name)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		entries[i] = fs.FileInfoToDirEntry(fileInfo{info})
	}
	return entries, nil
}

type openFile struct {
	io.Reader
	info fileInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }

func (openFile) Close() error { return nil }

type fileInfo struct{ fs.FileInfo }

func (i fileInfo) Size() int64 {
	if i.IsDir() {
		return 0
	}
	return int64(i.Sys().(js.Value).Get("size").Float())
}
