package agent

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/replica"
)

func TestWorkInAnOutboxIsNeverSafe(t *testing.T) {
	earlier := time.Unix(1e9, 0)
	for _, state := range []State{Stopped, Idle, Syncing, Offline, Paused} {
		for _, offline := range []error{nil, errors.New("no route")} {
			engines := Activity{State: state, LastSynced: earlier.Add(time.Hour)}
			now := engines.withReplica(replica.Status{Outbox: 1, Offline: offline}, earlier)
			if grade, summary := now.judge(false); grade >= safeWithRemark || now.State == Idle || !now.LastSynced.Equal(earlier) {
				t.Errorf("%s, offline %v: %s since %v: %s", state, offline, now.State, now.LastSynced, summary)
			}
		}
	}
}

func TestTheSummaryIsThatOfTheWorstSpace(t *testing.T) {
	var spaces []SpaceStatus
	for _, next := range []struct {
		name string
		now  Activity
		want string
	}{
		{"me", Activity{State: Idle}, "Your work is safe: all of it is on the server."},
		{"film", Activity{State: Offline}, "The agent is offline, and keeps trying."},
		{"game", Activity{State: Syncing, Replication: Replication{Outbox: 2}}, "Not safe yet in game: 2 changes are still to reach the server."},
		{"book", Activity{State: Paused, Problem: &Problem{}}, "in book: syncing needs you, and nothing has been synced yet. See also game."},
	} {
		grade, summary := next.now.judge(false)
		spaces = append(spaces, SpaceStatus{Space{Name: next.name}, Condition{Safe: grade >= safeWithRemark, Summary: summary, Activity: next.now}})
		if allSafe, got := judgeAll(spaces, false); !strings.HasSuffix(got, next.want) || allSafe != strings.HasPrefix(got, "Your work is safe") {
			t.Errorf("with %s: %t, %s", next.name, allSafe, got)
		}
	}
}
