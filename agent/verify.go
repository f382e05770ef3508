package agent

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Verified says what was found to agree with the server.
type Verified struct {
	Summary string `json:"summary"`
}

// Verify compares what is known of a space with the server. A difference is a [Problem].
func (a *Agent) Verify(ctx context.Context, space string) (v Verified, err error) {
	w, err := a.workerOf(space)
	switch {
	case err != nil:
	case w.space.Live():
		err = w.withReplica(ctx, func(ctx context.Context, r *replica.Replica) (err error) {
			v.Summary, err = verifyReplica(ctx, r)
			return err
		})
	default:
		err = w.withEngine(ctx, func(ctx context.Context, e *engine.Engine) (err error) {
			v.Summary, err = w.space.verifyTree(ctx, e)
			return err
		})
	}
	return v, err
}

func verifyReplica(ctx context.Context, r *replica.Replica) (string, error) {
	found, err := r.Verify(ctx)
	summary := fmt.Sprintf("the digests of %s, %d of them made here, match the server's", english.Plural(int(found.Ops), "change", ""), found.OwnOps)
	if found.Damaged > 0 {
		summary += fmt.Sprintf("; %d of %d pieces in the cache were damaged, and are fetched again when needed", found.Damaged, found.Blobs)
	}
	return summary, err
}

func (s space) verifyTree(ctx context.Context, e *engine.Engine) (string, error) {
	differing, err := e.Differences(ctx)
	if err != nil {
		return "", err
	}
	if len(differing) > 0 {
		return "", &Problem{CodeDamagedFile, fmt.Sprintf("%s differs from the server at %s, such as %s", s.path(stateFile), english.Plural(len(differing), "path", ""), differing[0]),
			"Stop the agent, remove that file and sync again: every file is then compared with the server's, and none is deleted"}
	}
	whole, err := e.List("")
	return "the saved tree of " + english.Plural(whole.Files, "file", "") + " matches the server's; no content was read", err
}

// Hydrate fetches all of a live space's log and content, which lifts the offline limit.
func (a *Agent) Hydrate(ctx context.Context, space string) error {
	w, err := a.workerOf(space)
	if err != nil {
		return err
	}
	if !w.space.Live() {
		return refuse(CodeBadRequest, "only a live space can be hydrated; `craft-cloud-agent pin` keeps a personal space's files on this disk")
	}
	return w.withReplica(ctx, func(ctx context.Context, r *replica.Replica) error { return r.Hydrate(ctx) })
}
