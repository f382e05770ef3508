package sim

import (
	"context"
	"io/fs"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// gatedDisk is the disk as one life of an agent has it.
type gatedDisk struct {
	core.Fs
	m    *machine
	life *life
}

func gated[T any](d gatedDisk, label string, call func() (T, error)) (result T, err error) {
	if err := d.m.w.pass(d.life, label); err != nil {
		return result, err
	}
	return call()
}

func (d gatedDisk) change(verb string, call func() error, paths ...core.Path) error {
	users := false
	for _, path := range paths {
		verb, users = verb+" "+string(path), users || !isPrivate(path)
	}
	err := d.m.w.pass(d.life, verb)
	if err == nil {
		if err = call(); err == nil && users {
			d.m.changes++
		}
	}
	return err
}

func (d gatedDisk) Stat(path core.Path) (core.Stat, error) {
	return gated(d, "stat "+string(path), func() (core.Stat, error) { return d.Fs.Stat(path) })
}

func (d gatedDisk) List(dir core.Path) ([]core.Entry, error) {
	return gated(d, "list "+string(dir), func() ([]core.Entry, error) { return d.Fs.List(dir) })
}

func (d gatedDisk) Open(path core.Path) (core.File, error) {
	if isPrivate(path) && !d.life.dead.Load() {
		return d.Fs.Open(path) // no user acts there
	}
	file, err := gated(d, "open "+string(path), func() (core.File, error) { return d.Fs.Open(path) })
	if err != nil {
		return nil, err
	}
	return gatedFile{file, d, path}, nil
}

func (d gatedDisk) OpenDraft(path core.Path) (core.Draft, error) {
	draft, err := gated(d, "draft "+string(path), func() (core.Draft, error) { return d.Fs.OpenDraft(path) })
	if err != nil {
		return nil, err
	}
	d.life.drafts.Store(draft, nil)
	return gatedDraft{draft, d, path}, nil
}

func (d gatedDisk) SetAttributes(path core.Path, perm fs.FileMode, modTime int64) error {
	return d.change("attributes", func() error { return d.Fs.SetAttributes(path, perm, modTime) }, path)
}

func (d gatedDisk) Mkdir(path core.Path) error {
	return d.change("mkdir", func() error { return d.Fs.Mkdir(path) }, path)
}

func (d gatedDisk) Rename(from, to core.Path) error {
	return d.change("rename", func() error { return d.takingOut(from, to, d.Fs.Rename) }, from, to)
}

func (d gatedDisk) Exchange(a, b core.Path) error {
	return d.change("exchange", func() error { return d.takingOut(a, b, d.Fs.Exchange) }, a, b)
}

func (d gatedDisk) takingOut(from, to core.Path, move func(from, to core.Path) error) error {
	err := move(from, to)
	if err == nil && !isPrivate(from) && isPrivate(to) {
		d.m.takenOut[to] = d.m.itemAt(to).ID
	}
	return err
}

func (d gatedDisk) Remove(path core.Path) error {
	return d.change("remove", func() error {
		file, usersOwn := d.m.takenOut[path]
		if d.m.w.witness == nil || !usersOwn && isPrivate(path) {
			return d.Fs.Remove(path)
		}
		item, err := d.m.itemAt(path), d.Fs.Remove(path)
		if err == nil && (!usersOwn || item.ID == file) {
			delete(d.m.takenOut, path)
			d.m.w.witness.destroys(d.m, item.Content)
		}
		return err
	}, path)
}

func (d gatedDisk) RemoveDir(path core.Path) error {
	return d.change("rmdir", func() error { return d.Fs.RemoveDir(path) }, path)
}

func (d gatedDisk) Flush(paths []core.Path) error {
	if len(paths) == 0 {
		return nil
	}
	return d.change("flush", func() error { return d.Fs.Flush(paths) })
}

type gatedFile struct {
	core.File
	disk gatedDisk
	path core.Path
}

func (f gatedFile) ReadAt(into []byte, offset int64) (int, error) {
	return gated(f.disk, "read "+string(f.path), func() (int, error) { return f.File.ReadAt(into, offset) })
}

type gatedDraft struct {
	core.Draft
	disk gatedDisk
	path core.Path
}

func (f gatedDraft) WriteAt(data []byte, offset int64) (int, error) {
	return gated(f.disk, "write "+string(f.path), func() (int, error) { return f.Draft.WriteAt(data, offset) })
}

// watchedRemote tells the witness what an agent asks of the server.
type watchedRemote struct {
	engine.Remote
	m *machine
}

func (r watchedRemote) Commit(ctx context.Context, commit api.Commit, known core.CommitID) (core.Position, error) {
	if witness := r.m.w.witness; witness != nil {
		witness.submits(r.m, commit)
	}
	return r.Remote.Commit(ctx, commit, known)
}

func (r watchedRemote) Tree(ctx context.Context) (engine.Changes, error) {
	if witness := r.m.w.witness; witness != nil {
		witness.relists(r.m)
	}
	return r.Remote.Tree(ctx)
}

type gatedState struct {
	engine.State
	w    *world
	life *life
}

func (s gatedState) Save(ctx context.Context, update engine.Update) error {
	if err := s.w.pass(s.life, "save"); err != nil {
		return err
	}
	return s.State.Save(ctx, update)
}
