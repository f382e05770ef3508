package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// Each decoder panics with a malformed, and so must run below checked. A
// message that is absent fails too, as a rule for want of its ID or its time.

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(malformedf(format, args...))
	}
}

func decodeID(field string, b []byte) [16]byte {
	require(len(b) == 16, "%s has %d bytes, not 16", field, len(b))
	return [16]byte(b)
}

func decodeIDIfAny(field string, b []byte) [16]byte {
	if len(b) == 0 {
		return [16]byte{}
	}
	return decodeID(field, b)
}

func decodeIDs[I ~[16]byte](field string, list [][]byte) []I {
	return each(list, func(b []byte) I { return decodeID(field, b) })
}

func decodeHash(field string, b []byte) [32]byte {
	require(len(b) == 32, "%s has %d bytes, not 32", field, len(b))
	return [32]byte(b)
}

func decodeBlobIDs(field string, list [][]byte) []core.BlobID {
	return each(list, func(b []byte) core.BlobID { return decodeHash(field, b) })
}

func decodeTime(field string, t *timestamppb.Timestamp) time.Time {
	require(t.IsValid(), "%s is absent or is not a time", field)
	return t.AsTime()
}

func decodeTimeIfAny(field string, t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return decodeTime(field, t)
}

func decodeUser(u *pb.User) core.User {
	return core.User{
		ID: decodeID("User.id", u.GetId()), Name: u.GetName(), PasswordHash: u.GetPasswordHash(), Admin: u.GetAdmin(),
		Disabled: u.GetDisabled(), Space: decodeID("User.space", u.GetSpace()), Created: decodeTime("User.created", u.GetCreated()),
	}
}

func decodeDevice(d *pb.Device) core.Device {
	return core.Device{
		ID: decodeID("Device.id", d.GetId()), User: decodeID("Device.user", d.GetUser()),
		Name: d.GetName(), Token: decodeHash("Device.token", d.GetToken()),
		Created: decodeTime("Device.created", d.GetCreated()), LastUsed: decodeTime("Device.last_used", d.GetLastUsed()),
		Access: decodeAccess(d.GetAccess()),
	}
}

// decodeAccess refuses an absent one, or a store that forgot it would give each token every right.
func decodeAccess(a *pb.Access) core.Access {
	require(a != nil, "Device.access is absent")
	return core.Access{
		Scope: core.Scope(a.GetScope()), Space: decodeIDIfAny("Access.space", a.GetSpace()),
		Expires: decodeTimeIfAny("Access.expires", a.GetExpires()),
	}
}

func decodeKey(k *pb.Key) core.SSHKey {
	return core.SSHKey{
		Hash: decodeHash("Key.hash", k.GetHash()), User: decodeID("Key.user", k.GetUser()),
		Public: k.GetPublic(), Name: k.GetName(), Created: decodeTime("Key.created", k.GetCreated()),
	}
}

func decodeSpace(s *pb.Space) core.Space {
	return core.Space{
		ID: decodeID("Space.id", s.GetId()), Root: decodeID("Space.root", s.GetRoot()),
		Head: decodePosition(s.GetHead()), OldestSeq: s.GetOldestSeq(), Quota: s.GetQuota(), Tally: decodeTally(s.GetTally()),
		Name: s.GetName(), Merges: s.GetMerges(), Base: ifAny(s.GetBase(), decodeBase),
	}
}

func decodeBase(b *pb.Base) core.Base {
	return core.Base{Seq: b.GetSeq(), Manifest: decodeHash("Base.manifest", b.GetManifest())}
}

// decodeMember refuses an empty scope, which is above all others.
func decodeMember(m *pb.Member) core.Member {
	require(m.GetScope() != "", "Member.scope is empty")
	return core.Member{Space: decodeID("Member.space", m.GetSpace()), User: decodeID("Member.user", m.GetUser()), Scope: core.Scope(m.GetScope())}
}

func decodeMembers(list *pb.MembersResponse) []core.Member {
	return each(list.GetMembers(), decodeMember)
}

func decodeReplica(r *pb.Replica) core.Replica {
	return core.Replica{
		ID: decodeID("Replica.id", r.GetId()), Space: decodeID("Replica.space", r.GetSpace()), User: decodeID("Replica.user", r.GetUser()),
		Device: decodeIDIfAny("Replica.device", r.GetDevice()), Created: decodeTime("Replica.created", r.GetCreated()),
	}
}

func decodeOpID(id *pb.OpID) core.OpID {
	return core.OpID{Counter: id.GetCounter(), Replica: decodeID("OpID.replica", id.GetReplica())}
}

