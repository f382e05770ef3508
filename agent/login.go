package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/certs"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// SignIn is a request to sign in. Folder is absolute; it and Device have defaults.
type SignIn struct {
	Account
	// Space is the one that Folder syncs. The default is the one that it syncs already, or else the personal one.
	Space       string `json:"space,omitempty"`
	Password    string `json:"password"`
	Fingerprint string `json:"fingerprint"` // of the certificate to pin
	Adopt       bool   `json:"adopt"`       // sync a folder that already has files
	// ByKey asks for a statement to sign in place of a password, and Proof brings it back signed.
	ByKey bool       `json:"by_key,omitzero"`
	Proof *api.Proof `json:"proof,omitempty"`
}

// SignedIn is how far a sign-in came. Exactly one field is set.
type SignedIn struct {
	// Untrusted asks for the request again with that fingerprint, if the user confirms it.
	Untrusted *Certificate `json:"untrusted,omitempty"`
	// NeedsPassword means that all else is in order.
	NeedsPassword bool `json:"needs_password,omitzero"`
	// ToSign means the same, for a sign-in by key.
	ToSign  *api.Statement `json:"to_sign,omitempty"`
	Account *Account       `json:"account,omitempty"`
}

// Certificate is one that the system does not trust.
type Certificate struct {
	Fingerprint string `json:"fingerprint"`
	Changed     bool   `json:"changed"` // since this machine signed in
	Reason      string `json:"reason"`
}

// Login makes a device on the server and sets up the folder. Signing in again to
// the same account keeps every space, and all that is known of it.
func (a *Agent) Login(ctx context.Context, in SignIn) (SignedIn, error) {
	h := a.home
	before, err := h.account()
	signedIn := err == nil
	if !signedIn && codeOf(err) != CodeNotSignedIn {
		return SignedIn{}, err
	}
	if err := in.complete(before); err != nil {
		return SignedIn{}, &Refusal{CodeBadRequest, err.Error()}
	}
	wanted, dir := Space{in.Space, in.Folder}, folder(in.Folder)
	if err := cmp.Or(before.checkPlace(wanted), before.checkSame(in.User, wanted)); err != nil {
		return SignedIn{}, err
	}
	// Whose a marker is shows only after signing in. A folder without one can be refused now.
	if !dir.marked() && !in.Adopt {
		if err := dir.checkUnused(); err != nil {
			return SignedIn{}, err
		}
	}

	now := account{Account: in.Account, home: h}
	if signedIn && before.Server == in.Server {
		now.Fingerprint = before.Fingerprint
	}
	if untrusted, err := now.trustServer(ctx, in.Fingerprint); err != nil || untrusted != nil {
		return SignedIn{Untrusted: untrusted}, h.explain(err)
	}
	switch {
	case in.Proof != nil, in.Password != "":
	case in.ByKey:
		statement, err := now.client().Challenge(ctx, in.User)
		if err != nil {
			return SignedIn{}, h.explain(err)
		}
		return SignedIn{ToSign: &statement}, nil
	default:
		return SignedIn{NeedsPassword: true}, nil
	}
	if err := now.newDevice(ctx, in); err != nil {
		return SignedIn{}, h.explain(err)
	}
	if err := a.changeAccount(ctx, func() error { return now.takeOver(ctx, wanted, in.Adopt) }); err != nil {
		_ = now.client().RevokeDevice(ctx, now.DeviceID) // its token was never saved
		return SignedIn{}, h.explain(err)
	}
	if signedIn && before.sameServer(now) {
		_ = now.client().RevokeDevice(ctx, before.DeviceID) // it may be revoked already
	}
	now.Folder = wanted.Folder
	return SignedIn{Account: &now.Account}, nil
}

// checkSame refuses to sign in again as another user, or for a space or a folder that is not synced.
func (a account) checkSame(user string, wanted Space) error {
	synced, known := a.find(wanted.Name)
	all, next := a.spaces(), "Run `craft-cloud-agent logout` first, or give another --data-dir"
	switch sameUser := a.Token == "" || strings.EqualFold(a.User, user); {
	case sameUser && (len(all) == 0 || synced.Space == wanted):
		return nil
	case len(all) == 0:
		return &Problem{CodeSignedIn, "this machine is already signed in as " + a.User, next}
	case !known:
		if synced = all[0]; sameUser {
			next = "To sync another space beside it, run `craft-cloud-agent add " + console.ShellWord(wanted.Name) + " DIR`"
		}
	}
	return &Problem{CodeSignedIn, fmt.Sprintf("this machine already syncs %s as %s", synced.Folder, a.User), next}
}

// sameServer goes by the spaces, since an address can change.
func (a account) sameServer(other account) bool {
	return len(a.spaces()) == 0 && a.Server == other.Server ||
		slices.ContainsFunc(a.spaces(), func(s space) bool { return slices.Contains(other.spaces(), s) })
}

