package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// Devices lists the machines that are signed in to the account.
func (h Home) Devices(ctx context.Context) ([]api.Device, error) {
	a, err := h.account()
	if err != nil {
		return nil, err
	}
	devices, err := a.client().Devices(ctx)
	return devices, h.explain(err)
}

// RevokeDevice signs out another machine, given its ID as a person typed it.
func (h Home) RevokeDevice(ctx context.Context, id string) (api.Device, error) {
	a, err := h.account()
	if err != nil {
		return api.Device{}, err
	}
	server := a.client()
	devices, err := server.Devices(ctx)
	if err != nil {
		return api.Device{}, h.explain(err)
	}
	i := slices.IndexFunc(devices, func(d api.Device) bool { return strings.EqualFold(d.ID.String(), strings.TrimSpace(id)) })
	switch {
	case i < 0:
		return api.Device{}, fmt.Errorf("you have no device with the ID %.80q; `craft-cloud-agent devices` lists them", id)
	case devices[i].Current:
		return api.Device{}, errors.New("that is this device; `craft-cloud-agent logout` signs it out")
	}
	return devices[i], h.explain(server.RevokeDevice(ctx, devices[i].ID))
}

// ChangePassword asks for the passwords only once the server has accepted this device.
func (h Home) ChangePassword(ctx context.Context, ask func() (api.PasswordChange, error)) error {
	a, err := h.account()
	if err != nil {
		return err
	}
	server := a.client()
	if _, err := server.Space(ctx); err != nil {
		return h.explain(err)
	}
	change, err := ask()
	if err != nil {
		return err
	}
	if !utf8.ValidString(change.New) { // JSON would quietly make another password of it
		return errors.New("the new password is not UTF-8; check the encoding of your terminal or file")
	}
	err = server.ChangePassword(ctx, change)
	refusal, answered := errors.AsType[*api.Error](err)
	switch {
	case err == nil:
		return nil
	case !answered && !NeedsPerson(err):
		return fmt.Errorf("%w. The password may or may not have changed", err)
	case answered && refusal.Code == api.CodeForbidden:
		return &Problem{CodeSignInRefused, refusal.Message, "Nothing has changed. Try again, or ask the server's admin to reset your password"}
	case answered && refusal.Code == api.CodeInvalid:
		return errors.New(refusal.Message + "; nothing has changed")
	}
	return h.explain(err)
}
