package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Transport is how connections are protected.
type Transport int

// The transports.
const (
	PlainHTTP Transport = iota
	GivenCertificate
	OwnCertificate // self-signed, in the data folder
	ACMECertificate
)

// Transport allows plain HTTP only where no password can cross a network in it.
func (c *Config) Transport() Transport {
	host, _, _ := net.SplitHostPort(c.Listen)
	addr, _ := netip.ParseAddr(host)
	switch {
	case c.TLS.Cert != "":
		return GivenCertificate
	case c.TLS.ACME.AcceptTerms:
		return ACMECertificate
	case c.BehindProxy || addr.IsLoopback() || strings.EqualFold(host, "localhost"):
		return PlainHTTP
	default:
		return OwnCertificate
	}
}

// Network is an address, or a range such as 10.0.0.0/24.
type Network struct{ netip.Prefix }

// UnmarshalText reads either form.
func (n *Network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if addr, addrErr := netip.ParseAddr(string(text)); addrErr == nil {
		addr = addr.Unmap()
		prefix = netip.PrefixFrom(addr, addr.BitLen())
	} else if err != nil {
		return fmt.Errorf("%q is not an IP address or a range such as 10.0.0.0/24", text)
	}
	if prefix.Bits() == 0 {
		return fmt.Errorf("%q is every address, so any client could claim to be another; write the proxy's own", text)
	}
	n.Prefix = prefix
	return nil
}

// Proxies returns the networks of trusted_proxies.
func (c *Config) Proxies() []netip.Prefix {
	prefixes := make([]netip.Prefix, len(c.TrustedProxies))
	for i, network := range c.TrustedProxies {
		prefixes[i] = network.Prefix
	}
	return prefixes
}

func (c *Config) checkListen() error {
	host, port, splitErr := net.SplitHostPort(c.Listen)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil || !isHost(host) {
		return fmt.Errorf("listen is %q; write HOST:PORT, such as 127.0.0.1:8420 for this machine or 0.0.0.0:8420 for the network", c.Listen)
	}
	return nil
}

// hostName ends in a label that is not a number, which tells it from a mistyped address.
var hostName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$`)

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || text == "" || hostName.MatchString(text)
}

// checkPublicURL wants HTTPS, as only a certificate keeps others from answering at an address.
func (c *Config) checkPublicURL() error {
	if c.PublicURL == "" {
		return nil
	}
	u, err := url.Parse(c.PublicURL)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(c.PublicURL, "?# ") {
		return errors.New(`public_url must be the https:// address that agents sign in to, such as "https://files.example.com"`)
	}
	return nil
}

// checkProxies sees to it that limits on signing in know one client from another.
func (c *Config) checkProxies() error {
	trusts := len(c.TrustedProxies) > 0
	switch {
	case c.IgnoreForwardedFor && !c.BehindProxy:
		return errors.New("ignore_forwarded_for means nothing without behind_proxy; remove it")
	case c.IgnoreForwardedFor && trusts:
		return errors.New("ignore_forwarded_for contradicts trusted_proxies; keep one")
	case c.BehindProxy && !trusts && !c.IgnoreForwardedFor:
		return errors.New("behind_proxy needs the proxy's address in trusted_proxies, or a few wrong passwords " +
			"would stop everyone from signing in; set ignore_forwarded_for = true to accept that")
	}
	return nil
}
