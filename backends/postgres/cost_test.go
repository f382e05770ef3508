package postgres

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestRoundTripsDoNotGrowWithTheWork(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	s := metatest.NewSpace(t, mustOpen(t, pgtest.URL(t), afterEachQuery(func(query string) {
		if query != "LISTEN "+channel {
			sent.Add(1)
		}
	}).install))
	wantTrips := func(what string, most int64, call func()) {
		t.Helper()
		sent.Store(0)
		call()
		if got := sent.Load(); got > most {
			t.Errorf("%s took %d round trips, want at most %d", what, got, most)
		}
	}

	entries, files := metatest.NewEntries(0, 4000), s.NewFiles(1000)
	for i := range files {
		files[i].Parent = core.NewID[core.NodeID]()
	}
	wantTrips("beginning and indexing a pack", 9, func() { s.Upload(entries, time.Now()) })
	wantTrips("finding its blobs", 3, func() {
		must(t, errorOf(s.Store.FindBlobs(t.Context(), s.ID, core.BlobManifest, metatest.IDsOf(entries))))
	})
	wantTrips("reading the tree and committing", 17, func() { s.Commit(files) })
}

// Plans are kept while tables grow, so they must be right whatever the statistics said.
func TestEveryStatementGoesStraightToItsRows(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	record := afterEachQuery(func(query string) { seen.Store(query, true) })
	empty := emptier(t)
	storetest.MetaStore(t, func(t *testing.T) core.MetaStore { return mustOpen(t, empty(t), record.install) })

	url := pgtest.URL(t)
	store := mustOpen(t, url)
	check := func(t *testing.T, tiny bool) {
		conn := session(t, url)
		must(t, errorOf(conn.Exec(t.Context(), fmt.Sprintf(sessionSettings, 0))))
		var checked int
		for query := range seen.Range {
			query := query.(string)
			if tiny && strings.Contains(query, "devices") {
				continue // They come one sign-in at a time, and statistics keep up with that.
			}
			if strings.Contains(query, "blob_store") {
				continue // It has one row.
			}
			if wantsAll.MatchString(query) {
				continue
			}
			if strings.Contains(query, "$1") && !strings.Contains(query, "pg_") {
				checked++
				if plan := explain(t, conn, query); !isDirect(plan) {
					t.Errorf("%s\nhas the plan\n%s", query, plan)
				}
			}
		}
		if checked < 25 {
			t.Errorf("only %d statements were seen", checked)
		}
	}
	t.Run("with no statistics", func(t *testing.T) { check(t, false) })
	for _, spaces := range []int{0, 1, 50} {
		for range spaces {
			s := metatest.NewSpace(t, store)
			s.Upload(metatest.NewEntries(0, 1), time.Now())
			s.Commit(s.NewFiles(1))
		}
		pgtest.Exec(t, url, `VACUUM ANALYZE `+schema+`.`+strings.Join(tables, `, `+schema+`.`))
		t.Run(fmt.Sprint("with those of ", spaces, " more tiny spaces"), func(t *testing.T) { check(t, spaces <= 1) })
	}
}

func explain(t *testing.T, conn *pgx.Conn, query string) string {
	t.Helper()
	statement, err := conn.Prepare(t.Context(), "statement", query)
	must(t, err)
	nulls := strings.Repeat(", NULL", len(statement.ParamOIDs))[1:]
	rows, err := conn.Query(t.Context(), `EXPLAIN (COSTS OFF) EXECUTE statement(`+nulls+`)`, pgx.QueryExecModeSimpleProtocol)
	must(t, err)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	must(t, conn.Deallocate(t.Context(), "statement"))
	return strings.Join(lines, "\n")
}

var (
	indexScan  = regexp.MustCompile(`Scan (?:Backward )?using (\w+) on .*(?:\n *Index Cond: (.*))?`)
	roundAbout = regexp.MustCompile(`Seq Scan|Sort|Filter: deleted|Filter: .*\b(id|space|seq|parent|name_key|folder|damaged)\b`)

	// A state that was found by its place is kept only if it was its node's newest.
	stillHolds = regexp.MustCompile(`Filter: \((state\.)?seq = \(SubPlan \d\)\)`)

	// Leases and a user's keys are few. All of a space's checkpoints and members are read, and all of a removed one's rows deleted.
	wantsAll = regexp.MustCompile(`FROM leases|FROM ssh_keys WHERE owner = \$1 ORDER|FROM checkpoints WHERE space = \$1 ORDER|` +
		`FROM members WHERE \w+ = \$1( ORDER|$)|^INSERT INTO former_devices .* FROM ops|^DELETE FROM \w+ WHERE space = \$1( AND ordinal >= 0)?$`)

	// searchedBy lists the columns that a search of each index must name.
	searchedBy = map[string]string{
		"nodes_by_id": "id space", "nodes_by_seq": "space seq", "nodes_by_slot": "space parent name_key",
		"commits_by_id": "space id", "history_pkey": "space id", "versions_pkey": "id space",
		"child_counts_pkey": "folder space", "blobs_pkey": "id space kind", "packs_pkey": "id",
		"spaces_pkey": "id", "users_pkey": "id", "users_name_key": "name", "formats_pkey": "name",
		"devices_pkey": "id", "devices_token_hash_key": "token_hash", "devices_by_owner": "owner",
		"counters_by_expiry": "expires", "leases_pkey": "name", "pack_totals_pkey": "space", "checkpoints_pkey": "space name",
		"commits_by_seq": "space seq", "nodes_deleted": "space seq", "blobs_damaged": "space kind id", "blobs_by_space": "space kind id",
		"history_by_place": "space parent name", "ssh_keys_pkey": "owner", "receipts_pkey": "id space", "receipts_by_expiry": "space expires",
		"spaces_by_name": "name", "members_pkey": "space member", "members_by_user": "member space", "replicas_pkey": "id space", "former_devices_pkey": "id",
		"ops_in_order": "space seq", "ops_by_id": "counter replica space", "ops_by_node": "node space seq", "frontiers_pkey": "space seq",
	}
)

func isDirect(plan string) bool {
	for _, scan := range indexScan.FindAllStringSubmatch(plan, -1) {
		columns, known := searchedBy[scan[1]]
		for column := range strings.FieldsSeq(columns) {
			known = known && regexp.MustCompile(`\b`+column+`\b`).MatchString(scan[2])
		}
		if !known {
			return false
		}
	}
	return !roundAbout.MatchString(stillHolds.ReplaceAllString(plan, ""))
}
