//go:build linux

package e2e

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core/api"
)

var (
	newSet   = flag.String("record", "", "names the set of fixtures that TestRecord makes")
	programs = flag.String("programs", "", "is a folder with the server and the agent to use on fixtures, in place of today's")
)

// set is a folder of fixtures from one release. It has an archive for each kind
// of database, the script that made them, and two scripts that say what they hold.
type set string

const (
	setsFolder   = "testdata/formats"
	recordScript = "record.txtar"
	serverScript = "server.txtar"
	agentsScript = "agents.txtar"
)

var databases = []string{"sqlite", "postgres"}

func (s set) path(name string) string { return filepath.Join(setsFolder, string(s), name) }

func (s set) archive(database string) string { return s.path(database + ".tar.gz") }

// sets returns them all, the oldest first.
func sets(t *testing.T) (all []set) {
	entries, err := os.ReadDir(setsFolder)
	must(t, err)
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, set(entry.Name()))
		}
	}
	return all
}

func newestSet(t *testing.T) set {
	all := sets(t)
	return all[len(all)-1]
}

// TestFormats opens what each release has stored.
func TestFormats(t *testing.T) {
	for _, s := range sets(t) {
		for _, database := range databases {
			t.Run(string(s)+"/"+database, func(t *testing.T) {
				stored := readArchive(t, s.archive(database))
				unpack := func(r *rig, _ []string) { r.unpack(stored, database) }
				runOnFixtures(t, s.path(serverScript), "unpack", unpack)
				runOnFixtures(t, s.path(agentsScript), "unpack", unpack)
				if _, err := fs.Stat(stored, backupFolder); err == nil {
					t.Run("restored", func(t *testing.T) {
						runOnFixtures(t, s.path(serverScript), "unpack", func(r *rig, _ []string) {
							r.unpack(stored, database)
							r.restoreBackup(database)
						})
					})
				}
			})
		}
	}
}

// TestFormatsFromTheFutureAreRefused raises one version after another.
func TestFormatsFromTheFutureAreRefused(t *testing.T) {
	stored := readArchive(t, newestSet(t).archive("sqlite"))
	runOnFixtures(t, filepath.Join(setsFolder, "newer.txtar"), "unpack", func(r *rig, _ []string) { r.unpack(stored, "sqlite") })
}

// TestRecord makes the archives of a new set. Without scripts of its own, the set starts from the newest one's.
func TestRecord(t *testing.T) {
	if *newSet == "" {
		t.Skip("runs only with -record NAME")
	}
	s, newest := set(*newSet), newestSet(t)
	if made, _ := filepath.Glob(s.archive("*")); len(made) > 0 {
		t.Fatalf("%s is there already, and a set is never made again; name a new one, which sorts after %s", made[0], newest)
	}
	if s < newest {
		t.Fatalf("the name must sort after %s", newest)
	}
	if s != newest {
		must(t, os.Mkdir(s.path(""), 0o777))
		for _, name := range []string{recordScript, serverScript, agentsScript} {
			script, err := os.ReadFile(newest.path(name))
			must(t, err)
			must(t, os.WriteFile(s.path(name), script, 0o666))
		}
	}
	archives := map[string][]byte{}
	for _, database := range databases {
		t.Run(database, func(t *testing.T) {
			runOnFixtures(t, s.path(recordScript), "fixture", func(r *rig, args []string) {
				if args[0] == "begin" {
					r.newDatabase(database)
					return
				}
				archives[database] = r.pack(args[1:])
			})
		})
	}
	if len(archives) < len(databases) {
		t.Fatal("nothing was saved: the script must pass on each database, under tools/services")
	}
	for database, archive := range archives {
		must(t, os.WriteFile(s.archive(database), archive, 0o666))
	}
}

// runOnFixtures runs one script, with a command of that name which knows the archive.
func runOnFixtures(t *testing.T, script, name string, run func(*rig, []string)) {
	must(t, build())
	if built := binDir; *programs != "" {
		binDir = *programs
		t.Cleanup(func() { binDir = built })
	}
	commands := map[string]command{
		name: plain(run), "versions": plain((*rig).versions), "call": plain((*rig).call), "sql": plain((*rig).sql),
	}
	for _, machine := range []string{"tablet", "reader", "fresh", "guest"} {
		commands[machine] = plain(func(r *rig, args []string) { r.exits(append([]string{"0", machine}, args...)) })
	}
	alone := t.TempDir()
	text, err := os.ReadFile(script)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(alone, filepath.Base(script)), text, 0o600))
	runScripts(t, alone, commands)
}

// backupFolder is where a set keeps its backup, if its release could make one.
const backupFolder = "backup"

// restoreBackup throws the server's stores away, and fills new ones from the backup.
func (r *rig) restoreBackup(database string) {
	r.Check(os.RemoveAll(r.MkAbs("server/data")))
	r.newDatabase(database)
	r.exits([]string{"0", server, "verify", "--backup", backupFolder})
	// The config names the certificate that the backup is yet to bring back.
	config := r.ReadFile("server.toml")
	r.editConfig("server.toml", func(config table) { delete(config, "tls") })
	r.exits([]string{"0", server, "restore", backupFolder})
	r.Check(os.WriteFile(r.MkAbs("server.toml"), []byte(config), 0o600))
}

// versions PATH FILE...: the history of a path on a machine is those files' bytes, the oldest first.
func (r *rig) versions(args []string) {
	path, wanted := args[0], args[1:]
	machine, _, _ := strings.Cut(path, "/")
	r.exits([]string{"0", machine, "history", path, "--json"})
	var history api.History
	r.Check(json.Unmarshal([]byte(r.ReadFile("stdout")), &history))
	if len(history.Versions) != len(wanted) {
		r.Fatalf("%s has %d versions, want %d", path, len(history.Versions), len(wanted))
	}
	for i, version := range history.Versions {
		saved, want := filepath.Join(r.test.TempDir(), "version"), wanted[len(wanted)-1-i]
		r.exits([]string{"0", machine, "restore", path, version.ID.String(), "--as", saved})
		if r.ReadFile(saved) != r.ReadFile(want) {
			r.Fatalf("the version %s of %s is not %s", version.ID, path, want)
		}
	}
}

// call TOKENFILE METHOD ROUTE [BODY] asks a server with the fingerprint $PIN, and prints the status and the answer.
func (r *rig) call(args []string) {
	body := strings.Join(args[3:], "")
	request, err := http.NewRequestWithContext(r.test.Context(), args[1], r.Getenv("URL")+"/api/v1/"+args[2], strings.NewReader(body))
	r.Check(err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + strings.TrimSpace(r.ReadFile(args[0]))},
		"Content-Type":  {"application/json"}, api.HeaderIdempotencyKey: {args[2]},
	}
	response, err := client.NewTransport(r.Getenv("PIN"), nil).RoundTrip(request)
	r.Check(err)
	defer response.Body.Close()
	fmt.Fprint(r.Stdout(), response.StatusCode, " ")
	_, err = io.Copy(r.Stdout(), response.Body)
	r.Check(err)
}

// sql FILE STATEMENT changes a SQLite database.
func (r *rig) sql(args []string) {
	db, err := sql.Open("sqlite", r.MkAbs(args[0]))
	r.Check(err)
	defer db.Close()
	_, err = db.Exec(args[1])
	r.Check(err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
