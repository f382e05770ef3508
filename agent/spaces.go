package agent

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// SpaceList is the spaces that the account may use, and those that it no longer may and that are still synced.
type SpaceList struct {
	Spaces []ListedSpace `json:"spaces"`
}

// ListedSpace is one of them. Scope is empty without access, and Folder unless it is synced.
type ListedSpace struct {
	Name   string        `json:"name"`
	Kind   api.SpaceKind `json:"kind"`
	Scope  core.Scope    `json:"scope,omitempty"`
	Folder string        `json:"folder,omitempty"`
}

// Spaces asks the server for them.
func (a *Agent) Spaces(ctx context.Context) (list SpaceList, err error) {
	account, err := a.home.account()
	if err != nil {
		return list, err
	}
	offered, err := account.client().Spaces(ctx)
	if err != nil {
		return list, a.home.explain(err)
	}
	for _, entry := range offered {
		listed := ListedSpace{Name: entry.Name, Kind: entry.Kind, Scope: entry.Scope}
		if synced, _ := account.find(entry.Name); synced.ID == entry.ID {
			listed.Folder = synced.Folder
		}
		list.Spaces = append(list.Spaces, listed)
	}
	for _, s := range account.Live {
		if !slices.ContainsFunc(offered, func(entry api.SpaceEntry) bool { return entry.ID == s.ID }) {
			list.Spaces = append(list.Spaces, ListedSpace{Name: s.Name, Kind: api.SpaceLive, Folder: s.Folder})
		}
	}
	return list, nil
}

// Adding is a request to sync one more space. Folder is absolute.
type Adding struct {
	Space  string `json:"space"`
	Folder string `json:"folder"`
	Adopt  bool   `json:"adopt"` // sync a folder that already has files
}

// Add sets a folder up for a space. For one that is synced there already, it mends the set-up.
func (a *Agent) Add(ctx context.Context, in Adding) (Space, error) {
	wanted := Space{SpaceName(in.Space), filepath.Clean(in.Folder)}
	if wanted.Name == "" {
		return wanted, refuse(CodeBadRequest, "the space's name is missing; `craft-cloud-agent spaces` lists them")
	}
	if err := folder(wanted.Folder).checkPath(); err != nil {
		return wanted, refuse(CodeBadRequest, "%v", err)
	}
	return wanted, a.changeAccount(ctx, func() error {
		account, err := a.home.account()
		if err != nil {
			return err
		}
		if synced, known := account.find(wanted.Name); known && synced.Folder != wanted.Folder {
			return refuse(CodeBadRequest, "%s is already synced in %s; to use another folder, run `craft-cloud-agent remove %s` first", wanted.Name, synced.Folder, console.ShellWord(wanted.Name))
		}
		if err := account.checkPlace(wanted); err != nil {
			return err
		}
		return a.home.explain(account.add(ctx, wanted, in.Adopt))
	})
}

// add looks a space up, sets up its folder, and saves the account with it.
func (a *account) add(ctx context.Context, wanted Space, adopt bool) error {
	described, err := a.client().In(wanted.Name).Space(ctx)
	if api.CodeOf(err) == api.CodeNotFound && wanted.Live() {
		return refuse(CodeNoSuchSpace, "%s is not a member of a space named %.80q; check the name, or ask the server's admin for access", a.User, wanted.Name)
	}
	if err != nil {
		return err
	}
	s := space{wanted, described.ID, described.Root, a.home}
	before, known := a.find(wanted.Name)
	if known && before.Live() && before.ID != s.ID {
		return refuse(CodeBadRequest, "the name %s now belongs to another space than the one in %s; run `craft-cloud-agent remove %s` first", s.Name, s.Folder, console.ShellWord(s.Name))
	}
	if err := s.setUp(ctx, before == s, adopt); err != nil {
		return err
	}
	a.put(s)
	return a.save()
}

// Removing is a request to stop syncing a space.
type Removing struct {
	Space string `json:"space"`
	Force bool   `json:"force"` // even though its outbox holds something
}

// Remove forgets a space. Its files stay, here and on the server.
func (a *Agent) Remove(ctx context.Context, in Removing) (removed Space, err error) {
	if in.Space == "" {
		return removed, refuse(CodeBadRequest, "the space's name is missing; `craft-cloud-agent spaces` lists them")
	}
	err = a.changeAccount(ctx, func() error {
		s, err := a.home.space(in.Space)
		if err == nil && !in.Force {
			err = s.checkSent(ctx, "remove "+console.ShellWord(s.Name))
		}
		if err != nil {
			return err
		}
		account, err := a.home.account()
		if err != nil {
			return err
		}
		account.drop(s)
		if err := account.save(); err != nil {
			return err
		}
		removed = s.Space
		return s.forget()
	})
	return removed, err
}
