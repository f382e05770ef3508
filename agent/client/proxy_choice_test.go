package client

import (
	"net/url"
	"testing"
)

func TestWhichServersAreReachedThroughTheProxy(t *testing.T) {
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HTTPS_PROXY", "https://proxy.test")
			t.Setenv("NO_PROXY", "")
			t.Setenv(name, "NAS.test, .lan,192.0.2.0/24")
			for host, want := range map[string]bool{
				"cloud.test": true, "198.51.100.1": true, "localhost.test": true,
				"nas.test:8420": false, "box.lan": false, "192.0.2.7": false,
				"localhost": false, "LocalHost:1": false, "127.8.9.10": false, "[::1]:8420": false,
			} {
				proxy, err := proxiesFromEnvironment()(&url.URL{Scheme: "https", Host: host})
				if err != nil || (proxy != nil) != want || want && proxy.Host != "proxy.test:443" {
					t.Errorf("%s: got %v, %v", host, proxy, err)
				}
			}
		})
	}
}
