package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/core"
)

const connectTimeout = 10 * time.Second

var errSignIn = errors.New("the server refused the sign-in")

// dialer opens connections, one at a time.
type dialer struct {
	address, user string
	auth          []ssh.AuthMethod
	pin           pin
	timeout       time.Duration
	keyType       string // of the host key that matched last
}

// dial asks for each type of host key in turn until one matches. A server shows
// one key per connection, and a fingerprint does not tell which type it is of.
func (d *dialer) dial(ctx context.Context) (*conn, error) {
	algorithms := hostKeyAlgorithms(d.keyType)
	var shown []ssh.PublicKey
	for len(algorithms) > 0 {
		c := newConn(ctx, d.timeout)
		err := d.connect(c, algorithms)
		if err == nil {
			return c, nil
		}
		c.cut(err)
		c.silence.Stop()
		if unknown, ok := errors.AsType[unknownKey](err); ok {
			shown = append(shown, unknown.key)
			algorithms = slices.DeleteFunc(algorithms, func(name string) bool { return keyTypeOf(name) == unknown.key.Type() })
			if d.pin.matches != nil {
				continue
			}
		} else if _, noMore := errors.AsType[*ssh.AlgorithmNegotiationError](err); !noMore || len(shown) == 0 {
			return nil, err
		}
		break
	}
	return nil, d.pin.refuse(shown)
}

func (d *dialer) connect(c *conn, algorithms []string) error {
	socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(c.ctx, "tcp", d.address)
	if err != nil {
		return fmt.Errorf("%w: cannot connect (%s); check host and port, and that SSH is turned on there", core.ErrUnavailable, err.Error())
	}
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })

	link, channels, requests, err := ssh.NewClientConn(socket, d.address, &ssh.ClientConfig{
		User:              d.user,
		Auth:              d.auth,
		HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			if d.pin.matches == nil || !d.pin.matches(host, remote, key) {
				return unknownKey{key}
			}
			return nil
		},
	})
	if err != nil {
		return d.explainHandshake(cmp.Or(c.lost(), err))
	}
	d.keyType = keyTypeOf(link.(ssh.AlgorithmsConnMetadata).Algorithms().HostKey)
	if err := c.startSession(ssh.NewClient(link, channels, requests)); err != nil {
		return fmt.Errorf("%w: signed in, but SFTP did not start (%w); turn it on for this user, "+
			"and see that their shell prints nothing at sign-in", core.ErrUnavailable, err)
	}
	return nil
}

func (d *dialer) explainHandshake(err error) error {
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return fmt.Errorf("%w; update the server's SSH", err)
	}
	// The library has no type for either of these.
	if text := err.Error(); strings.Contains(text, "unable to authenticate") || strings.Contains(text, "Too many authentication failures") {
		return fmt.Errorf("%w of %q; check user, and private_key or password (%w)", errSignIn, d.user, err)
	}
	return fmt.Errorf("%w: %w; check that the port is SSH's, and that the server has not blocked this address", core.ErrUnavailable, err)
}
