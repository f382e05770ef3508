package cli

import (
	"crypto/tls"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

var dnsName = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)*$`)

// host is what agents may call this machine. It asks nothing of the network.
type host struct {
	names     []string
	addresses []net.IP
	likeliest string // the one to suggest
}

// describeHost does without whatever the system will not tell: agents pin the
// certificate itself, so its names matter only to other clients.
func describeHost(listen string) host {
	var h host
	bound, _, _ := net.SplitHostPort(listen)
	boundIP := net.ParseIP(bound)
	name, _ := os.Hostname()
	if boundIP == nil {
		h.addName(bound)
	} else if !boundIP.IsUnspecified() {
		h.addAddress(boundIP)
	}
	h.addName(name)
	if !strings.Contains(name, ".") {
		h.addName(name + ".local")
	}
	h.addName("localhost")
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		if n, ok := network.(*net.IPNet); ok && !n.IP.IsLinkLocalUnicast() {
			h.addAddress(n.IP)
		}
	}

	// An address works on a network that has no DNS.
	reachable := slices.IndexFunc(h.addresses, func(ip net.IP) bool { return ip.To4() != nil && ip.IsGlobalUnicast() })
	switch {
	case bound != "" && !boundIP.IsUnspecified():
		h.likeliest = bound
	case reachable >= 0:
		h.likeliest = h.addresses[reachable].String()
	default:
		h.likeliest = h.names[0]
	}
	return h
}

func (h *host) addName(name string) {
	if name = strings.ToLower(name); dnsName.MatchString(name) && !slices.Contains(h.names, name) {
		h.names = append(h.names, name)
	}
}

func (h *host) addAddress(ip net.IP) {
	if !slices.ContainsFunc(h.addresses, ip.Equal) {
		h.addresses = append(h.addresses, ip)
	}
}

// agentURL is the best guess at what agents should sign in to.
func agentURL(cfg config.Config, pair *tls.Certificate) string {
	_, port, _ := net.SplitHostPort(cfg.Listen)
	name := describeHost(cfg.Listen).likeliest
	switch {
	case cfg.PublicURL != "":
		return cfg.PublicURL
	case cfg.BehindProxy:
		return "https://YOUR-PROXY"
	case pair == nil:
		return "http://" + net.JoinHostPort(name, port)
	case cfg.Transport() == config.GivenCertificate && pair.Leaf.VerifyHostname(name) != nil && len(pair.Leaf.DNSNames) > 0:
		name = strings.Replace(pair.Leaf.DNSNames[0], "*", "NAME", 1)
	}
	return "https://" + net.JoinHostPort(name, port)
}
