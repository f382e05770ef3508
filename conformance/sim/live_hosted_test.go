package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// job is a member's script, which keeps no replica and writes on whatever version it once read.
type job struct {
	*storm
	token   string
	seen    []sight
	written int
}

// sight is the tree at one version.
type sight struct {
	version api.SpaceVersion
	files   []core.Node
}

func newJob(s *storm) *job {
	s.host.addMember("job")
	return &job{storm: s, token: s.host.signIn("job", "job")}
}

// call runs beside all else.
func (j *job) call(method, route string, body []byte, then func(*httptest.ResponseRecorder)) {
	req := httptest.NewRequestWithContext(j.ctx, method, serverURL+"/api/v1/spaces/"+j.host.space.Name+"/"+route, nil)
	req.Header.Set("Authorization", "Bearer "+j.token)
	req.Header.Set("Content-Type", "application/json")
	j.written++
	label := fmt.Sprintf("job %s %03d", route, j.written)
	go func() {
		if j.pass(j.network, label) == nil {
			answer, _ := j.host.answer(req, body)
			then(answer)
		}
	}()
}

func (j *job) look() {
	j.call(http.MethodGet, "status", nil, func(answer *httptest.ResponseRecorder) {
		var status api.Status
		if json.Unmarshal(answer.Body.Bytes(), &status) != nil || status.Version == "" {
			return
		}
		files := slices.SortedFunc(maps.Values(j.ledger.tree()), func(a, b core.Node) int { return a.ID.Compare(b.ID) })
		j.seen = append(j.seen, sight{status.Version, slices.DeleteFunc(files, func(n core.Node) bool { return n.Kind == core.KindDir })})
	})
}

func (j *job) fresh() string {
	j.written++
	return fmt.Sprintf("j%03d", j.written)
}

// write saves, moves or deletes one file. It makes none, since the server would choose the ID.
func (j *job) write() {
	if len(j.seen) == 0 {
		j.look()
		return
	}
	base := pick(j.scheduler, j.seen...)
	if len(base.files) == 0 {
		j.seen = nil
		return
	}
	file := pick(j.scheduler, base.files...)
	before, after := j.ledger.text(file.Version.Manifest), ""
	edit := api.Edit{Kind: pick(j.scheduler, api.EditSetContent, api.EditSetContent, api.EditSetContent, api.EditMove, api.EditDelete), Node: file.ID}
	switch edit.Kind {
	case api.EditMove:
		edit.To, after = core.Path(j.fresh()+".txt"), before
	case api.EditSetContent:
		after = editLines(j.scheduler, before, j.fresh)
		edit.Content, edit.ModTime = []byte(after), time.Now()
		j.ledger.proposed(after)
	}
	j.note("job", fmt.Sprintf("USER %s %s %s %q", edit.Kind, file.Name, edit.To, after))
	body, err := json.Marshal(api.Write{Base: string(base.version), Ops: []api.Edit{edit}})
	must(err)
	j.call(http.MethodPost, "ops", body, func(answer *httptest.ResponseRecorder) {
		if answer.Code == http.StatusConflict {
			j.ledger.breach = fmt.Errorf("a write on an old base was refused: %s", answer.Body)
		}
		if answer.Code/100 != 4 && edit.Kind != api.EditMove {
			j.ledger.hosted(before, after)
		}
	})
}
