package replica

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/platform/private"
)

// stranded is a saved version that neither the server nor its file has.
type stranded struct {
	version  core.VersionID
	name     string
	manifest core.BlobID
}

func (s *store) stranded() (all []stranded) {
	var v stranded
	s.each(`SELECT version, name, manifest FROM stranded`, nil, []any{fixed(v.version[:]), &v.name, fixed(v.manifest[:])}, func() { all = append(all, v) })
	return all
}

// keptFolder has a folder for each stranded version. Their names sort by when they were saved.
func (r *Replica) keptFolder() string { return filepath.Join(filepath.Dir(r.config.Path), "unsent") }

func (r *Replica) hasKept() bool {
	versions, _ := os.ReadDir(r.keptFolder()) // nearly always, there is no such folder
	return len(versions) > 0
}

// keepStranded writes those versions out as files, which stay until the user removes them.
func (r *Replica) keepStranded(ctx context.Context, versions []stranded) error {
	for _, v := range versions {
		path := filepath.Join(r.keptFolder(), v.version.String(), v.name)
		switch err := r.writeOut(ctx, v.manifest, path); {
		case isGone(err):
			r.config.Log.Error("a saved version that the server did not take is incomplete", "file", path, "error", err)
		case err != nil:
			return err
		default:
			r.config.Log.Warn("a saved version that the server did not take is kept", "file", path)
		}
		r.update(func(v *view) { v.kept = true })
		err := r.with(ctx, lazily, func(s *store) error {
			s.exec(`DELETE FROM stranded WHERE version = ?`, v.version[:])
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isGone reports whether the server has answered that it lacks a blob, or has it damaged.
func isGone(err error) bool {
	return api.CodeOf(err) == api.CodeNotFound || api.CodeOf(err) == api.CodeInternal || errors.Is(err, engine.ErrDamagedData)
}

func (r *Replica) writeOut(ctx context.Context, file core.BlobID, path string) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = r.readOut(ctx, file, func(data []byte) error {
		_, err := out.Write(data)
		return err
	})
	err = errors.Join(err, out.Sync(), out.Close())
	for _, dir := range []string{folder, r.keptFolder(), filepath.Dir(r.keptFolder())} {
		err = errors.Join(err, private.FlushDir(dir))
	}
	return err
}

// readOut hands over a file's bytes in order, from the cache or else from the server.
func (r *Replica) readOut(ctx context.Context, file core.BlobID, write func([]byte) error) error {
	var chunks manifest.Manifest
	read := func(kind core.BlobKind, id core.BlobID, use func([]byte) error) error {
		return transfer.Download(ctx, r, kind, []core.BlobID{id}, func(blob core.Blob) error { return use(blob.Data) })
	}
	err := read(core.BlobManifest, file, func(data []byte) (err error) {
		chunks, err = manifest.Decode(data)
		return err
	})
	for i := 0; err == nil && i < len(chunks); i++ {
		err = read(core.BlobChunk, chunks[i].ID, write)
	}
	return err
}