func decodeOp(op *pb.LoggedOp) core.LoggedOp {
	decoded := core.LoggedOp{
		Seq: op.GetSeq(), Index: int(op.GetIndex()), ID: decodeOpID(op.GetId()), Node: decodeID("LoggedOp.node", op.GetNode()),
		Device: decodeIDIfAny("LoggedOp.device", op.GetDevice()), Data: op.GetData(),
	}
	if len(op.GetManifest()) > 0 {
		decoded.Manifest = decodeHash("LoggedOp.manifest", op.GetManifest())
	}
	return decoded
}

func decodeOps(list *pb.OpsResponse) []core.LoggedOp { return each(list.GetOps(), decodeOp) }

func decodeTally(t *pb.Tally) core.Tally {
	require(t != nil, "a tally is absent")
	return core.Tally{
		Files: t.GetFiles(), Bytes: t.GetBytes(),
		RunFrom: t.GetRunFrom(), RunFiles: t.GetRunFiles(), RunTime: decodeTimeIfAny("Tally.run_time", t.GetRunTime()),
	}
}

func decodePosition(p *pb.Position) core.Position {
	return core.Position{
		Epoch: decodeID("Position.epoch", p.GetEpoch()), Seq: p.GetSeq(),
		Commit: decodeIDIfAny("Position.commit", p.GetCommit()), Time: decodeTimeIfAny("Position.time", p.GetTime()),
	}
}

func decodeNode(n *pb.Node) core.Node {
	node := core.Node{
		ID:    decodeID("Node.id", n.GetId()),
		Place: core.Place{Parent: decodeID("Node.parent", n.GetParent()), Name: n.GetName()},
		Kind:  core.KindDir, Deleted: n.GetDeleted(), Seq: n.GetSeq(), Changed: decodeTime("Node.changed", n.GetChanged()),
	}
	if n.GetKind() == pb.NodeKind_NODE_KIND_FILE {
		node.Kind, node.Version = core.KindFile, decodeVersion(n.GetVersion())
		return node
	}
	require(n.GetKind() == pb.NodeKind_NODE_KIND_DIR, "Node.kind is %v", n.GetKind())
	require(n.GetVersion() == nil, "a folder has a Node.version")
	return node
}

func decodeVersion(v *pb.Version) core.Version {
	return core.Version{
		ID: decodeID("Version.id", v.GetId()), Previous: decodeIDIfAny("Version.previous", v.GetPrevious()),
		Manifest: decodeHash("Version.manifest", v.GetManifest()), Size: v.GetSize(), ModTime: v.GetModTime(), Exec: v.GetExec(),
		Device: decodeID("Version.device", v.GetDevice()), Epoch: decodeID("Version.epoch", v.GetEpoch()),
	}
}

func decodePlace(p *pb.Place) core.Place {
	return core.Place{Parent: decodeID("Place.parent", p.GetParent()), Name: p.GetName()}
}

func decodeSlot(s *pb.Slot) core.Slot {
	return core.Slot{Parent: decodeID("Slot.parent", s.GetParent()), Key: s.GetKey()}
}

func decodeSlottedNode(n *pb.SlottedNode) core.SlottedNode {
	return core.SlottedNode{Node: decodeNode(n.GetNode()), Key: n.GetKey()}
}

func decodeTreeView(v *pb.TreeView) core.TreeView {
	view := core.TreeView{
		Space: decodeSpace(v.GetSpace()), Nodes: each(v.GetNodes(), decodeSlottedNode),
		Children: map[core.NodeID]int{}, Versions: decodeIDs[core.VersionID]("TreeView.versions", v.GetVersions()),
	}
	for _, count := range v.GetChildren() {
		view.Children[decodeID("ChildCount.folder", count.GetFolder())] = int(count.GetLive())
	}
	return view
}

func decodePack(p *pb.Pack) core.Pack {
	return core.Pack{
		ID: decodeID("Pack.id", p.GetId()), Space: decodeID("Pack.space", p.GetSpace()),
		Size: p.GetSize(), Created: decodeTime("Pack.created", p.GetCreated()),
	}
}

func decodeBlobKind(kind pb.BlobKind) core.BlobKind {
	require(kind == pb.BlobKind_BLOB_KIND_CHUNK || kind == pb.BlobKind_BLOB_KIND_MANIFEST, "a blob's kind is %v", kind)
	return core.BlobKind(kind)
}

func decodeBlobEntry(e *pb.BlobEntry) core.BlobEntry {
	return core.BlobEntry{
		Kind: decodeBlobKind(e.GetKind()), ID: decodeHash("BlobEntry.id", e.GetId()), Pack: decodeID("BlobEntry.pack", e.GetPack()),
		Offset: e.GetOffset(), Length: e.GetLength(), Size: e.GetSize(), Damaged: e.GetDamaged(),
	}
}

func decodeBlobEntries(list *pb.BlobEntries) []core.BlobEntry {
	return each(list.GetEntries(), decodeBlobEntry)
}

func decodeBlobRecord(b *pb.BlobRecord) core.BlobRecord {
	return core.BlobRecord{BlobEntry: decodeBlobEntry(b.GetEntry()), Touched: decodeTime("BlobRecord.touched", b.GetTouched())}
}

