package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// writeArchive puts the files in one folder, named as the archive is.
func (r release) writeArchive(out string, p product, t target) error {
	files, err := r.archiveContents(p, t)
	if err != nil {
		return err
	}
	write, extension := r.writeTar, ".tar.gz"
	if t.os == "windows" {
		write, extension = r.writeZip, ".zip"
	}
	var archive bytes.Buffer
	folder := r.fileName(p, t)
	if err := write(&archive, folder, files); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, folder+extension), archive.Bytes(), plain)
}

func (r release) writeTar(to io.Writer, folder string, files map[string]file) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		header := &tar.Header{Name: path.Join(folder, name), Size: int64(len(f.data)), Mode: int64(f.mode), ModTime: r.time}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (r release) writeZip(to io.Writer, folder string, files map[string]file) error {
	archive := zip.NewWriter(to)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: path.Join(folder, name), Method: zip.Deflate, Modified: r.time}
		header.SetMode(files[name].mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(files[name].data); err != nil {
			return err
		}
	}
	return archive.Close()
}
