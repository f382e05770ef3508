package wire

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func (c metaClient) ListBlobs(ctx context.Context, space core.SpaceID, query core.BlobQuery) ([]core.BlobRecord, error) {
	return ask(ctx, c.rpc.ListBlobs, &pb.ListBlobsRequest{
		Space: space[:], Kind: pb.BlobKind(query.Kind), After: query.After[:], Limit: int64(query.Limit), OnlyDamaged: query.OnlyDamaged,
	}, func(r *pb.ListBlobsResponse) []core.BlobRecord {
		return each(r.Blobs, decodeBlobRecord)
	})
}

func (c metaClient) CondemnBlobs(ctx context.Context, space core.SpaceID, blobs []core.BlobRecord) (int, error) {
	return ask(ctx, c.rpc.CondemnBlobs, &pb.CondemnBlobsRequest{Space: space[:], Blobs: each(blobs, encodeBlobRecord)}, func(r *pb.Number) int {
		return int(r.Value)
	})
}

func (c metaClient) SetDamaged(ctx context.Context, space core.SpaceID, entries []core.BlobEntry, damaged bool) error {
	return tell(ctx, c.rpc.SetDamaged, &pb.SetDamagedRequest{Space: space[:], Entries: each(entries, encodeBlobEntry), Damaged: damaged})
}

func (c metaClient) MoveBlobs(ctx context.Context, from []core.PackID, to core.PackContents) error {
	return tell(ctx, c.rpc.MoveBlobs, &pb.MoveBlobsRequest{From: each(from, encodeID), To: encodePackContents(to)})
}

func (c metaClient) ListPacks(ctx context.Context, after core.PackID, limit int) ([]core.PackRecord, error) {
	return ask(ctx, c.rpc.ListPacks, &pb.ListPacksRequest{After: after[:], Limit: int64(limit)}, func(r *pb.ListPacksResponse) []core.PackRecord {
		return each(r.Packs, decodePackRecord)
	})
}

func (c metaClient) RetirePacks(ctx context.Context, packs []core.PackID, from core.PackState) ([]core.PackID, error) {
	return ask(ctx, c.rpc.RetirePacks, &pb.RetirePacksRequest{Packs: each(packs, encodeID), From: packStates[from]}, decodePackIDs)
}

func (c metaClient) ForgetPacks(ctx context.Context, packs []core.PackID) error {
	return tell(ctx, c.rpc.ForgetPacks, &pb.PackIDs{Packs: each(packs, encodeID)})
}

func (c metaClient) Generation(ctx context.Context) (int64, error) {
	return ask(ctx, c.rpc.Generation, &none{}, (*pb.Number).GetValue)
}

func (c metaClient) RaiseGeneration(ctx context.Context, to int64) error {
	return tell(ctx, c.rpc.RaiseGeneration, &pb.Number{Value: to})
}

func (c metaClient) SetLease(ctx context.Context, lease core.Lease, was, now time.Time) error {
	return tell(ctx, c.rpc.SetLease, &pb.SetLeaseRequest{Lease: encodeLease(lease), Was: encodeTimeIfAny(was), Now: encodeTime(now)})
}

func (c metaClient) Leases(ctx context.Context, now time.Time) ([]core.Lease, error) {
	return ask(ctx, c.rpc.Leases, &pb.LeasesRequest{Now: encodeTime(now)}, func(r *pb.LeasesResponse) []core.Lease {
		return each(r.Leases, decodeLease)
	})
}
