package auth

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// Identity is what tells this server from another that passes its challenges on.
// None of it may come from the request's headers, which that other would write.
type Identity struct {
	Certificate string // the fingerprint of the one that this process shows, if it serves TLS
	PublicURL   string
	Proxied     bool           // clients may meet a proxy's certificate, and not ours
	Local       netip.AddrPort // our end of the request's connection
}

// check refuses a statement that was made to some other server.
func (id Identity) check(said api.Statement) error {
	refuse := func(format string, args ...any) error { return api.Errorf(api.CodeForbidden, format, args...) }
	ownCertificate := id.Certificate != "" && said.Certificate == id.Certificate
	switch {
	case id.PublicURL != "" && plainURL(said.Server) != plainURL(id.PublicURL):
		return refuse("the key signed for %.200q, but this server takes keys only at %s", said.Server, id.PublicURL)
	case ownCertificate, id.PublicURL != "" && (id.Proxied || id.Certificate == ""):
		return nil
	case id.Proxied:
		// Its loopback address will not do: through the proxy, that of any machine would match.
		return refuse("this server is behind a proxy, so it takes keys only once its admin has set public_url")
	case id.Certificate != "":
		return refuse("the key signed for a certificate that is not this server's; if a proxy is in between, the server's admin must set behind_proxy and public_url")
	case !id.Local.Addr().IsLoopback() || said.Server != "http://"+id.Local.String():
		return refuse("the key signed for %.200q, which is not this server's address; if a proxy or a tunnel is in between, the server's admin must set public_url", said.Server)
	}
	return nil
}

// plainURL is the same for all spellings of an address.
func plainURL(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return text
	}
	if u.Host = strings.ToLower(u.Host); u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimRight(u.String(), "/")
}
