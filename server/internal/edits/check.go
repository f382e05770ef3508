package edits

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// Clean refuses a write that is wrong whatever the space holds, and otherwise gives it
// its canonical form, in place.
func Clean(write api.Write) error {
	switch {
	case write.Base == "":
		return api.Errorf(api.CodeInvalid, "a write needs base, the version that it was planned on; status gives the newest")
	case write.Base == api.Head:
		return api.Errorf(api.CodeInvalid, "base cannot be head, or a write could replace what its author never saw; give the version that you read")
	case len(write.Ops) == 0:
		return api.Errorf(api.CodeInvalid, "a write needs at least one operation in ops")
	}
	for i := range write.Ops {
		if err := clean(&write.Ops[i]); err != nil {
			if refusal, ok := errors.AsType[*api.Error](err); ok {
				return api.Errorf(refusal.Code, "ops[%d]: %s", i, refusal.Message)
			}
			return api.Errorf(api.CodeInvalid, "ops[%d]: %v", i, err)
		}
	}
	return nil
}

func clean(e *api.Edit) (err error) {
	if err := checkFields(*e); err != nil {
		return err
	}
	if e.Path, err = past.CleanPath(e.Path); err != nil {
		return err
	}
	e.ModTime = e.ModTime.UTC()
	e.To, err = past.CleanPath(e.To)
	return err
}

func checkFields(e api.Edit) error {
	switch e.Kind {
	case api.EditCreate, api.EditSetContent, api.EditMkdir, api.EditMove, api.EditDelete:
	default:
		return fmt.Errorf("op is %.40q, not create, set-content, mkdir, move or delete", e.Kind)
	}
	adds := e.Kind == api.EditCreate || e.Kind == api.EditMkdir
	writes := e.Kind == api.EditCreate || e.Kind == api.EditSetContent
	switch {
	case adds && (e.Path == "" || !e.Node.IsZero()):
		return fmt.Errorf("%s needs path, and takes no node", e.Kind)
	case (e.Path == "") == e.Node.IsZero():
		return fmt.Errorf("%s needs either path or node, and not both", e.Kind)
	case e.Kind == api.EditMove && e.To == "":
		return errors.New("move needs to, the whole new path")
	case e.Kind != api.EditMove && e.To != "":
		return fmt.Errorf("%s takes no to", e.Kind)
	case writes && e.Blob.IsZero() == (e.Content == nil):
		return fmt.Errorf("%s needs either blob or content, and not both", e.Kind)
	case !writes && (!e.Blob.IsZero() || e.Content != nil || !e.ModTime.IsZero() || e.Exec != nil):
		return fmt.Errorf("%s takes no blob, content, mtime or exec", e.Kind)
	case len(e.Content) > api.MaxInlineBytes:
		return api.Errorf(api.CodeTooLarge, "content has %d bytes, and the limit is %d; post the file to blobs instead", len(e.Content), api.MaxInlineBytes)
	case !e.ModTime.IsZero() && (e.ModTime.Before(time.Unix(0, math.MinInt64)) || e.ModTime.After(time.Unix(0, math.MaxInt64))):
		return errors.New("mtime must be in the years 1678 to 2261")
	}
	return nil
}