// DefaultFolder is in the user's home folder.
const DefaultFolder = "Craft Cloud"

// complete checks what was given and fills in the rest.
func (in *SignIn) complete(current account) (err error) {
	if in.Server, err = client.ParseServer(in.Server); err != nil {
		return err
	}
	if in.Fingerprint != "" {
		if !strings.HasPrefix(in.Server, "https:") {
			return errors.New("--fingerprint needs an https:// address")
		}
		if in.Fingerprint, err = certs.ParseFingerprint(in.Fingerprint); err != nil {
			return fmt.Errorf("--fingerprint: %w", err)
		}
	}
	if in.Device = cmp.Or(in.Device, current.Device); in.Device == "" {
		if in.Device, err = os.Hostname(); err != nil {
			return fmt.Errorf("%w; give --device-name", err)
		}
	}
	in.Space = cmp.Or(SpaceName(in.Space), current.spaceIn(in.Folder))
	synced, _ := current.find(in.Space)
	if in.Folder = cmp.Or(in.Folder, synced.Folder); in.Folder == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%w; give --folder", err)
		}
		in.Folder = filepath.Join(home, DefaultFolder)
	}
	switch in.Folder = filepath.Clean(in.Folder); {
	case in.User == "":
		return errors.New("the user's name is missing")
	case in.Password != "" && (in.ByKey || in.Proof != nil):
		return errors.New("sign in with a password or with a key, not both")
	case in.Proof != nil && in.Proof.Username != in.User:
		return errors.New("the proof is for another user")
	}
	return folder(in.Folder).checkPath()
}

// spaceIn names the space that a sign-in with a folder, or with none, is about.
func (a account) spaceIn(dir string) string {
	all := a.spaces()
	if len(all) == 0 {
		return api.OwnSpace
	}
	return all[max(0, slices.IndexFunc(all, func(s space) bool { return s.Folder == filepath.Clean(dir) }))].Name
}

// trustServer settles which certificate is trusted: the one given, else the one
// pinned before, else any that the system trusts. Another is for the user to confirm.
func (a *account) trustServer(ctx context.Context, given string) (*Certificate, error) {
	a.Fingerprint = cmp.Or(given, a.Fingerprint)
	err := a.client().Probe(ctx)
	untrusted, ok := errors.AsType[*client.CertificateError](err)
	if !ok {
		return nil, err
	}
	if given != "" {
		return nil, &Problem{CodeCertificate, fmt.Sprintf("the server's certificate has the fingerprint %s, not the one given", untrusted.Fingerprint),
			"Your password was not sent. Check the address and the fingerprint with the server's admin"}
	}
	// A server may have moved from its own certificate to an authority's, which will be renewed.
	if a.Fingerprint = ""; untrusted.Pinned != "" && a.client().Probe(ctx) == nil {
		return nil, nil
	}
	return &Certificate{untrusted.Fingerprint, untrusted.Pinned != "", untrusted.Error()}, nil
}

func (a *account) newDevice(ctx context.Context, in SignIn) (err error) {
	var device api.LoginResponse
	remedy := "Try again, or ask the server's admin to reset your password"
	if in.Proof == nil {
		_, device, err = a.client().Login(ctx, api.LoginRequest{Username: in.User, Password: in.Password, DeviceName: in.Device})
	} else {
		_, device, err = a.client().LoginByKey(ctx, api.KeyLoginRequest{Proof: *in.Proof, DeviceName: in.Device})
		remedy = "On a machine that is signed in, `craft-cloud-agent key add` adds a key"
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && !refusal.Disabled {
		switch what := "the server refused the sign-in: " + refusal.Message; refusal.Code {
		case api.CodeUnauthorized:
			return &Problem{CodeSignInRefused, what, remedy}
		case api.CodeForbidden:
			return &Problem{CodeSignInRefused, what, "Check the address with the server's admin"}
		case api.CodeInvalid:
			return &Problem{CodeSignInRefused, what, "Check --user and --device-name"}
		}
	}
	a.DeviceID, a.Token = device.DeviceID, device.Token
	return err
}

// takeOver saves a new sign-in in place of any before it, whose spaces it keeps.
func (a *account) takeOver(ctx context.Context, wanted Space, adopt bool) error {
	own, err := a.client().Space(ctx)
	if err != nil {
		return err
	}
	before, _ := a.home.account() // there may be none
	a.User, a.Folder, a.Space, a.Root, a.Live = own.Username, before.Folder, before.Space, before.Root, before.Live
	// A live space finds out by itself that it is on another server.
	if wanted.Live() && a.Folder != "" && a.Space != own.ID {
		return &Problem{CodeSignedIn, fmt.Sprintf("this machine already syncs %s with another server or account", a.Folder),
			"Run `craft-cloud-agent logout` first, or give another --data-dir"}
	}
	return a.add(ctx, wanted, adopt)
}
