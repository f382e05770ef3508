package agent

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Account is who this machine is signed in as, with the folder of one of its spaces.
type Account struct {
	Server string `json:"server"`
	User   string `json:"user"`
	Device string `json:"device"`
	Folder string `json:"folder"`
}

// account is an [Account] as it is saved, with its secret. Its Folder, Space and Root
// are those of the personal space, and empty unless that is synced.
type account struct {
	header
	Account
	Fingerprint string        `json:"fingerprint,omitempty"` // of the pinned certificate
	DeviceID    core.DeviceID `json:"device_id"`
	Token       string        `json:"token"`
	Space       core.SpaceID  `json:"space,omitzero"`
	Root        core.NodeID   `json:"root,omitzero"`
	Live        []space       `json:"live,omitempty"`
	home        Home
}

// spacesFormat has any set of spaces. Format 1 always has the personal one, and no other.
const spacesFormat = 2

func (account) newestFormat() int { return spacesFormat }

func (a account) save() error {
	a.Format = spacesFormat
	return writeDocument(a.home.path(accountFile), a)
}

// spaces returns those that are synced: the personal one, and then the others as they were added.
func (a account) spaces() (all []space) {
	if a.Folder != "" {
		all = append(all, space{Space{api.OwnSpace, a.Folder}, a.Space, a.Root, a.home})
	}
	for _, s := range a.Live {
		s.home = a.home
		all = append(all, s)
	}
	return all
}

func (a account) find(name string) (space, bool) {
	for _, s := range a.spaces() {
		if s.Name == name {
			return s, true
		}
	}
	return space{}, false
}

// put adds a space, or replaces the one of that name.
func (a *account) put(s space) {
	switch i := slices.IndexFunc(a.Live, func(other space) bool { return other.Name == s.Name }); {
	case !s.Live():
		a.Folder, a.Space, a.Root = s.Folder, s.ID, s.Root
	case i < 0:
		a.Live = append(a.Live, s)
	default:
		a.Live[i] = s
	}
}

func (a *account) drop(s space) {
	if s.Live() {
		a.Live = slices.DeleteFunc(a.Live, func(other space) bool { return other.Name == s.Name })
	} else {
		a.Folder, a.Space, a.Root = "", core.SpaceID{}, core.NodeID{}
	}
}

func (a account) client() *client.Client { return a.limitedClient(nil) }

func (a account) limitedClient(limit *client.Limit) *client.Client {
	return client.New(a.Server, a.Token, client.NewTransport(a.Fingerprint, limit))
}

func (h Home) account() (account, error) {
	const remedy = "Run `craft-cloud-agent logout --local`, then sign in again; your files stay"
	a, err := readDocument[account](h.path(accountFile), remedy)
	switch a.home = h; {
	case errors.Is(err, fs.ErrNotExist):
		return a, &Problem{CodeNotSignedIn, "this machine is not signed in", "Run `craft-cloud-agent login URL --user NAME`"}
	case err != nil:
		return a, err
	case a.Token == "", a.Folder == "" && a.Format < spacesFormat, slices.ContainsFunc(a.spaces(), space.incomplete):
		err = errors.New("its token, folder, space or root is missing")
	default:
		_, err = client.ParseServer(a.Server)
	}
	if err != nil {
		return a, damaged(h.path(accountFile), err, remedy)
	}
	return a, nil
}

func (s space) incomplete() bool {
	return s.Name == "" || !filepath.IsAbs(s.Folder) || s.ID.IsZero() || s.Root.IsZero()
}

// spaces returns those that are synced, of which there is at least one.
func (h Home) spaces() ([]space, error) {
	a, err := h.account()
	all := a.spaces()
	if err == nil && len(all) == 0 {
		err = &Problem{CodeNothingToSync, "this machine syncs no space", "`craft-cloud-agent spaces` lists them, and `craft-cloud-agent add SPACE DIR` adds one"}
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// space returns the one that a person has named, or the first for no name.
func (h Home) space(name string) (space, error) {
	all, err := h.spaces()
	if err != nil {
		return space{}, err
	}
	var synced []string
	for _, s := range all {
		if name == "" || s.Name == SpaceName(name) {
			return s, nil
		}
		synced = append(synced, s.Name)
	}
	return space{}, refuse(CodeNoSuchSpace, "this machine does not sync a space named %.80q, only %s; see `craft-cloud-agent spaces`", name, english.WordSeries(synced, "and"))
}

// SpaceName reads a name as a person typed it.
func SpaceName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// Space returns the synced space of a name, or the first for none.
func (h Home) Space(name string) (Space, error) {
	s, err := h.space(name)
	return s.Space, err
}

// Spaces returns those that are synced. Having none is a [Problem].
func (h Home) Spaces() (synced []Space, err error) {
	all, err := h.spaces()
	for _, s := range all {
		synced = append(synced, s.Space)
	}
	return synced, err
}

// askServer makes requests about the account. A refusal of what the user typed is a [Refusal].
func askServer[Answer any](h Home, ask func(*client.Client) (Answer, error)) (answer Answer, err error) {
	a, err := h.account()
	if err != nil {
		return answer, err
	}
	answer, err = ask(a.client())
	if refusal, ok := errors.AsType[*api.Error](err); ok && slices.Contains([]api.Code{api.CodeInvalid, api.CodeNotFound, api.CodeConflict, api.CodeTooLarge}, refusal.Code) {
		return answer, refuse(CodeBadRequest, "%s", refusal.Message)
	}
	return answer, h.explain(err)
}
