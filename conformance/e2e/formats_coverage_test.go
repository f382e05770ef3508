//go:build linux

package e2e

import (
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"testing/fstest"
)

// finder returns the versions of a format that some files have or name.
type finder func(t *testing.T, files fs.FS) []string

const (
	metaFile    = "server/data/meta.db"
	stateFiles  = "*/data/state.db"
	replicaFile = "*/data/live/*/replica.db"
	packFiles   = "server/data/chunks/packs/*/*"
	gooseMax    = "SELECT max(version_id) FROM goose_db_version"
	jsonFormat  = `"format": (\d+)`
)

// formats says where each one's version is, in the source and in a set.
var formats = []struct {
	name           string
	source, stored finder
}{
	{"SQLite schema", inNames("backends/sqlite/migrations/*", migration), inRows(metaFile, "SELECT max(version_id) FROM craft_cloud_migrations")},
	{"Postgres schema", inNames("backends/postgres/migrations/*", migration), inFiles(postgresDump, `INTO craft_cloud.migrations [^(]*\(\d+, (\d+)`)},
	{"folding of names", constant("core/names", "FoldVersion"), inRows(metaFile, "SELECT version FROM formats WHERE name = 'fold'")},
	{"password hash", inFiles("server/internal/auth/password.go", `argon2id\$v=(\d+)`), inFiles(postgresDump, `argon2id\$v=(\d+)`)},
	{"blob store layout", constant("backends/internal/object", "layoutVersion"), inFiles("server/data/chunks/.craft-cloud-blobs", `layout (\d+)`)},
	{"owner mark", constant("server/internal/blobs", "markVersion"), inNames("server/data/chunks/owner/*", `v(\d+)$`)},
	{"generation mark", constant("server/internal/blobs", "generationVersion"), inNames("server/data/chunks/generation/*", `v(\d+)$`)},
	{"pack", constant("server/internal/blobs", "packVersion"), asByte(inFiles(packFiles, `(?s)^CCP(.)`))},
	{"manifest", constant("core/manifest", "formatVersion"), asByte(inFiles(packFiles, `(?s)\x00CCM(.)\x01`))},
	{"op", constant("core/oplog", "opFormat"), asByte(inRows(metaFile, "SELECT data FROM ops"))},
	{"base", constant("core/oplog", "snapshotFormat"), asByte(inRows(replicaFile, "SELECT snapshot FROM base"))},
	{"backup", constant("server/internal/backup", "ownerPrefix"), inNames(backupFolder+"/format/*", `v(\d+)$`)},
	{"agent's state", inNames("agent/state/migrations/*", migration), inRows(stateFiles, gooseMax)},
	{"replica", inNames("agent/replica/migrations/*", migration), inRows(replicaFile, gooseMax)},
	{"sign-in", constant("agent", "spacesFormat"), inFiles("*/data/account.json", jsonFormat)},
	{"agent's other JSON files", constant("agent", "documentFormat"), inFiles("*/art/.craft-cloud/root.json", jsonFormat)},
	{"stamp", constant("engine", "numberFormat"), inFiles("*/art/.craft-cloud/stamp", `^CCS(\d)`)},
}

const migration = `/(\d+)_\w+\.sql$`

func TestFormatsOfTodayHaveFixtures(t *testing.T) {
	stored := bothArchives(t, newestSet(t))
	for _, format := range formats {
		t.Run(format.name, func(t *testing.T) {
			written, kept := highest(t, format.source(t, os.DirFS("../.."))), highest(t, format.stored(t, stored))
			if written != kept {
				t.Errorf("the programs write version %d, and the newest set has %d; add a set, as docs/contributing.md says", written, kept)
			}
		})
	}
}

// fleeting are the tables that have rows only while an agent is at work.
var fleeting = []string{"stranded"}

func TestFormatsFillEveryTable(t *testing.T) {
	stored := bothArchives(t, newestSet(t))
	for _, files := range []string{metaFile, stateFiles, replicaFile} {
		tables := inRows(files, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")(t, stored)
		slices.Sort(tables)
		for _, name := range slices.Compact(tables) {
			if !slices.Contains(fleeting, name) && len(inRows(files, "SELECT 1 FROM "+name+" LIMIT 1")(t, stored)) == 0 {
				t.Errorf("the table %s of %s is empty; have the newest set's %s use it", name, files, recordScript)
			}
		}
	}
	filled := inFiles(postgresDump, `INSERT INTO (\S+)`)(t, stored)
	for _, name := range inFiles(postgresDump, `CREATE TABLE (\S+)`)(t, stored) {
		if !slices.Contains(filled, name) {
			t.Errorf("the table %s is empty; have the newest set's %s use it", name, recordScript)
		}
	}
}

// bothArchives returns a set's files for SQLite, with its dump of Postgres.
func bothArchives(t *testing.T, s set) fstest.MapFS {
	stored := readArchive(t, s.archive("sqlite"))
	stored[postgresDump] = readArchive(t, s.archive("postgres"))[postgresDump]
	return stored
}

func highest(t *testing.T, versions []string) (most int) {
	if len(versions) == 0 {
		t.Fatal("no version was found; if it has moved, mend this format's row")
	}
	for _, version := range versions {
		number, err := strconv.Atoi(version)
		must(t, err)
		most = max(most, number)
	}
	return most
}

// inEach gathers what look finds in each file that matches a glob.
func inEach(glob string, look func(t *testing.T, files fs.FS, path string) []string) finder {
	return func(t *testing.T, files fs.FS) (found []string) {
		paths, err := fs.Glob(files, glob)
		must(t, err)
		for _, path := range paths {
			found = append(found, look(t, files, path)...)
		}
		return found
	}
}

func groups(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func inNames(glob, pattern string) finder {
	return inEach(glob, func(_ *testing.T, _ fs.FS, path string) []string { return groups(pattern, path) })
}

func inFiles(glob, pattern string) finder {
	return inEach(glob, func(t *testing.T, files fs.FS, path string) []string {
		data, err := fs.ReadFile(files, path)
		must(t, err)
		return groups(pattern, string(data))
	})
}

// constant finds the first number in the value of one of a package's constants.
func constant(folder, name string) finder {
	return inFiles(folder+"/*.go", `\b`+name+` += [^\d\n]*(\d+)`)
}

// inRows runs a query for one column on copies of SQLite databases.
func inRows(glob, query string) finder {
	return inEach(glob, func(t *testing.T, files fs.FS, path string) (found []string) {
		data, err := fs.ReadFile(files, path)
		must(t, err)
		copied := filepath.Join(t.TempDir(), "copy.db")
		must(t, os.WriteFile(copied, data, 0o600))
		db, err := sql.Open("sqlite", "file:"+copied+"?immutable=1")
		must(t, err)
		defer db.Close()
		rows, err := db.Query(query)
		must(t, err)
		defer rows.Close()
		for rows.Next() {
			var value string
			must(t, rows.Scan(&value))
			found = append(found, value)
		}
		must(t, rows.Err())
		return found
	})
}

// asByte takes the first byte of each find for its version.
func asByte(find finder) finder {
	return func(t *testing.T, files fs.FS) (versions []string) {
		for _, found := range find(t, files) {
			versions = append(versions, strconv.Itoa(int(found[0])))
		}
		return versions
	}
}
