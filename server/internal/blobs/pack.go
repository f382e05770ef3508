package blobs

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"sync/atomic"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// A pack describes itself, so that the index can be rebuilt from packs alone.
// Numbers are big-endian.
//
//	3 bytes   "CCP"
//	1 byte    the version of the format: 1
//	16 bytes  the pack's ID
//	16 bytes  its space's ID
//	4 bytes   how many records follow
//
// Each record:
//
//	1 byte    the blob's kind
//	32 bytes  its ID
//	4 bytes   the length of its stored form
//	          the stored form: a format byte (0 is plain), then the blob
//
// An index entry points at the stored form.
const (
	packMagic   = "CCP"
	packVersion = 1
	formatPlain = 0

	packHeaderSize   = 3 + 1 + 16 + 16 + 4
	recordHeaderSize = 1 + 32 + 4
	formatSize       = 1
	recordOverhead   = recordHeaderSize + formatSize
)

// PackPrefix starts the key of every pack.
const PackPrefix core.Key = "packs/"

// PackKey spreads packs over 256 folders by the last byte of the ID, as its first are a time.
func PackKey(id core.PackID) core.Key {
	return core.Key(fmt.Sprintf("%s%02x/%s", PackPrefix, id[len(id)-1], id))
}

// ParsePackKey undoes [PackKey].
func ParsePackKey(key core.Key) (id core.PackID, isPack bool) {
	err := id.UnmarshalText([]byte(path.Base(string(key))))
	return id, err == nil && PackKey(id) == key
}

// EmptyPackSize is the size of a pack apart from its records.
const EmptyPackSize = packHeaderSize

// RecordSize is how many bytes of its pack a blob takes.
func RecordSize(entry core.BlobEntry) int64 { return recordHeaderSize + entry.Length }

// packsPerFolder is how many packs in a row get the same folder.
const packsPerFolder = 64

// packIDs fills the folders in turn, because the first use of each costs a flush.
type packIDs struct{ count atomic.Uint32 }

func newPackIDs() *packIDs {
	p := new(packIDs)
	p.count.Store(rand.Uint32())
	return p
}

func (p *packIDs) next() core.PackID {
	id := core.NewID[core.PackID]()
	id[len(id)-1] = byte(p.count.Add(1) / packsPerFolder)
	return id
}

// packer lays out a pack in a buffer that blobs are read straight into.
type packer struct {
	buf     []byte
	end     int64
	entries []core.BlobEntry
}

func newPacker(buf []byte) *packer { return &packer{buf: buf, end: packHeaderSize} }

// room returns the space in which the next blob starts.
func (p *packer) room() []byte { return p.buf[min(p.end+recordOverhead, int64(len(p.buf))):] }

// add makes a record of the first length bytes of room.
func (p *packer) add(kind core.BlobKind, id core.BlobID, length int64) {
	entry := core.BlobEntry{Kind: kind, ID: id, Offset: p.end + recordHeaderSize, Length: formatSize + length, Size: length}
	header := p.buf[p.end:entry.Offset]
	header[0] = byte(kind)
	copy(header[1:], id[:])
	binary.BigEndian.PutUint32(header[33:], uint32(entry.Length))
	p.buf[entry.Offset] = formatPlain
	p.end = entry.Offset + entry.Length
	p.entries = append(p.entries, entry)
}

func (p *packer) blob(entry core.BlobEntry) []byte {
	return p.buf[entry.Offset+formatSize : entry.Offset+entry.Length]
}

// drop removes records and closes the gaps.
func (p *packer) drop(unwanted func(core.BlobEntry) bool) {
	kept := p.entries[:0]
	p.end = packHeaderSize
	for _, entry := range p.entries {
		if unwanted(entry) {
			continue
		}
		if start := entry.Offset - recordHeaderSize; start != p.end {
			copy(p.buf[p.end:], p.buf[start:entry.Offset+entry.Length])
			entry.Offset = p.end + recordHeaderSize
		}
		p.end = entry.Offset + entry.Length
		kept = append(kept, entry)
	}
	p.entries = kept
}

// finish names the pack and returns its bytes.
func (p *packer) finish(id core.PackID, space core.SpaceID) []byte {
	copy(p.buf, packMagic)
	p.buf[3] = packVersion
	copy(p.buf[4:], id[:])
	copy(p.buf[20:], space[:])
	binary.BigEndian.PutUint32(p.buf[36:], uint32(len(p.entries)))
	for i := range p.entries {
		p.entries[i].Pack = id
	}
	return p.buf[:p.end]
}

