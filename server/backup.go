package server

import (
	"context"
	"io"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/backup"
	"github.com/craft-cloud/craft-cloud/server/internal/verify"
)

// These do what the commands of the same names do, for stores that have no [Mark].

// ErrNoWholeBackup is how [Restore] refuses a backup that was never finished.
var ErrNoWholeBackup = backup.ErrNoneWhole

// Backup brings the backup in to up to date.
func Backup(ctx context.Context, meta core.MetaStore, backend, to core.BlobBackend) error {
	_, err := backup.Save(ctx, backup.Source{Meta: meta, Blobs: backend}, to, backup.Options{}, io.Discard)
	return err
}

// Restore fills empty stores from a backup.
func Restore(ctx context.Context, from core.BlobBackend, meta core.MetaStore, backend core.BlobBackend) error {
	saved, err := backup.Open(ctx, from)
	if err != nil {
		return err
	}
	restoration, err := saved.Plan(ctx, meta, backend, io.Discard)
	if err == nil {
		_, err = restoration.Run(ctx)
	}
	return err
}

// VerifyReport is what [Verify] found.
type VerifyReport = verify.Report

// Verify reads and checks all that the stores hold.
func Verify(ctx context.Context, meta core.MetaStore, backend core.BlobBackend) (VerifyReport, error) {
	return verify.Run(ctx, meta, backend, Mark{}, io.Discard)
}
