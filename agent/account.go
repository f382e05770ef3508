package agent

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
)

// Account is who this machine is signed in as, and what it syncs.
type Account struct {
	Server string `json:"server"`
	User   string `json:"user"`
	Device string `json:"device"`
	Folder string `json:"folder"`
}

// account is an [Account] as it is saved, with its secret.
type account struct {
	header
	Account
	Fingerprint string        `json:"fingerprint,omitempty"` // of the pinned certificate
	DeviceID    core.DeviceID `json:"device_id"`
	Token       string        `json:"token"`
	Space       core.SpaceID  `json:"space"`
	Root        core.NodeID   `json:"root"`
}

func (a account) marker() marker { return marker{thisFormat, a.Space, a.Root} }

func (a account) client() *client.Client { return a.limitedClient(nil) }

func (a account) limitedClient(limit *client.Limit) *client.Client {
	return client.New(a.Server, a.Token, client.NewTransport(a.Fingerprint, limit))
}

func (h Home) account() (account, error) {
	const remedy = "Run `craft-cloud-agent logout --local`, then sign in again; your files stay"
	a, err := readDocument[account](h.path(accountFile), remedy)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return a, &Problem{CodeNotSignedIn, "this machine is not signed in", "Run `craft-cloud-agent login URL --user NAME`"}
	case err != nil:
		return a, err
	case a.Token == "" || !filepath.IsAbs(a.Folder) || a.Space.IsZero() || a.Root.IsZero():
		err = errors.New("its token, folder, space or root is missing")
	default:
		_, err = client.ParseServer(a.Server)
	}
	if err != nil {
		return a, damaged(h.path(accountFile), err, remedy)
	}
	return a, nil
}

// Account returns who the machine is signed in as.
func (h Home) Account() (Account, error) {
	a, err := h.account()
	return a.Account, err
}
