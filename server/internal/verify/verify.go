// Package verify checks that every version which a server keeps can be read.
//
// It takes no lock and no lease. Whatever looks wrong is looked up again before it
// is called damage, since an upload or a collection may have changed it meanwhile.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// Report is what a run found.
type Report struct {
	Blobs    int64 `json:"blobs"`
	Bytes    int64 `json:"bytes"`
	Versions int64 `json:"versions"`
	// Damaged counts the indexed blobs that are not intact, and Packs names where they lie.
	Damaged int64      `json:"damaged"`
	Packs   []core.Key `json:"packs"`
	// Cleared counts the blobs that were flagged as damaged and proved intact.
	Cleared int64  `json:"cleared"`
	Files   []File `json:"files"`
}

// Sound reports whether nothing is damaged or missing.
func (r Report) Sound() bool { return r.Damaged == 0 && len(r.Files) == 0 }

type run struct {
	meta    core.MetaStore
	backend core.BlobBackend
	mark    blobs.Mark
	meter   *progress.Meter

	mu         sync.Mutex // for what follows, and the present space's findings
	report     Report
	unreadable []error
}

// Run re-hashes every indexed blob, and brings the flags of damage up to date.
// The backend has the given mark. Progress is written to log.
func Run(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, mark blobs.Mark, log io.Writer) (Report, error) {
	r := &run{meta: meta, backend: backend, mark: mark, meter: progress.New(log), report: Report{Packs: []core.Key{}, Files: []File{}}}
	spaces, err := meta.Spaces(ctx)
	if err != nil {
		return r.report, err
	}
	users, err := meta.Users(ctx)
	if err != nil {
		return r.report, err
	}
	owners := map[core.SpaceID]string{}
	for _, user := range users {
		owners[user.Space] = user.Name
	}
	slices.SortFunc(spaces, func(a, b core.Space) int { return a.ID.Compare(b.ID) })
	for _, each := range spaces {
		s := newSpace(r, each, owners[each.ID])
		if err := s.checkBlobs(ctx); err != nil {
			return r.report, err
		}
		others := len(r.report.Files)
		if err := s.checkVersions(ctx); err != nil {
			return r.report, err
		}
		if each.Live() {
			if err := s.checkLog(ctx, r.report.Files[others:]); err != nil {
				return r.report, err
			}
		}
	}
	slices.Sort(r.report.Packs)
	slices.SortFunc(r.report.Files, func(a, b File) int {
		return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.User, b.User), cmp.Compare(a.Path, b.Path), b.Time.Compare(a.Time))
	})
	if len(r.unreadable) > 0 {
		return r.report, fmt.Errorf("not every pack could be checked; correct the cause, or delete a pack that is lost for good, and run this again:\n%w",
			errors.Join(r.unreadable[:min(len(r.unreadable), unreadableShown)]...))
	}
	return r.report, nil
}

const unreadableShown = 20
