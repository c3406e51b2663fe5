package main

import (
	"archive/zip"
	"io"
	"slices"
)

// archived returns the files of a target's archive, which are all in one folder.
func (r release) archived(b built) ([]file, error) {
	readme, err := r.read("release/README.txt", "README.txt")
	return within(r.name(b.target), slices.Concat(b.programs, b.licences, []file{readme})), err
}

func (r release) writeTarArchive(w io.Writer, b built) error {
	files, err := r.archived(b)
	if err != nil {
		return err
	}
	return r.writeTarGz(w, files)
}

func (r release) writeZipArchive(w io.Writer, b built) error {
	files, err := r.archived(b)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: r.time}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
