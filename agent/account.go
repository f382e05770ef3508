package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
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

func (a account) client() *client.Client {
	return client.New(a.Server, a.Token, client.NewTransport(a.Fingerprint))
}

func (h Home) account() (account, error) {
	const remedy = "Run `craft-cloud-agent logout --local`, then sign in again; your files stay"
	a, err := readDocument[account](h.path(accountFile), remedy)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return a, &Problem{CodeNotSignedIn, "this machine is not signed in", "Run `craft-cloud-agent login URL --user NAME`"}
	case err != nil:
		return a, err
	case a.Token == "" || a.Folder == "" || a.Space.IsZero() || a.Root.IsZero():
		err = errors.New("a field is missing")
	default:
		_, err = client.ParseServer(a.Server)
	}
	if err != nil {
		return a, damaged(h.path(accountFile), err, remedy)
	}
	return a, nil
}

// SignIn is a request to sign in.
type SignIn struct {
	Account            // Folder is absolute
	Fingerprint string // of the certificate to pin, if the user gave one
	Adopt       bool   // sync a folder that already has files
	// Trust asks the user about a certificate that the system does not know.
	Trust func(*client.CertificateError) error
	// Password is asked for only once the server is trusted.
	Password func() (string, error)
}

// Current returns who the machine is signed in as, if anyone.
func (h Home) Current() (Account, bool) {
	a, err := h.account()
	return a.Account, err == nil
}

// Login makes a device on the server and sets up the folder. Signing in again to
// the same account and folder keeps all that is known of it.
func (h Home) Login(ctx context.Context, in SignIn) (Account, error) {
	dir := folder(in.Folder)
	if err := dir.checkApart(h); err != nil {
		return Account{}, err
	}
	lock, err := h.lock(ctx)
	if err != nil {
		return Account{}, err
	}
	defer lock.Close()
	before, err := h.account()
	signedIn := err == nil
	if problem := h.diagnose(err); !signedIn && (problem == nil || problem.Code != CodeNotSignedIn) {
		return Account{}, err
	}
	if signedIn && (before.Folder != in.Folder || !strings.EqualFold(before.User, in.User)) {
		return Account{}, &Problem{CodeSignedIn, fmt.Sprintf("this machine already syncs %s as %s", before.Folder, before.User),
			"Run `craft-cloud-agent logout` first, or give another --data-dir"}
	}
	// Whose a marker is shows only after signing in. A folder without one can be refused now.
	if _, err := os.Stat(dir.private(markerFile)); err != nil && !in.Adopt {
		if err := dir.checkUnused(); err != nil {
			return Account{}, err
		}
	}
	if signedIn && before.Server == in.Server && in.Fingerprint == "" && before.client().Probe(ctx) == nil {
		in.Fingerprint = before.Fingerprint
	}

	a, err := newDevice(ctx, in)
	if err != nil {
		return Account{}, h.explain(err)
	}
	if err := h.setUp(ctx, a, in.Adopt, signedIn && before.Space == a.Space); err != nil {
		_ = a.client().RevokeDevice(ctx, a.DeviceID) // its token was never saved
		return Account{}, err
	}
	if signedIn && before.Space == a.Space {
		_ = a.client().RevokeDevice(ctx, before.DeviceID) // it may be revoked already
	}
	return a.Account, nil
}

func newDevice(ctx context.Context, in SignIn) (account, error) {
	a := account{header: thisFormat, Account: in.Account, Fingerprint: in.Fingerprint}
	err := a.client().Probe(ctx)
	if untrusted, ok := errors.AsType[*client.CertificateError](err); ok {
		if in.Fingerprint != "" {
			return a, &Problem{CodeCertificate, fmt.Sprintf("the server's certificate has the fingerprint %s, not the one given", untrusted.Fingerprint),
				"Your password was not sent. Check the address and the fingerprint with the server's admin"}
		}
		if err = in.Trust(untrusted); err == nil {
			a.Fingerprint = untrusted.Fingerprint
			err = a.client().Probe(ctx)
		}
	}
	if err != nil {
		return a, err
	}
	password, err := in.Password()
	if err != nil {
		return a, err
	}
	c, device, err := a.client().Login(ctx, api.LoginRequest{Username: in.User, Password: password, DeviceName: in.Device})
	if refusal, ok := errors.AsType[*api.Error](err); ok && (refusal.Code == api.CodeUnauthorized || refusal.Code == api.CodeInvalid) {
		return a, &Problem{CodeSignInRefused, "the server refused the sign-in: " + refusal.Message, "Try again, or ask the server's admin to reset your password"}
	}
	if err != nil {
		return a, err
	}
	space, err := c.Space(ctx)
	a.DeviceID, a.Token, a.User, a.Space, a.Root = device.DeviceID, device.Token, space.Username, space.ID, space.Root
	return a, err
}

func (h Home) setUp(ctx context.Context, a account, adopt, sameSpace bool) error {
	dir := folder(a.Folder)
	ours := dir.check(a.marker()) == nil
	if !ours && !adopt {
		if err := dir.checkUnused(); err != nil {
			return err
		}
	}
	// What was known of another folder must go before this one is marked, or its files would look deleted.
	if !ours || !sameSpace {
		if err := h.forgetState(); err != nil {
			return err
		}
	}
	if err := dir.mark(ctx, a.marker()); err != nil {
		return err
	}
	return errors.Join(writeDocument(h.path(accountFile), a), h.remove(statusFile))
}

// Logout revokes this device, unless local, and forgets the account. The files stay.
func (h Home) Logout(ctx context.Context, local bool) error {
	lock, err := h.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	a, err := h.account()
	if problem := h.diagnose(err); err != nil && (!local || problem == nil || problem.Code == CodeNotSignedIn) {
		return err
	}
	if !local {
		if err := a.client().RevokeDevice(ctx, a.DeviceID); err != nil && api.CodeOf(err) != api.CodeUnauthorized {
			return fmt.Errorf("%w; still signed in, and `logout --local` forgets the account without the server", h.explain(err))
		}
	}
	return errors.Join(h.remove(accountFile), h.forgetState())
}