func decodePackContents(c *pb.IndexPackRequest) core.PackContents {
	return core.PackContents{
		Pack: decodeID("pack", c.GetPack()), Store: decodeIDIfAny("store", c.GetStore()), Entries: each(c.GetEntries(), decodeBlobEntry),
		Needs: decodeBlobIDs("needs", c.GetNeeds()), At: decodeTime("at", c.GetAt()),
	}
}

func decodePackState(encoded pb.PackState) core.PackState {
	for state, known := range packStates {
		if encoded == known {
			return state
		}
	}
	panic(malformedf("a pack's state is %v", encoded))
}

func decodePackRecord(p *pb.PackRecord) core.PackRecord {
	return core.PackRecord{Pack: decodePack(p.GetPack()), State: decodePackState(p.GetState())}
}

func decodePackIDs(list *pb.PackIDs) []core.PackID {
	return decodeIDs[core.PackID]("PackIDs.packs", list.GetPacks())
}

func decodeCommit(c *pb.CommitRecord) core.CommitRecord {
	return core.CommitRecord{
		ID: decodeID("CommitRecord.id", c.GetId()), Seq: c.GetSeq(), Time: decodeTime("CommitRecord.time", c.GetTime()),
		Device: decodeIDIfAny("CommitRecord.device", c.GetDevice()), Thinned: c.GetThinned(),
	}
}

func decodeStates(list *pb.NodeHistoryResponse) []core.Node {
	return each(list.GetStates(), decodeNode)
}

func decodeStateKey(k *pb.StateKey) core.StateKey {
	return core.StateKey{Node: decodeID("StateKey.node", k.GetNode()), Seq: k.GetSeq()}
}

func decodeCheckpoint(c *pb.Checkpoint) core.Checkpoint {
	return core.Checkpoint{
		Name: c.GetName(), Seq: c.GetSeq(), Created: decodeTime("Checkpoint.created", c.GetCreated()), Cause: core.CheckpointCause(c.GetCause()),
	}
}

func decodeReceipt(r *pb.Receipt) core.Receipt {
	return core.Receipt{
		Key: decodeHash("Receipt.key", r.GetKey()), Request: decodeHash("Receipt.request", r.GetRequest()),
		Answer: r.GetAnswer(), Expires: decodeTime("Receipt.expires", r.GetExpires()),
	}
}

func decodeLease(l *pb.Lease) core.Lease {
	return core.Lease{Name: l.GetName(), Expires: decodeTime("Lease.expires", l.GetExpires())}
}

func decodeRecords(r *pb.Records) core.Records {
	decodeOwner := decodeIDIfAny
	if len(r.GetCommits())+len(r.GetNodes())+len(r.GetHistory())+len(r.GetVersions())+len(r.GetBlobs())+
		len(r.GetCheckpoints())+len(r.GetReceipts())+len(r.GetOps())+len(r.GetFrontiers()) > 0 {
		decodeOwner = decodeID
	}
	return core.Records{
		Generation: r.GetGeneration(),
		Spaces:     each(r.GetSpaces(), decodeSpace),
		Users:      each(r.GetUsers(), decodeUser),
		Devices: each(r.GetDevices(), func(d *pb.DeviceRecord) core.DeviceRecord {
			return core.DeviceRecord{Device: decodeDevice(d.GetDevice()), Revoked: decodeTimeIfAny("DeviceRecord.revoked", d.GetRevoked())}
		}),
		Keys:        each(r.GetKeys(), decodeKey),
		Packs:       each(r.GetPacks(), decodePackRecord),
		Space:       decodeOwner("Records.space", r.GetSpace()),
		Commits:     each(r.GetCommits(), decodeCommit),
		Nodes:       each(r.GetNodes(), decodeSlottedNode),
		History:     each(r.GetHistory(), decodeNode),
		Versions:    decodeIDs[core.VersionID]("Records.versions", r.GetVersions()),
		Blobs:       each(r.GetBlobs(), decodeBlobRecord),
		Checkpoints: each(r.GetCheckpoints(), decodeCheckpoint),
		Receipts:    each(r.GetReceipts(), decodeReceipt),
		Members:     each(r.GetMembers(), decodeMember),
		Replicas:    each(r.GetReplicas(), decodeReplica),
		FormerDevices: each(r.GetFormerDevices(), func(d *pb.DeviceName) core.FormerDevice {
			return core.FormerDevice{ID: decodeID("DeviceName.device", d.GetDevice()), Name: d.GetName()}
		}),
		Ops: each(r.GetOps(), decodeOp),
		Frontiers: each(r.GetFrontiers(), func(f *pb.FrontierRecord) core.FrontierRecord {
			return core.FrontierRecord{Seq: f.GetSeq(), Data: f.GetData()}
		}),
	}
}
