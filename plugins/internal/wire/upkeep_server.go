package wire

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func (s metaServer) ListBlobs(ctx context.Context, r *pb.ListBlobsRequest) (*pb.ListBlobsResponse, error) {
	blobs, err := s.store().ListBlobs(ctx, decodeID("space", r.Space), core.BlobQuery{
		Kind: decodeBlobKind(r.Kind), After: decodeHash("after", r.After), Limit: int(r.Limit), OnlyDamaged: r.OnlyDamaged,
	})
	return &pb.ListBlobsResponse{Blobs: each(blobs, encodeBlobRecord)}, err
}

func (s metaServer) CondemnBlobs(ctx context.Context, r *pb.CondemnBlobsRequest) (*pb.Number, error) {
	condemned, err := s.store().CondemnBlobs(ctx, decodeID("space", r.Space), each(r.Blobs, decodeBlobRecord))
	return &pb.Number{Value: int64(condemned)}, err
}

func (s metaServer) SetDamaged(ctx context.Context, r *pb.SetDamagedRequest) (*none, error) {
	return &none{}, s.store().SetDamaged(ctx, decodeID("space", r.Space), each(r.Entries, decodeBlobEntry), r.Damaged)
}

func (s metaServer) MoveBlobs(ctx context.Context, r *pb.MoveBlobsRequest) (*none, error) {
	return &none{}, s.store().MoveBlobs(ctx, decodeIDs[core.PackID]("from", r.From), decodePackContents(r.To))
}

func (s metaServer) ListPacks(ctx context.Context, r *pb.ListPacksRequest) (*pb.ListPacksResponse, error) {
	packs, err := s.store().ListPacks(ctx, decodeID("after", r.After), int(r.Limit))
	return &pb.ListPacksResponse{Packs: each(packs, encodePackRecord)}, err
}

func (s metaServer) RetirePacks(ctx context.Context, r *pb.RetirePacksRequest) (*pb.PackIDs, error) {
	retired, err := s.store().RetirePacks(ctx, decodeIDs[core.PackID]("packs", r.Packs), decodePackState(r.From))
	return &pb.PackIDs{Packs: each(retired, encodeID)}, err
}

func (s metaServer) ForgetPacks(ctx context.Context, r *pb.PackIDs) (*none, error) {
	return &none{}, s.store().ForgetPacks(ctx, decodePackIDs(r))
}

func (s metaServer) Generation(ctx context.Context, _ *none) (*pb.Number, error) {
	generation, err := s.store().Generation(ctx)
	return &pb.Number{Value: generation}, err
}

func (s metaServer) RaiseGeneration(ctx context.Context, r *pb.Number) (*none, error) {
	return &none{}, s.store().RaiseGeneration(ctx, r.Value)
}

func (s metaServer) SetLease(ctx context.Context, r *pb.SetLeaseRequest) (*none, error) {
	return &none{}, s.store().SetLease(ctx, decodeLease(r.Lease), decodeTimeIfAny("was", r.Was), decodeTime("now", r.Now))
}

func (s metaServer) Leases(ctx context.Context, r *pb.LeasesRequest) (*pb.LeasesResponse, error) {
	leases, err := s.store().Leases(ctx, decodeTime("now", r.Now))
	return &pb.LeasesResponse{Leases: each(leases, encodeLease)}, err
}
