package postgres

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/craft-cloud/craft-cloud/core"
)

// channel is where a trigger announces each space that changes, by its ID in hex.
const channel = "craft_cloud_spaces"

const reconnectPause = time.Second

// listener hears of other processes' commits, on a connection of its own.
type listener struct{ config *pgx.ConnConfig }

// run is [sqlstore.Options.Listen]. It reports no failure: polling covers the gap,
// and tells the waiters if the database is away.
func (l listener) run(ctx context.Context, changed func(core.SpaceID), missed func()) {
	for {
		l.listenUntilCut(ctx, changed, missed)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectPause):
		}
	}
}

func (l listener) listenUntilCut(ctx context.Context, changed func(core.SpaceID), missed func()) {
	conn, err := pgx.ConnectConfig(ctx, l.config)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return
	}
	missed()
	for {
		notice, err := conn.WaitForNotification(ctx) // TCP keep-alives end it if the server vanishes.
		if err != nil {
			return
		}
		if id, err := hex.DecodeString(notice.Payload); err == nil && len(id) == len(core.SpaceID{}) {
			changed(core.SpaceID(id))
		}
	}
}