// unwrap returns the blob in a stored form.
func unwrap(stored []byte) ([]byte, error) {
	switch {
	case len(stored) <= formatSize:
		return nil, errors.New("it is empty")
	case stored[0] != formatPlain:
		return nil, fmt.Errorf("its format byte is %d, so it is damaged or was %w", stored[0], core.ErrNewerFormat)
	}
	return stored[formatSize:], nil
}

func checkHash(id core.BlobID, blob []byte) error {
	if core.HashBlob(blob) != id {
		return errors.New("its bytes do not match its ID")
	}
	return nil
}

// DecodePack recovers a pack's record, less the time, and its index entries from
// its bytes, and checks every blob. With an error come the entries before the damage.
func DecodePack(data []byte) (core.Pack, []core.BlobEntry, error) {
	pack, err := decodeHeader(data)
	if err != nil {
		return pack, nil, err
	}
	var entries []core.BlobEntry
	end := int64(packHeaderSize)
	for range binary.BigEndian.Uint32(data[36:]) {
		entry, err := decodeRecord(data, end)
		if err != nil {
			return pack, entries, fmt.Errorf("pack %s: the record at byte %d: %w", pack.ID, end, err)
		}
		entry.Pack = pack.ID
		entries = append(entries, entry)
		end = entry.Offset + entry.Length
	}
	if end != pack.Size {
		return pack, entries, fmt.Errorf("pack %s: %d bytes follow its last record", pack.ID, pack.Size-end)
	}
	return pack, entries, nil
}

// SpaceOfPack reads from a stored pack's header which space it belongs to.
func SpaceOfPack(ctx context.Context, backend core.BlobBackend, key core.Key) (core.SpaceID, error) {
	header := make([]byte, packHeaderSize)
	if err := backend.Get(ctx, key, 0, header); err != nil {
		return core.SpaceID{}, err
	}
	pack, err := decodeHeader(header)
	return pack.Space, err
}

func decodeHeader(data []byte) (core.Pack, error) {
	if len(data) < packHeaderSize || !bytes.HasPrefix(data, []byte(packMagic)) || data[3] == 0 {
		return core.Pack{}, errors.New("not a pack: its header is missing")
	}
	if version := data[3]; version > packVersion {
		return core.Pack{}, fmt.Errorf("pack format %d: %w", version, core.ErrNewerFormat)
	}
	return core.Pack{ID: core.PackID(data[4:]), Space: core.SpaceID(data[20:]), Size: int64(len(data))}, nil
}

// FindRecords returns where the wanted blobs lie intact in what is left of a pack.
// It tries every offset, so no damage before a record hides it.
func FindRecords(data []byte, wanted map[core.BlobID]bool) (found []core.BlobEntry) {
	for start := 0; start+recordHeaderSize < len(data); start++ {
		if MaxSize(core.BlobKind(data[start])) == 0 || !wanted[core.BlobID(data[start+1:])] {
			continue
		}
		if entry, err := decodeRecord(data, int64(start)); err == nil {
			found = append(found, entry)
		}
	}
	return found
}

var errCutShort = errors.New("it is cut short")

func decodeRecord(data []byte, start int64) (core.BlobEntry, error) {
	record := data[start:]
	if len(record) < recordHeaderSize {
		return core.BlobEntry{}, errCutShort
	}
	entry := core.BlobEntry{
		Kind:   core.BlobKind(record[0]),
		ID:     core.BlobID(record[1:]),
		Offset: start + recordHeaderSize,
		Length: int64(binary.BigEndian.Uint32(record[33:])),
	}
	if entry.Length > formatSize+MaxSize(entry.Kind) {
		return core.BlobEntry{}, fmt.Errorf("no blob of kind %d is %d bytes long", entry.Kind, entry.Length)
	}
	if entry.Offset+entry.Length > int64(len(data)) {
		return core.BlobEntry{}, errCutShort
	}
	blob, err := unwrap(data[entry.Offset:][:entry.Length])
	if err == nil {
		err = checkHash(entry.ID, blob)
	}
	if err != nil {
		return core.BlobEntry{}, err
	}
	entry.Size = int64(len(blob))
	if entry.Kind == core.BlobManifest {
		chunks, err := manifest.Decode(blob)
		if err != nil {
			return core.BlobEntry{}, err
		}
		entry.Size = chunks.Size()
	}
	return entry, nil
}
