package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/craft-cloud/craft-cloud/core"
)

var errStopped = errors.New("the caller wants no more")

func (s *Store) Export(ctx context.Context) iter.Seq2[core.Records, error] {
	return func(yield func(core.Records, error) bool) {
		e := exporter{yield: yield}
		err := s.transact(ctx, ReadAll, "export", func(tx txn) error {
			e.tx = tx
			tx.watch.allowBulkStep()
			return e.all()
		})
		if err != nil && !errors.Is(e.err, errStopped) {
			yield(core.Records{}, err)
		}
	}
}

// exporter reads tables into parts, until one fails.
type exporter struct {
	tx       txn
	yield    func(core.Records, error) bool
	part     core.Records
	count    int
	logBytes int
	err      error
}

func (e *exporter) all() error {
	var space core.SpaceID
	of := func(rest ...any) fields { return append(fields{idField(space[:])}, rest...) }
	part := &e.part

	e.err = e.tx.generation(&part.Generation)
	exportTable(e, `SELECT `+spaceColumns+` FROM spaces ORDER BY id`, &space, spaceFields, &part.Spaces)
	exportTable(e, `SELECT `+userColumns+` FROM users ORDER BY id`, &space, userFields, &part.Users)
	exportTable(e, `SELECT `+deviceColumns+`, revoked FROM devices ORDER BY id`, &space,
		func(d *core.DeviceRecord) fields { return append(deviceFields(&d.Device), timeField{&d.Revoked}) }, &part.Devices)
	exportTable(e, `SELECT `+keyColumns+` FROM ssh_keys ORDER BY owner, hash`, &space, keyFields, &part.Keys)
	exportTable(e, `SELECT `+packColumns+` FROM packs ORDER BY id`, &space, packFields, &part.Packs)
	exportTable(e, `SELECT `+memberColumns+` FROM members ORDER BY space, member`, &space, memberFields, &part.Members)
	exportTable(e, `SELECT `+replicaColumns+` FROM replicas ORDER BY space, id`, &space, replicaFields, &part.Replicas)
	exportTable(e, `SELECT id, name FROM former_devices ORDER BY id`, &space,
		func(d *core.FormerDevice) fields { return fields{idField(d.ID[:]), &d.Name} }, &part.FormerDevices)

	exportTable(e, `SELECT space, `+commitColumns+` FROM commits ORDER BY space, seq`, &space,
		func(c *core.CommitRecord) fields { return of(commitFields(c)...) }, &part.Commits)
	exportTable(e, `SELECT space, `+nodeColumns+`, name_key FROM nodes ORDER BY space, seq, id`, &space,
		func(n *core.SlottedNode) fields { return append(of(nodeFields(&n.Node)...), &n.Key) }, &part.Nodes)
	exportTable(e, `SELECT space, `+nodeColumns+` FROM history ORDER BY space, id, seq`, &space,
		func(n *core.Node) fields { return of(nodeFields(n)...) }, &part.History)
	exportTable(e, `SELECT space, id FROM versions ORDER BY space, id`, &space,
		func(id *core.VersionID) fields { return of(idField(id[:])) }, &part.Versions)
	exportTable(e, `SELECT space, `+blobColumns+` FROM blobs ORDER BY space, kind, id`, &space,
		func(b *core.BlobRecord) fields { return of(blobFields(b)...) }, &part.Blobs)
	exportTable(e, `SELECT space, `+checkpointColumns+` FROM checkpoints ORDER BY space, name`, &space,
		func(c *core.Checkpoint) fields { return of(checkpointFields(c)...) }, &part.Checkpoints)
	exportTable(e, `SELECT space, `+receiptColumns+` FROM receipts ORDER BY space, id`, &space,
		func(r *core.Receipt) fields { return of(receiptFields(r)...) }, &part.Receipts)
	exportTable(e, `SELECT space, `+opColumns+` FROM ops WHERE `+inLogOrder+` ORDER BY space, seq, ordinal`, &space,
		func(op *core.LoggedOp) fields { return of(opFields(op)...) }, &part.Ops)
	exportTable(e, `SELECT space, seq, data FROM frontiers ORDER BY space, seq`, &space,
		func(f *core.FrontierRecord) fields { return of(&f.Seq, &f.Data) }, &part.Frontiers)
	e.flush()
	return e.err
}

// exportTable adds a query's rows to list, which is one of the open part's. Each row may set space.
func exportTable[T any](e *exporter, query string, space *core.SpaceID, fieldsOf func(*T) fields, list *[]T) {
	if e.err != nil {
		return
	}
	rows, err := e.tx.tx.QueryContext(e.tx.ctx, query)
	if e.err = err; err != nil {
		return
	}
	defer rows.Close()
	var row T
	for into := fieldsOf(&row); e.err == nil && rows.Next(); {
		if e.err = rows.Scan(into...); e.full() || *space != e.part.Space {
			e.flush()
		}
		e.part.Space, *list, e.count = *space, append(*list, row), e.count+1
		e.logBytes += logBytes(&row)
	}
	e.err = cmp.Or(e.err, rows.Err())
}

// logBytes is what a record counts towards [core.MaxLogBytes].
func logBytes[T any](record *T) int {
	switch record := any(record).(type) {
	case *core.LoggedOp:
		return len(record.Data)
	case *core.FrontierRecord:
		return len(record.Data)
	}
	return 0
}

func (e *exporter) full() bool {
	return e.count == core.MaxRecords || len(e.part.Receipts) == core.MaxReceipts || e.logBytes >= core.MaxLogBytes
}

func (e *exporter) flush() {
	e.tx.watch.pause()
	defer e.tx.watch.allowBulkStep()
	if e.err == nil && (e.count > 0 || e.part.Generation != 0) && !e.yield(e.part, nil) {
		e.err = errStopped
	}
	e.part, e.count, e.logBytes = core.Records{}, 0, 0
}
