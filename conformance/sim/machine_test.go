package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

const serverURL = "http://127.0.0.1"

// disks are the kinds that a machine may have.
var disks = map[string]memfs.Options{
	"":        {},
	"coarse":  {Granularity: 2 * time.Second},
	"mac":     {FoldCase: true, HideWriters: true},
	"windows": {FoldCase: true, BlockInUse: true, NoExchange: true, ProtectReadOnly: true, Lacks: core.LacksExec},
	"exfat":   {FoldCase: true, Granularity: 2 * time.Second, NoChangeTime: true, NoExchange: true, Lacks: core.LacksExec | core.LacksLastingID},
}

// machine is a computer with a disk, a user and an agent that may be running.
type machine struct {
	w     *world
	name  string
	disk  *memfs.Fs
	user  memfs.User
	state *state.DB
	link  link
	token string
	seat  *seat      // nil in a personal space
	dice  *rand.Rand // the agent's own
	ids   uint64

	agent    *run
	hints    []core.Hint // on their way to its watcher
	activity agent.Activity
	approval string
	errand   request // takes the place of the next sync
	log      strings.Builder
	// changes counts what the agent has done to the user's files.
	changes int
	// changesAtRest is that count when the agent last gave its memory back.
	changesAtRest int
	// resolving is set while the agent carries out `resolve`.
	resolving bool
	// takenOut holds the places in its own folder where the agent has put files of the user's.
	takenOut map[core.Path]core.FileID
	// renamed holds the files to which the user has given another name in the same folder.
	renamed map[core.FileID]bool
}

type request = func(context.Context, *engine.Engine) error

// run is one life of an agent.
type run struct {
	life
	cancel   context.CancelFunc
	engine   *engine.Engine
	replica  *replica.Replica
	watcher  watcher
	requests chan agent.Request
	ended    bool
	err      error
}

func newMachine(w *world, name string, disk memfs.Options) *machine {
	m, account := blankMachine(w, name, disk), user
	if w.host.space.Live() {
		account = "user-" + name
		m.seat = newSeat(w, w.host.addMember(account))
	}
	m.token = w.host.signIn(account, name)
	return m
}

func blankMachine(w *world, name string, disk memfs.Options) *machine {
	m := &machine{w: w, name: name, takenOut: map[core.Path]core.FileID{}, renamed: map[core.FileID]bool{}, dice: rand.New(rand.NewPCG(w.dice.Uint64(), 0))}
	disk.OnHint = func(hint core.Hint) {
		if m.agent != nil && m.agent.watcher != nil {
			m.hints = append(m.hints, hint)
		}
	}
	m.disk = memfs.New(disk)
	m.user = m.disk.User()
	must(m.disk.Mkdir(names.Private))
	m.disk.Sync()

	var err error
	m.state, err = state.OpenMemory(w.ctx)
	must(err)
	return m
}

// newID rises, as real IDs do, and is drawn from the seed.
func (m *machine) newID() (id [16]byte) {
	m.ids++
	binary.BigEndian.PutUint64(id[:], uint64(time.Since(m.w.started).Milliseconds())<<24|m.ids)
	binary.BigEndian.PutUint64(id[8:], m.dice.Uint64())
	return id
}

// start runs the agent's loop, or else one sync.
func (m *machine) start(continuous bool) {
	if m.agent != nil {
		return
	}
	r := &run{life: life{name: m.name}}
	ctx, cancel := context.WithCancel(m.w.ctx)
	r.cancel, m.agent, m.activity = cancel, r, agent.Activity{State: agent.Syncing}
	if continuous {
		r.watcher, r.requests = make(watcher, 1<<12), make(chan agent.Request, 1<<8)
	}
	go func() {
		if r.err = m.w.pass(&r.life, "start"); r.err == nil {
			r.err = m.work(ctx, r, continuous)
		}
		r.ended = true
	}()
}

func (m *machine) work(ctx context.Context, r *run, continuous bool) error {
	output := io.Writer(&m.log)
	if m.w.trace != nil {
		output = io.MultiWriter(output, m.w.trace)
	}
	log := hclog.New(&hclog.LoggerOptions{Name: m.name, Output: output, DisableTime: true})
	server := client.New(serverURL, m.token, wire{m, &r.life})
	remote, probe := engine.Remote(server), server.Probe
	if m.seat != nil {
		var err error
		if r.replica, err = m.openReplica(ctx, &r.life, server, log); err != nil {
			return err
		}
		defer r.replica.Close()
		m.seat.promise()
		remote, probe = gatedReplica{r.replica, m, &r.life}, r.replica.Probe
	}
	jobs := 0
	e, err := engine.Open(ctx, engine.Config{
		Disk: gatedDisk{m.disk, m, &r.life}, Remote: watchedRemote{remote, m}, State: gatedState{m.state, m.w, &r.life},
		Root: m.w.host.space.Root, Device: m.name, Log: log, Now: time.Now, NewID: m.newID, Continuous: continuous,
		PreviewAbove: m.w.previewAbove, CloudOnlyAbove: m.w.cloudOnlyAbove,
		CheckFolder: func() error { return m.w.pass(&r.life, "check folder") },
		Schedule: func(job func()) {
			jobs++
			label := fmt.Sprintf("job %06d", jobs)
			go func() {
				if m.w.pass(&r.life, label) == nil {
					job()
				}
			}()
		},
	})
	if err != nil {
		return err
	}
	if r.engine = e; !continuous {
		return m.syncOnce(ctx, e)
	}
	loop := agent.Loop{
		Engine: e, Log: log, Probe: probe, Random: m.dice.Float64,
		Rest:     func() { m.changesAtRest = m.changes },
		Watch:    func() (core.Watcher, error) { return r.watcher, nil },
		Publish:  func(now agent.Activity) { m.activity = now },
		Requests: r.requests,
	}
	return loop.Run(ctx)
}

