package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// each converts a list. An empty one becomes nil.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// ifAny converts a value, unless it is the zero one.
func ifAny[From comparable, To any](value From, convert func(From) To) (converted To) {
	var zero From
	if value != zero {
		converted = convert(value)
	}
	return converted
}

func encodeID[I ~[16]byte](id I) []byte { return id[:] }

func encodeBlobID(id core.BlobID) []byte { return id[:] }

func encodeTime(t time.Time) *timestamppb.Timestamp {
	return timestamppb.New(t.Truncate(time.Microsecond))
}

func encodeTimeIfAny(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return encodeTime(t)
}

func encodeUser(u core.User) *pb.User {
	return &pb.User{
		Id: u.ID[:], Name: u.Name, PasswordHash: u.PasswordHash, Admin: u.Admin, Disabled: u.Disabled,
		Space: u.Space[:], Created: encodeTime(u.Created),
	}
}

func encodeDevice(d core.Device) *pb.Device {
	return &pb.Device{
		Id: d.ID[:], User: d.User[:], Name: d.Name, Token: d.Token[:],
		Created: encodeTime(d.Created), LastUsed: encodeTime(d.LastUsed), Access: encodeAccess(d.Access),
	}
}

func encodeAccess(a core.Access) *pb.Access {
	return &pb.Access{Scope: string(a.Scope), Space: ifAny(a.Space, encodeID), Expires: encodeTimeIfAny(a.Expires)}
}

func encodeKey(k core.SSHKey) *pb.Key {
	return &pb.Key{Hash: k.Hash[:], User: k.User[:], Public: k.Public, Name: k.Name, Created: encodeTime(k.Created)}
}

func encodeSpace(s core.Space) *pb.Space {
	return &pb.Space{
		Id: s.ID[:], Root: s.Root[:], Head: encodePosition(s.Head), OldestSeq: s.OldestSeq, Quota: s.Quota, Tally: encodeTally(s.Tally),
		Name: s.Name, Merges: s.Merges, Base: ifAny(s.Base, encodeBase),
	}
}

func encodeBase(b core.Base) *pb.Base { return &pb.Base{Seq: b.Seq, Manifest: b.Manifest[:]} }

func encodeMember(m core.Member) *pb.Member {
	return &pb.Member{Space: m.Space[:], User: m.User[:], Scope: string(m.Scope)}
}

func encodeReplica(r core.Replica) *pb.Replica {
	return &pb.Replica{Id: r.ID[:], Space: r.Space[:], User: r.User[:], Device: ifAny(r.Device, encodeID), Created: encodeTime(r.Created)}
}

func encodeOpID(id core.OpID) *pb.OpID { return &pb.OpID{Counter: id.Counter, Replica: id.Replica[:]} }

func encodeOp(op core.LoggedOp) *pb.LoggedOp {
	return &pb.LoggedOp{
		Seq: op.Seq, Index: int64(op.Index), Id: encodeOpID(op.ID), Node: op.Node[:],
		Manifest: ifAny(op.Manifest, encodeBlobID), Device: ifAny(op.Device, encodeID), Data: op.Data,
	}
}

func encodeTally(t core.Tally) *pb.Tally {
	return &pb.Tally{Files: t.Files, Bytes: t.Bytes, RunFrom: t.RunFrom, RunFiles: t.RunFiles, RunTime: encodeTimeIfAny(t.RunTime)}
}

func encodePosition(p core.Position) *pb.Position {
	return &pb.Position{Epoch: p.Epoch[:], Seq: p.Seq, Commit: ifAny(p.Commit, encodeID), Time: encodeTimeIfAny(p.Time)}
}

var nodeKinds = map[core.Kind]pb.NodeKind{core.KindFile: pb.NodeKind_NODE_KIND_FILE, core.KindDir: pb.NodeKind_NODE_KIND_DIR}

func encodeNode(n core.Node) *pb.Node {
	return &pb.Node{
		Id: n.ID[:], Parent: n.Parent[:], Name: n.Name, Kind: nodeKinds[n.Kind],
		Version: ifAny(n.Version, encodeVersion), Deleted: n.Deleted, Seq: n.Seq, Changed: encodeTime(n.Changed),
	}
}

func encodeVersion(v core.Version) *pb.Version {
	return &pb.Version{
		Id: v.ID[:], Previous: ifAny(v.Previous, encodeID), Manifest: v.Manifest[:], Size: v.Size,
		ModTime: v.ModTime, Exec: v.Exec, Device: v.Device[:], Epoch: v.Epoch[:],
	}
}

func encodePlace(p core.Place) *pb.Place { return &pb.Place{Parent: p.Parent[:], Name: p.Name} }

func encodeSlot(s core.Slot) *pb.Slot { return &pb.Slot{Parent: s.Parent[:], Key: s.Key} }

