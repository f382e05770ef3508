// Package backup saves a running server into a folder, and brings it back from there.
//
// A folder holds these objects:
//
//	format/v1/SPACE     empty. The layout's version, and a space of the server that it belongs to
//	records/HASH        a piece of the export: core.Records as lines of JSON, gzipped
//	packs/XX/ID         a pack whose indexed blobs were all intact when it was copied
//	damaged/ID          what could be read of any other
//	whole/SERIAL-HASH   a [Backup] as JSON. It is written last, and the highest counts
//
// Nothing that the highest needs is deleted until there is a higher one.
package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
)

const (
	formatPrefix  core.Key = "format/v" // of whatever version
	ownerPrefix            = formatPrefix + "1/"
	recordsPrefix core.Key = "records/"
	damagedPrefix core.Key = "damaged/"
	wholePrefix   core.Key = "whole/"
)

// ErrNoneWhole means that no backup into a folder has ever finished.
var ErrNoneWhole = errors.New("it holds no finished backup; run `backup` again, or name another folder")

// Backup is one whole backup.
type Backup struct {
	Serial       int       `json:"serial"`
	Created      time.Time `json:"created"`
	MetadataOnly bool      `json:"metadata_only,omitzero"`
	Pieces       []Piece   `json:"pieces"`
	// Heads and Generation say how far the database had come.
	Heads      []Head `json:"heads"`
	Generation int64  `json:"generation"`
	// Certificate is the one that the server made for itself, with its key, if any.
	Certificate []byte `json:"certificate,omitempty"`

	dir core.BlobBackend
}

// Piece is one object of the export.
type Piece struct {
	Hash core.BlobID `json:"hash"`
	Size int64       `json:"size"`
}

func (p Piece) key() core.Key { return recordsPrefix + core.Key(p.Hash.String()) }

func damagedKey(pack core.PackID) core.Key { return damagedPrefix + core.Key(pack.String()) }

func wholeKey(serial int, encoded []byte) core.Key {
	return core.Key(fmt.Sprintf("%s%010d-%s", wholePrefix, serial, core.HashBlob(encoded)))
}

// Open finds the newest whole backup in dir.
func Open(ctx context.Context, dir core.BlobBackend) (*Backup, error) {
	if _, err := readOwner(ctx, dir); err != nil {
		return nil, err
	}
	sizes, err := packs.Sizes(ctx, dir, wholePrefix)
	if err != nil {
		return nil, err
	}
	if len(sizes) == 0 {
		return nil, ErrNoneWhole
	}
	key := slices.Max(slices.Collect(maps.Keys(sizes)))
	encoded := make([]byte, sizes[key])
	if err := dir.Get(ctx, key, 0, encoded); err != nil {
		return nil, err
	}
	b := &Backup{dir: dir}
	if json.Unmarshal(encoded, b) != nil || wholeKey(b.Serial, encoded) != key {
		return nil, fmt.Errorf("its file %s is damaged; delete that file, and run `backup` again", key)
	}
	return b, nil
}

// markWhole returns the key that it wrote.
func (b *Backup) markWhole(ctx context.Context) (core.Key, error) {
	encoded, err := json.Marshal(b)
	if err != nil {
		return "", err
	}
	key := wholeKey(b.Serial, encoded)
	return key, packs.Write(ctx, b.dir, key, encoded)
}

// readOwner returns the zero ID if dir has never been used for a backup.
func readOwner(ctx context.Context, dir core.BlobBackend) (owner core.SpaceID, _ error) {
	for object, err := range dir.List(ctx, formatPrefix) {
		if err != nil {
			return owner, err
		}
		id, known := strings.CutPrefix(string(object.Key), string(ownerPrefix))
		if !known {
			return owner, fmt.Errorf("it was %w", core.ErrNewerFormat)
		}
		if err := owner.UnmarshalText([]byte(id)); err != nil {
			return owner, fmt.Errorf("its file %s is no part of a backup; delete that file", object.Key)
		}
	}
	return owner, nil
}

// ErrForeign means that a folder is in use for something else.
var ErrForeign = errors.New("it is not empty, and is not a backup; name an empty or a new folder")

// claim makes an empty dir the given server's, and refuses one that is not.
func claim(ctx context.Context, dir core.BlobBackend, spaces []core.Space) error {
	switch owner, err := readOwner(ctx, dir); {
	case err != nil || hasSpace(spaces, owner):
		return err
	case !owner.IsZero():
		return errors.New("it holds the backup of another server; give each server a folder of its own")
	}
	for _, err := range dir.List(ctx, "") {
		if err != nil {
			return err
		}
		return ErrForeign
	}
	return dir.Put(ctx, ownerPrefix+core.Key(oldest(spaces).String()), nil)
}

func hasSpace(spaces []core.Space, id core.SpaceID) bool {
	return slices.ContainsFunc(spaces, func(s core.Space) bool { return s.ID == id })
}

// oldest returns the space that every older copy of the database has too.
func oldest(spaces []core.Space) core.SpaceID {
	return slices.MinFunc(spaces, func(a, b core.Space) int { return a.ID.Compare(b.ID) }).ID
}
