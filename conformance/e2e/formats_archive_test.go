//go:build linux

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
)

// An archive keeps what Git would lose: times, modes and empty folders. A Postgres
// database is in it as a dump, and all else as the programs left it, but for the
// values of these variables, which are in its JSON and TOML files by name.
var localVariables = []string{"DATABASE", "WORK", "ADDRESS"}

const postgresDump = "server/postgres.sql"

func hasVariables(path string) bool {
	return filepath.Ext(path) == ".json" || filepath.Ext(path) == ".toml"
}

// newDatabase has the config name an empty database. $DATABASE is its URL, if it has one.
func (r *rig) newDatabase(kind string) {
	if kind == "postgres" {
		r.Setenv("DATABASE", pgtest.URL(r.test))
		r.editConfig("server.toml", func(config table) { config["meta"] = table{"backend": kind, "url": r.Getenv("DATABASE")} })
	}
}

// notPortable matches the lines of a dump that depend on the version of Postgres.
var notPortable = regexp.MustCompile(`(?m)^(--|\\|SET ).*\n`)

// pack returns an archive of the named files and folders.
func (r *rig) pack(names []string) []byte {
	if url := r.Getenv("DATABASE"); url != "" {
		pgDump := filepath.Join(pgtest.Getenv(r.test, "CRAFT_CLOUD_TEST_PG_BIN"), "pg_dump")
		dump, err := r.program(pgDump, "--inserts", "--no-owner", "--no-privileges", url).Output()
		r.Check(err)
		r.Check(os.WriteFile(r.MkAbs(postgresDump), notPortable.ReplaceAll(dump, nil), 0o600))
	}
	_, address, _ := strings.Cut(r.Getenv("URL"), "://")
	r.Setenv("ADDRESS", address)

	var archive bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&archive, gzip.BestCompression)
	r.Check(err)
	out, work := tar.NewWriter(zipped), os.DirFS(r.MkAbs("."))
	for _, name := range names {
		r.Check(fs.WalkDir(work, name, func(path string, entry fs.DirEntry, err error) error {
			r.Check(err)
			info, err := entry.Info()
			r.Check(err)
			header := tar.Header{Name: path, Typeflag: tar.TypeDir, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
			var data string
			if !info.IsDir() {
				data = r.portable(path)
				header.Typeflag, header.Size = tar.TypeReg, int64(len(data))
			}
			r.Check(out.WriteHeader(&header))
			_, err = io.WriteString(out, data)
			return err
		}))
	}
	r.Check(errors.Join(out.Close(), zipped.Close()))
	return archive.Bytes()
}

// portable returns a file's content without anything of this machine's.
func (r *rig) portable(path string) string {
	data := r.ReadFile(path)
	for _, name := range localVariables {
		if value := r.Getenv(name); value != "" && strings.Contains(data, value) {
			if !hasVariables(path) {
				r.Fatalf("%s holds %s, which is of this machine only", path, value)
			}
			data = strings.ReplaceAll(data, value, "$"+name)
		}
	}
	return data
}

func readArchive(t *testing.T, path string) fstest.MapFS {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	stored, in := fstest.MapFS{}, tar.NewReader(unzipped)
	for header, err := in.Next(); !errors.Is(err, io.EOF); header, err = in.Next() {
		must(t, err)
		data, err := io.ReadAll(in)
		must(t, err)
		stored[header.Name] = &fstest.MapFile{Data: data, Mode: header.FileInfo().Mode(), ModTime: header.ModTime}
	}
	return stored
}

// unpack puts an archive's files and its database in place, for a server at a free address.
func (r *rig) unpack(stored fstest.MapFS, database string) {
	free, err := net.Listen("tcp", r.Getenv("HOST")+":0")
	r.Check(err)
	r.Setenv("ADDRESS", free.Addr().String())
	r.Check(free.Close())
	if database == "postgres" {
		r.Setenv("DATABASE", pgtest.URL(r.test))
		pgtest.Exec(r.test, r.Getenv("DATABASE"), string(stored[postgresDump].Data))
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		file, path := stored[name], r.MkAbs(name)
		if file.Mode.IsDir() {
			r.Check(os.Mkdir(path, file.Mode.Perm()))
			continue
		}
		data := file.Data
		if hasVariables(name) {
			for _, variable := range localVariables {
				data = bytes.ReplaceAll(data, []byte("$"+variable), []byte(r.Getenv(variable)))
			}
		}
		r.Check(os.WriteFile(path, data, file.Mode))
		r.Check(os.Chtimes(path, time.Time{}, file.ModTime))
	}
}
