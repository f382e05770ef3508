package cli

import (
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

var dnsName = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)*$`)

// host is what agents may call this machine. It asks nothing of the network.
type host struct {
	certificates.Subject
	likeliest string // the one to suggest
}

// describeHost does without whatever the system will not tell: agents pin the
// certificate itself, so its names matter only to other clients.
func describeHost(cfg config.Config) host {
	var h host
	bound, _, _ := net.SplitHostPort(cfg.Listen)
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
	if public := net.ParseIP(cfg.Domain()); public != nil {
		h.addAddress(public)
	} else {
		h.addName(cfg.Domain())
	}
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		if n, ok := network.(*net.IPNet); ok && !n.IP.IsLinkLocalUnicast() {
			h.addAddress(n.IP)
		}
	}

	// An address works on a network that has no DNS.
	reachable := slices.IndexFunc(h.Addresses, func(ip net.IP) bool { return ip.To4() != nil && ip.IsGlobalUnicast() })
	switch {
	case bound != "" && !boundIP.IsUnspecified():
		h.likeliest = bound
	case reachable >= 0:
		h.likeliest = h.Addresses[reachable].String()
	default:
		h.likeliest = h.Names[0]
	}
	return h
}

func (h *host) addName(name string) {
	if name = strings.ToLower(name); dnsName.MatchString(name) && !slices.Contains(h.Names, name) {
		h.Names = append(h.Names, name)
	}
}

func (h *host) addAddress(ip net.IP) {
	if !slices.ContainsFunc(h.Addresses, ip.Equal) {
		h.Addresses = append(h.Addresses, ip)
	}
}

// agentURL is the best guess at what agents should sign in to.
func agentURL(cfg config.Config, pair *certificates.Pair) string {
	_, port, _ := net.SplitHostPort(cfg.Listen)
	name := describeHost(cfg).likeliest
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

// loginCommand pins only a self-signed certificate. One from an authority is
// renewed, and each renewal would stop an agent that had pinned it.
func loginCommand(cfg config.Config, pair *certificates.Pair, user string) string {
	login := "craft-cloud-agent login " + shellWord(agentURL(cfg, pair)) + " --user " + user
	if pair != nil && pair.SelfSigned() && !cfg.BehindProxy {
		login += " --fingerprint " + pair.Fingerprint()
	}
	return login
}
