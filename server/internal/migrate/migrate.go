// Package migrate copies a server from one pair of stores to another.
//
// It keeps no record of its own: each run looks at what the target holds, so one
// that was cut short is simply run again. Until the end the target cannot be served,
// because its database does not name its blob store.
// A store that both pairs share already holds everything, so nothing is copied to it.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

// Migration is a copy that has been found safe to start.
type Migration struct {
	// SkipDamaged lets Run finish although packs of the source are damaged or gone.
	SkipDamaged bool

	from, to *stores.Pair
	progress *progress.Meter
	log      io.Writer

	source      digest // as it was at the start
	contents    stores.Contents
	index       packs.Index
	lacking     []core.Pack
	needsImport bool
	damage      []error // one for each pack that could not be copied intact
}

// Plan reads both pairs and changes neither. It refuses a target that holds anything
// but a part of the source. Progress is written to log.
func Plan(ctx context.Context, from, to *stores.Pair, log io.Writer) (m *Migration, err error) {
	m = &Migration{from: from, to: to, progress: progress.New(log), log: log, index: packs.Index{}}
	m.progress.Begin("Reading "+from.MetaName(), 0, progress.Records)
	m.source, err = digestOf(ctx, from.Meta, func(part core.Records) {
		m.contents.Add(part)
		for _, blob := range part.Blobs {
			m.index.Add(blob.BlobEntry)
		}
		m.progress.Advance(int64(part.Len()))
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", from.MetaName(), err)
	}
	if err := m.checkTargetMeta(ctx); err != nil {
		return nil, err
	}
	if !from.SameBlobs(to.Choice) {
		if m.lacking, err = to.Lacking(ctx, m.contents); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *Migration) checkTargetMeta(ctx context.Context) error {
	spaces, err := m.to.Meta.Spaces(ctx)
	if m.needsImport = len(spaces) == 0; err != nil || m.needsImport {
		return err
	}
	isSources := func(space core.Space) bool {
		return slices.ContainsFunc(m.contents.Spaces, func(s core.Space) bool { return s.ID == space.ID })
	}
	if !slices.ContainsFunc(spaces, isSources) {
		return fmt.Errorf("%s holds another server's accounts; choose an empty database", m.to.MetaName())
	}
	differences, err := m.compareTarget(ctx)
	if err != nil || differences == "" {
		return err
	}
	return fmt.Errorf("%s already holds a copy of this server, but their %s differ. If it has been served since, it is the newer one: keep it. "+
		"If not, replace it with an empty database and run this again", m.to.MetaName(), differences)
}

// Run copies and verifies, and then lets the target be served.
func (m *Migration) Run(ctx context.Context) error {
	if !m.from.SameBlobs(m.to.Choice) {
		if err := m.copyPacks(ctx); err != nil {
			return err
		}
		if err := m.copyGeneration(ctx); err != nil {
			return err
		}
	}
	finish := m.checkSourceUnchanged
	if m.needsImport {
		finish = m.copyRecords
	}
	if err := finish(ctx); err != nil {
		return err
	}
	// A server that still uses the old blob store with this database is refused from here on.
	err := m.to.Tie(ctx, len(m.contents.Packs))
	if errors.Is(err, core.ErrStale) {
		return errSourceChanged
	}
	return err
}

// copyGeneration lets the new blob store, too, tell its database from an older copy.
func (m *Migration) copyGeneration(ctx context.Context) error {
	generation, err := blobs.ReadGeneration(ctx, m.from.Blobs)
	if err != nil || generation == 0 {
		return err
	}
	return blobs.WriteGeneration(ctx, m.to.Blobs, generation)
}

func (m *Migration) copyRecords(ctx context.Context) error {
	m.progress.Begin("Copying to "+m.to.MetaName(), int64(m.source.records()), progress.Records)
	err := m.to.Meta.Import(ctx, func(yield func(core.Records, error) bool) {
		for part, err := range m.from.Meta.Export(ctx) {
			if !yield(part, err) || err != nil {
				return
			}
			m.progress.Advance(int64(part.Len()))
		}
		// Inside the import, so that a copy which is already out of date is not kept.
		if err := m.checkSourceUnchanged(ctx); err != nil {
			yield(core.Records{}, err)
		}
	})
	if errors.Is(err, errSourceChanged) {
		return errSourceChanged
	} else if err != nil {
		return fmt.Errorf("copy to %s: %w", m.to.MetaName(), err)
	}
	differences, err := m.compareTarget(ctx)
	if err != nil || differences == "" {
		return err
	}
	return fmt.Errorf("%s does not give back the %s that it was given. Do not serve it; the source is unchanged", m.to.MetaName(), differences)
}

var errSourceChanged = errors.New("the source changed meanwhile; stop `serve` on every machine that uses it and run this again, which copies only the packs that are new")

func (m *Migration) checkSourceUnchanged(ctx context.Context) error {
	differences, err := m.compare(ctx, m.from)
	if differences != "" {
		return errSourceChanged
	}
	return err
}

// compareTarget blames the target only if the source stood still: they may be one store.
func (m *Migration) compareTarget(ctx context.Context) (differences string, err error) {
	if differences, err = m.compare(ctx, m.to); differences != "" {
		err = m.checkSourceUnchanged(ctx)
	}
	return differences, err
}

func (m *Migration) compare(ctx context.Context, pair *stores.Pair) (differences string, err error) {
	m.progress.Begin("Checking "+pair.MetaName(), int64(m.source.records()), progress.Records)
	now, err := digestOf(ctx, pair.Meta, func(part core.Records) { m.progress.Advance(int64(part.Len())) })
	if err != nil {
		return "", fmt.Errorf("read %s: %w", pair.MetaName(), err)
	}
	return strings.Join(m.source.differences(now), ", "), nil
}
