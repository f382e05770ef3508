package past

import (
	"context"
	"encoding/base64"
	"encoding/json"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Query asks for one page of a listing.
type Query struct {
	// Version and From are names for [Reader.At]. Only a diff has From.
	Version, From string
	Path          core.Path
	Node          core.NodeID // stands for Path, in a history
	Depth         int         // of a tree; zero is all
	Limit         int
	Cursor        string
}

// cursor is where a listing goes on. It holds the versions, as their names may come to mean others.
type cursor struct {
	Listing string           `json:"l"`
	Version api.SpaceVersion `json:"v"`
	From    api.SpaceVersion `json:"f,omitzero"`
	// Order is the version whose states give a diff its order.
	Order api.SpaceVersion `json:"o,omitzero"`
	After core.Cursor      `json:"a"`
}

func (c cursor) String() string {
	text, _ := json.Marshal(c) // None of its fields can fail.
	return base64.RawURLEncoding.EncodeToString(text)
}

func badCursor() error {
	return api.Errorf(api.CodeInvalid, "this cursor is not one of this listing; send the last page's next unchanged, with the same parameters")
}

// begin returns the version that a page is read at, and where in it.
func (r Reader) begin(ctx context.Context, listing string, q Query) (Snapshot, cursor, error) {
	c := cursor{Listing: listing}
	if q.Cursor != "" {
		text, err := base64.RawURLEncoding.DecodeString(q.Cursor)
		if err != nil || json.Unmarshal(text, &c) != nil || c.Listing != listing || c.Version == "" {
			return Snapshot{}, c, badCursor()
		}
	}
	s, err := r.pin(ctx, &c.Version, q.Version)
	return s, c, err
}

// pin returns the version in a cursor's field, which on the first page it takes from name.
func (r Reader) pin(ctx context.Context, field *api.SpaceVersion, name string) (Snapshot, error) {
	if *field != "" && name == api.Head {
		name = string(*field)
	}
	s, err := r.At(ctx, name)
	if err == nil && *field != "" && *field != s.Version {
		err = badCursor()
	}
	*field = s.Version
	return s, err
}