func encodeSlottedNode(n core.SlottedNode) *pb.SlottedNode {
	return &pb.SlottedNode{Node: encodeNode(n.Node), Key: n.Key}
}

func encodeTreeView(v core.TreeView) *pb.TreeView {
	view := &pb.TreeView{Space: encodeSpace(v.Space), Nodes: each(v.Nodes, encodeSlottedNode), Versions: each(v.Versions, encodeID)}
	for folder, live := range v.Children {
		view.Children = append(view.Children, &pb.ChildCount{Folder: folder[:], Live: int64(live)})
	}
	return view
}

func encodePack(p core.Pack) *pb.Pack {
	return &pb.Pack{Id: p.ID[:], Space: p.Space[:], Size: p.Size, Created: encodeTime(p.Created)}
}

func encodeBlobEntry(e core.BlobEntry) *pb.BlobEntry {
	return &pb.BlobEntry{Kind: pb.BlobKind(e.Kind), Id: e.ID[:], Pack: e.Pack[:], Offset: e.Offset, Length: e.Length, Size: e.Size, Damaged: e.Damaged}
}

func encodeBlobRecord(b core.BlobRecord) *pb.BlobRecord {
	return &pb.BlobRecord{Entry: encodeBlobEntry(b.BlobEntry), Touched: encodeTime(b.Touched)}
}

func encodePackContents(c core.PackContents) *pb.IndexPackRequest {
	return &pb.IndexPackRequest{
		Pack: c.Pack[:], Store: ifAny(c.Store, encodeID), Entries: each(c.Entries, encodeBlobEntry),
		Needs: each(c.Needs, encodeBlobID), At: encodeTime(c.At),
	}
}

var packStates = map[core.PackState]pb.PackState{
	core.PackPending: pb.PackState_PACK_STATE_PENDING,
	core.PackIndexed: pb.PackState_PACK_STATE_INDEXED,
	core.PackRetired: pb.PackState_PACK_STATE_RETIRED,
}

func encodePackRecord(p core.PackRecord) *pb.PackRecord {
	return &pb.PackRecord{Pack: encodePack(p.Pack), State: packStates[p.State]}
}

func encodeCommit(c core.CommitRecord) *pb.CommitRecord {
	return &pb.CommitRecord{Id: c.ID[:], Seq: c.Seq, Time: encodeTime(c.Time), Device: ifAny(c.Device, encodeID), Thinned: c.Thinned}
}

func encodeStateKey(k core.StateKey) *pb.StateKey { return &pb.StateKey{Node: k.Node[:], Seq: k.Seq} }

func encodeCheckpoint(c core.Checkpoint) *pb.Checkpoint {
	return &pb.Checkpoint{Name: c.Name, Seq: c.Seq, Created: encodeTime(c.Created), Cause: string(c.Cause)}
}

func encodeReceipt(r core.Receipt) *pb.Receipt {
	return &pb.Receipt{Key: r.Key[:], Request: r.Request[:], Answer: r.Answer, Expires: encodeTime(r.Expires)}
}

func encodeLease(l core.Lease) *pb.Lease {
	return &pb.Lease{Name: l.Name, Expires: encodeTime(l.Expires)}
}

func encodeRecords(r core.Records) *pb.Records {
	return &pb.Records{
		Generation: r.Generation,
		Spaces:     each(r.Spaces, encodeSpace),
		Users:      each(r.Users, encodeUser),
		Devices: each(r.Devices, func(d core.DeviceRecord) *pb.DeviceRecord {
			return &pb.DeviceRecord{Device: encodeDevice(d.Device), Revoked: encodeTimeIfAny(d.Revoked)}
		}),
		Keys:        each(r.Keys, encodeKey),
		Packs:       each(r.Packs, encodePackRecord),
		Space:       ifAny(r.Space, encodeID),
		Commits:     each(r.Commits, encodeCommit),
		Nodes:       each(r.Nodes, encodeSlottedNode),
		History:     each(r.History, encodeNode),
		Versions:    each(r.Versions, encodeID),
		Blobs:       each(r.Blobs, encodeBlobRecord),
		Checkpoints: each(r.Checkpoints, encodeCheckpoint),
		Receipts:    each(r.Receipts, encodeReceipt),
		Members:     each(r.Members, encodeMember),
		Replicas:    each(r.Replicas, encodeReplica),
		FormerDevices: each(r.FormerDevices, func(d core.FormerDevice) *pb.DeviceName {
			return &pb.DeviceName{Device: d.ID[:], Name: d.Name}
		}),
		Ops: each(r.Ops, encodeOp),
		Frontiers: each(r.Frontiers, func(f core.FrontierRecord) *pb.FrontierRecord {
			return &pb.FrontierRecord{Seq: f.Seq, Data: f.Data}
		}),
	}
}
