package state

import (
	"encoding/binary"
	"errors"
	"io/fs"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// A record is fields of fixed sizes, with numbers big-endian, and then the name.
// Another layout needs a migration.
//
//	remote, synced   parent 16, manifest 32, revision 16, size 8, mtime 8, exec 1
//	local            parent 16, manifest 32, file ID 8, size 8, mtime 8, ctime 8, perm 4,
//	                 and 1 each for type, mount, lacks, racy and unknown
const (
	nodeFields  = 16 + 32 + 16 + 8 + 8 + 1
	localFields = 16 + 32 + 4*8 + 4 + 5
)

var errShortRecord = errors.New("a record is cut short")

func encodeNode(n *tree.Node) []byte {
	r := make([]byte, 0, nodeFields+len(n.Name))
	r = append(append(append(r, n.Parent[:]...), n.Manifest[:]...), n.Revision[:]...)
	r = appendNumbers(r, n.Size, n.ModTime)
	return append(append(r, flag(n.Exec)), n.Name...)
}

func decodeNode(r []byte, n *tree.Node) error {
	if len(r) < nodeFields {
		return errShortRecord
	}
	n.Parent, n.Manifest, n.Revision = core.NodeID(r), core.BlobID(r[16:]), core.VersionID(r[48:])
	n.Size, n.ModTime, n.Exec = number(r[64:]), number(r[72:]), r[80] != 0
	n.Name, n.Dir = string(r[nodeFields:]), n.Manifest.IsZero()
	return nil
}

func encodeLocal(l *tree.Local) []byte {
	s := l.Stat
	r := make([]byte, 0, localFields+len(l.Name))
	r = append(append(r, l.Parent[:]...), l.Manifest[:]...)
	r = appendNumbers(r, int64(s.ID), s.Size, s.ModTime, s.ChangeTime)
	r = binary.BigEndian.AppendUint32(r, uint32(s.Perm))
	r = append(r, byte(s.Type), flag(s.Mount), byte(s.Lacks), flag(l.Racy), byte(l.Unknown))
	return append(r, l.Name...)
}

func decodeLocal(r []byte, l *tree.Local) error {
	if len(r) < localFields {
		return errShortRecord
	}
	l.Parent, l.Manifest = core.NodeID(r), core.BlobID(r[16:])
	l.Stat = core.Stat{
		ID: core.FileID(number(r[48:])), Size: number(r[56:]), ModTime: number(r[64:]), ChangeTime: number(r[72:]),
		Perm: fs.FileMode(binary.BigEndian.Uint32(r[80:])), Type: core.EntryType(r[84]), Mount: r[85] != 0, Lacks: core.Lacks(r[86]),
	}
	l.Racy, l.Unknown, l.Name = r[87] != 0, tree.Reason(r[88]), string(r[localFields:])
	return nil
}

func appendNumbers(r []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		r = binary.BigEndian.AppendUint64(r, uint64(n))
	}
	return r
}

func number(field []byte) int64 { return int64(binary.BigEndian.Uint64(field)) }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
