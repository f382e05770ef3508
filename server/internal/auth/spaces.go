package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

var spaceNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Pass is a caller's admission to one space.
type Pass struct {
	Device core.Device
	User   core.User
	Space  core.Space
	// Scope is the lesser of the account's grant and the token's scope. An owner's grant is admin.
	Scope core.Scope
}

// SpaceName returns a live space's name as it is stored, or says why none can have it.
func SpaceName(typed string) (string, error) {
	if !spaceNamePattern.MatchString(typed) {
		return "", api.Errorf(api.CodeInvalid,
			"%.80q cannot name a space: use 1 to 64 ASCII letters, digits, _ and -, starting with a letter or digit", typed)
	}
	if strings.EqualFold(typed, api.OwnSpace) {
		return "", api.Errorf(api.CodeInvalid, "%q is what each account calls its personal space; give the name of a live one", api.OwnSpace)
	}
	return strings.ToLower(typed), nil
}

// AddSpace makes an empty live space, without members.
func (a *Accounts) AddSpace(ctx context.Context, name string) (space core.Space, err error) {
	space = emptySpace()
	space.Merges = strings.Join(oplog.DefaultMerges, "\n")
	if space.Name, err = SpaceName(name); err != nil {
		return core.Space{}, err
	}
	if err := a.meta.CreateSpace(ctx, space); errors.Is(err, core.ErrExists) {
		return core.Space{}, api.Errorf(api.CodeConflict, "there is already a space named %s; choose another name", space.Name)
	} else if err != nil {
		return core.Space{}, fmt.Errorf("add space %s: %w", space.Name, err)
	}
	return space, nil
}

func emptySpace() core.Space {
	return core.Space{ID: core.NewID[core.SpaceID](), Root: core.NewID[core.NodeID](), Head: core.Position{Epoch: core.NewID[core.Epoch]()}}
}

// Enter admits a device to the space that its user calls name. No name means their own.
func (a *Accounts) Enter(ctx context.Context, device core.Device, user core.User, name string) (Pass, error) {
	space, granted, err := a.findSpace(ctx, user, name)
	if err != nil {
		return Pass{}, err
	}
	if !reaches(device, space.ID) {
		return Pass{}, api.Errorf(api.CodeForbidden, "this token is for another space; GET /api/v1/spaces tells which")
	}
	return Pass{device, user, space, granted.AtMost(device.Access.Scope)}, nil
}

func reaches(device core.Device, space core.SpaceID) bool {
	return !IsToken(device) || device.Access.Space == space
}

// findSpace gives one answer for a space that is missing and one that is others'.
func (a *Accounts) findSpace(ctx context.Context, user core.User, typed string) (_ core.Space, granted core.Scope, _ error) {
	if typed == "" || strings.EqualFold(typed, api.OwnSpace) {
		space, err := a.meta.Space(ctx, user.Space)
		return space, core.ScopeAdmin, err
	}
	name, err := SpaceName(typed)
	if err != nil {
		return core.Space{}, "", NoSpace(typed)
	}
	memberships, err := a.meta.Memberships(ctx, user.ID)
	if err != nil && !errors.Is(err, core.ErrNotFound) {
		return core.Space{}, "", err
	}
	space, err := a.meta.SpaceByName(ctx, name)
	if err != nil && !errors.Is(err, core.ErrNotFound) {
		return core.Space{}, "", err
	}
	for _, membership := range memberships {
		if membership.Space == space.ID {
			return space, membership.Scope, nil
		}
	}
	return core.Space{}, "", NoSpace(typed)
}

// NoSpace is the answer to somebody who is no member of a space of that name.
func NoSpace(name string) error {
	return api.Errorf(api.CodeNotFound, "you have no space named %.80q; your own is %q, and an admin can grant you others", name, api.OwnSpace)
}

// OnlyReads is the answer to a reader who would write.
func OnlyReads(space core.Space) error {
	return api.Errorf(api.CodeForbidden, "you may only read %s; ask an admin for the scope write", space.Name)
}

// Passes lists all that Enter would give a device: for the personal space, and then by name.
func (a *Accounts) Passes(ctx context.Context, device core.Device, user core.User) ([]Pass, error) {
	memberships, err := a.meta.Memberships(ctx, user.ID)
	if err != nil {
		return nil, err
	}
	var passes []Pass
	for _, membership := range append(memberships, core.Member{Space: user.Space, Scope: core.ScopeAdmin}) {
		if !reaches(device, membership.Space) {
			continue
		}
		space, err := a.meta.Space(ctx, membership.Space)
		if err != nil {
			return nil, err
		}
		if space.Live() || space.ID == user.Space { // Any other has just been removed.
			passes = append(passes, Pass{device, user, space, membership.Scope.AtMost(device.Access.Scope)})
		}
	}
	slices.SortFunc(passes, func(a, b Pass) int { return cmp.Compare(a.Space.Name, b.Space.Name) })
	return passes, nil
}
