package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// clientAddress follows X-Forwarded-For back through trusted proxies, and no further:
// whatever stands before that, the client wrote itself.
func clientAddress(r *http.Request, proxies []netip.Prefix) netip.Addr {
	client := parseAddress(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		trusted := slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(client) })
		forwarded := parseAddress(strings.TrimSpace(hop))
		if !trusted || !forwarded.IsValid() {
			break
		}
		client = forwarded
	}
	return client
}

// parseAddress takes an address with or without a port. All else gives the zero Addr.
func parseAddress(text string) netip.Addr {
	addr, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	return addr.Unmap().WithZone("")
}