func (m *machine) syncOnce(ctx context.Context, e *engine.Engine) error {
	if do := m.errand; do != nil {
		m.errand = nil
		return errors.Join(e.CatchUp(ctx), do(ctx, e), e.Close(ctx))
	}
	err := agent.Settle(ctx, e)
	if err == nil && m.approval != "" && e.Approve(m.approval) {
		err = agent.Settle(ctx, e)
	}
	m.approval, m.activity = "", agent.Activity{State: agent.Stopped, Report: e.Report()}
	return errors.Join(err, e.Close(ctx))
}

// approve lets a set of deletions go: now, or else in the next sync.
func (m *machine) approve(set string) {
	if m.agent == nil || m.agent.requests == nil {
		m.approval = set
		return
	}
	m.request(func(_ context.Context, e *engine.Engine) error {
		e.Approve(set)
		return nil
	})
}

// request hands work to the agent's loop, if that runs.
func (m *machine) request(do request) <-chan error {
	answer := make(chan error, 1)
	if m.agent != nil && m.agent.requests != nil {
		m.agent.requests <- agent.Request{Answer: answer, Do: do}
	}
	return answer
}

// await lets the system work until a request is answered.
func (m *machine) await(do request) error {
	answer := m.request(do)
	if !m.w.runUntil(time.Minute, func() bool { return len(answer) > 0 }) {
		fail("%s does not answer", m.name)
	}
	return <-answer
}

func (m *machine) paces() [2]engine.Pace {
	if m.agent == nil || m.agent.engine == nil {
		return [2]engine.Pace{}
	}
	progress := m.agent.engine.Progress()
	return [2]engine.Pace{progress.Up, progress.Down}
}

// stop ends the agent as kill -9 does.
func (m *machine) stop() {
	if r := m.agent; r != nil {
		if m.seat != nil {
			m.w.settle()
			defer m.seat.putBack(m.seat.image()) // closing would tidy up
		}
		m.agent, m.hints = nil, nil
		r.dead.Store(true)
		r.cancel()
		m.w.kill(&r.life)
	}
}

func (m *machine) cutPower() {
	m.stop()
	if m.disk.Crash(m.w.dice); m.seat != nil {
		m.seat.cutPower(m.w.dice)
	}
}

func (m *machine) lacks(what core.Lacks) bool {
	root, err := m.disk.Stat("")
	must(err)
	return root.Lacks&what != 0
}

func (m *machine) deliverHint() {
	select {
	case m.agent.watcher <- m.hints[0]:
		m.hints = m.hints[1:]
	default:
		<-m.agent.watcher
		m.hints = []core.Hint{{Kind: core.HintLost}}
	}
}

// items lists what the user sees.
func (m *machine) items() (items []memfs.Item) {
	for _, item := range m.disk.Snapshot() {
		if !isPrivate(item.Path) {
			items = append(items, item)
		}
	}
	return items
}

// itemAt returns what is at path, whatever its permissions, or the zero item.
func (m *machine) itemAt(path core.Path) memfs.Item {
	for _, item := range m.disk.Snapshot() {
		if item.Path == path || m.disk.Traits().FoldsCase && strings.EqualFold(string(item.Path), string(path)) {
			return item
		}
	}
	return memfs.Item{}
}

// copyItems copies the items at and below from, with their times.
func (m *machine) copyItems(items []memfs.Item, from, to core.Path) {
	for _, item := range items {
		rest, below := strings.CutPrefix(string(item.Path), string(from))
		switch path := to + core.Path(rest); {
		case !below, from != "" && rest != "" && rest[0] != '/':
		case item.Type == core.TypeDir:
			must(m.user.MkdirAll(path))
		default:
			must(m.user.WriteFile(path, []byte(item.Content)))
			must(m.user.Chtimes(path, item.ModTime))
		}
	}
}

// restore puts the whole folder back as a snapshot has it.
func (m *machine) restore(snapshot []memfs.Item) {
	for _, item := range m.items() {
		must(m.user.RemoveAll(item.Path))
	}
	m.copyItems(snapshot, "", "")
}

func isPrivate(path core.Path) bool { return strings.Contains(string(path), names.Private) }

type watcher chan core.Hint

func (w watcher) Hints() <-chan core.Hint { return w }
func (w watcher) Err() error              { return nil }
func (w watcher) Close() error            { return nil }

// direct reaches the server past the network and its gates.
type direct struct{ host *host }

func (d direct) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	answer, _ := d.host.answer(req, body)
	return answer.Result(), err
}
