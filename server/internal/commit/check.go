package commit

import (
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Check refuses operations that are wrong whatever the tree holds.
func Check(ops []api.Op) error {
	if len(ops) == 0 {
		return api.Errorf(api.CodeInvalid, "a commit needs at least one operation in ops")
	}
	for i, op := range ops {
		if err := checkOp(op); err != nil {
			return api.Errorf(api.CodeInvalid, "ops[%d]: %v", i, err)
		}
	}
	return nil
}

func checkOp(op api.Op) error {
	switch op.Kind {
	case api.OpMkdir, api.OpCreate, api.OpUpdate, api.OpMove, api.OpDelete:
	default:
		return fmt.Errorf("op is %.40q, not mkdir, create, update, move or delete", op.Kind)
	}
	lacks := func(field string) error { return errors.New(string(op.Kind) + " needs " + field) }
	switch {
	case op.Node.IsZero():
		return lacks("node")
	case op.Kind == api.OpMove && (op.From.Parent.IsZero() || op.From.Name == ""):
		return lacks("from.parent and from.name")
	case op.Kind == api.OpUpdate && op.Base.IsZero():
		return lacks("base")
	case setsVersion(op) && op.Version.ID.IsZero():
		return lacks("version.id")
	case setsVersion(op) && op.Version.Manifest.IsZero():
		return lacks("version.manifest")
	case !setsPlace(op):
		return nil
	case op.To.Parent.IsZero():
		return lacks("to.parent")
	}
	if err := names.Check(op.To.Name); err != nil {
		return fmt.Errorf("%s: the name %.*q %w", op.Kind, names.MaxBytes, op.To.Name, err)
	}
	return nil
}

func setsVersion(op api.Op) bool { return op.Kind == api.OpCreate || op.Kind == api.OpUpdate }

func setsPlace(op api.Op) bool {
	return op.Kind == api.OpMkdir || op.Kind == api.OpCreate || op.Kind == api.OpMove
}
