package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestMetricsArePrivateAndNameNobody(t *testing.T) {
	const token = "0123456789abcdef"
	r := newRig(t)
	user := r.newUser("zelda")
	user.get("/metrics").refused(api.CodeNotFound, "set a token")

	user = user.via(r.start(r.meta, server.Options{MetricsToken: token}))
	scraper := r.stranger().via(user.handler)
	scraper.get("/metrics").refused(api.CodeUnauthorized, "[metrics]")
	user.get("/metrics").refused(api.CodeUnauthorized, "[metrics]")

	content := chunk("12345")
	user.upload(content, manifestOf(content)).is(http.StatusNoContent)
	user.commit(user.create("zelda.psd", manifestOf(content))).is(http.StatusOK)
	user.get("tree").is(http.StatusOK)
	user.get("spaces/me/tree").is(http.StatusOK)
	user.get("spaces/zelda/tree").is(http.StatusNotFound)
	user.get("versions/head/files/zelda.psd").is(http.StatusOK)
	user.send("ZELDA", "/zelda", nil).is(http.StatusNotFound)

	scraper.header.Set("Authorization", "Bearer "+token)
	text := scraper.get("/metrics").is(http.StatusOK).Body.String()
	for _, line := range []string{
		`requests_total{route="tree",status="200"} 2`,
		`requests_total{route="tree",status="404"} 1`,
		`requests_total{route="batch",status="204"} 1`,
		`requests_total{route="versions/{v}/files/{path...}",status="200"} 1`,
		`requests_total{route="unknown",status="404"} 1`,
		`request_seconds_count{route="commit"} 1`,
		`requests_under_way{route="tree"} 0`,
		"stores_up 1", "spaces 1", "files 1", "file_bytes 5",
	} {
		if !strings.Contains(text, "\ncraft_cloud_"+line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	for _, unwanted := range []string{"zelda", "ZELDA", user.space.ID.String(), user.device.String(), "bytes_total 0\n# HELP craft"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("it holds %q", unwanted)
		}
	}
}
