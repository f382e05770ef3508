package blobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// PutBatch stores the frames in body as one pack, all or none, and durably once it
// returns nil. It holds about size bytes of memory, which body must not exceed.
func (s *Store) PutBatch(ctx context.Context, space core.SpaceID, body io.Reader, size int64) error {
	return s.put(ctx, space, size, func(u *upload) error { return u.readFrames(body) })
}

// Put is [Store.PutBatch] for one blob with no frame around it.
func (s *Store) Put(ctx context.Context, space core.SpaceID, kind core.BlobKind, id core.BlobID, body io.Reader, size int64) error {
	return s.put(ctx, space, api.FrameHeaderSize+size, func(u *upload) error { return u.readWhole(blobName{kind, id}, body) })
}

func (s *Store) put(ctx context.Context, space core.SpaceID, framedSize int64, read func(*upload) error) error {
	const growth = api.MaxIDs * (recordOverhead - api.FrameHeaderSize)
	u, giveBack := s.newUpload(space, framedSize+growth)
	defer giveBack()
	if err := read(u); err != nil {
		return err
	}
	return u.finish(ctx)
}

// newUpload borrows room for records of size bytes in all.
func (s *Store) newUpload(space core.SpaceID, size int64) (u *upload, giveBack func()) {
	buf, giveBack := s.buffers.get(packHeaderSize + size)
	return &upload{store: s, space: space, pack: newPacker(buf), sizes: map[blobName]int64{}}, giveBack
}

func (u *upload) finish(ctx context.Context) error {
	if err := u.checkManifests(ctx); err != nil {
		return err
	}
	if err := u.dropStored(ctx); err != nil {
		return err
	}
	return u.save(ctx)
}

// blobName has the kind as well, since a chunk may hold the same bytes as a manifest.
type blobName struct {
	kind core.BlobKind
	id   core.BlobID
}

func (n blobName) String() string { return n.kind.String() + " " + n.id.String() }

// upload is one batch on its way to becoming a pack.
type upload struct {
	store *Store
	space core.SpaceID
	pack  *packer
	sizes map[blobName]int64 // of what has arrived

	repairs int // how many of the pack's blobs take the place of damaged ones
}

func (u *upload) readFrames(body io.Reader) error {
	var raw [api.FrameHeaderSize]byte
	for frame := 0; ; frame++ {
		if _, err := io.ReadFull(body, raw[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return cutShort(frame, err)
		}
		if frame == api.MaxIDs {
			return api.Errorf(api.CodeTooLarge, "a batch holds at most %d blobs; send smaller ones", api.MaxIDs)
		}
		header := api.ParseFrameHeader(raw)
		name, length := blobName{header.Kind, header.ID}, int64(header.Length)
		if MaxSize(name.kind) == 0 {
			return api.Errorf(api.CodeInvalid, "frame %d is of kind %d, not 1 (chunk) or 2 (manifest)", frame, name.kind)
		}
		if err := checkLength(name, length); err != nil {
			return err
		}
		room := u.pack.room()
		if length > int64(len(room)) {
			return cutShort(frame, io.ErrUnexpectedEOF)
		}
		if _, err := io.ReadFull(body, room[:length]); err != nil {
			return cutShort(frame, err)
		}
		if err := u.accept(name, room[:length]); err != nil {
			return err
		}
	}
}

func (u *upload) readWhole(name blobName, body io.Reader) error {
	// The room is larger than the body may be, so only an error or the end stops this.
	room := u.pack.room()
	length, err := io.ReadFull(body, room)
	if err != nil && !isEnd(err) {
		return err
	}
	if err := checkLength(name, int64(length)); err != nil {
		return err
	}
	return u.accept(name, room[:length])
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func cutShort(frame int, err error) error {
	if isEnd(err) {
		return api.Errorf(api.CodeInvalid, "the batch ends in the middle of frame %d", frame)
	}
	return err
}

func checkLength(name blobName, length int64) error {
	switch limit := MaxSize(name.kind); {
	case length == 0:
		return api.Errorf(api.CodeInvalid, "%s is empty", name)
	case length > limit:
		return api.Errorf(api.CodeTooLarge, "%s is %d bytes long, and the limit is %d", name, length, limit)
	}
	return nil
}

// accept checks and keeps the blob that was just read into the pack's room.
func (u *upload) accept(name blobName, blob []byte) error {
	if actual := core.HashBlob(blob); actual != name.id {
		return api.Errorf(api.CodeInvalid, "the bytes sent for %s have the hash %s; nothing was stored", name, actual)
	}
	u.keep(name, int64(len(blob)))
	return nil
}

// keep makes a record of the start of the pack's room, unless it is a repeat.
func (u *upload) keep(name blobName, length int64) {
	if _, repeat := u.sizes[name]; !repeat {
		u.sizes[name] = length
		u.pack.add(name.kind, name.id, length)
	}
}

// dropStored takes out what the space already has intact, and touches that instead.
func (u *upload) dropStored(ctx context.Context) error {
	stored := map[blobName]bool{}
	for _, kind := range Kinds {
		var ids []core.BlobID
		for _, entry := range u.pack.entries {
			if entry.Kind == kind {
				ids = append(ids, entry.ID)
			}
		}
		found, err := u.store.touch(ctx, u.space, kind, ids)
		if err != nil {
			return err
		}
		for _, entry := range found {
			if entry.Damaged {
				u.repairs++
			} else {
				stored[blobName{kind, entry.ID}] = true
			}
		}
	}
	u.pack.drop(func(entry core.BlobEntry) bool { return stored[blobName{entry.Kind, entry.ID}] })
	return nil
}

func (u *upload) save(ctx context.Context) error {
	if len(u.pack.entries) == 0 {
		return nil
	}
	needs, err := u.pack.needs()
	if err != nil {
		return err
	}
	begin := u.store.beginWithinLimit
	if u.repairs == len(u.pack.entries) {
		begin = u.store.index.BeginPack
	}
	err = u.store.write(ctx, u.space, u.pack, begin, func(contents core.PackContents) error {
		contents.Needs, contents.At = needs, time.Now()
		return u.store.index.IndexPack(ctx, contents)
	})
	if errors.Is(err, core.ErrStale) {
		return cmp.Or(u.checkNeeds(ctx, needs), fmt.Errorf("%w: %w", core.ErrUnavailable, err))
	}
	return err
}
