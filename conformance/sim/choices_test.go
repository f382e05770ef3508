package sim

import (
	"context"
	"fmt"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// steer changes what syncs, or answers the agent.
func (p *person) steer() {
	p.acting(pick(p.w.scheduler, p.choose, p.choose, p.choose, p.choose, p.writeRules, p.writeRules, p.dropRules,
		p.fillFolder, p.reject, p.resolve, p.hintSaved))
}

func (p *person) command(what string, do request) {
	p.w.note(p.name, "USER "+what)
	p.request(do)
}

// anyPath returns a path that some machine has, or the root.
func (p *person) anyPath() core.Path {
	items := append(pick(p.w.scheduler, p.machine, pick(p.w.scheduler, p.w.machines...)).items(), memfs.Item{})
	path := pick(p.w.scheduler, items...).Path
	if folder, _ := path.Split(); folder != "" && p.w.chance(0.5) {
		return folder
	}
	return path
}

func (p *person) choose() {
	path, verb := p.anyPath(), pick(p.w.scheduler, "pin", "unpin", "unpin")
	p.command(verb+" "+string(path), choosing(path, verb == "pin"))
}

func choosing(path core.Path, pin bool) request {
	return func(ctx context.Context, e *engine.Engine) error {
		if pin {
			return e.Pin(ctx, path)
		}
		return e.Unpin(ctx, path)
	}
}

func (p *person) writeRules() {
	var dir memfs.Item
	if p.w.chance(0.5) {
		dir, _ = p.some(core.TypeDir)
	}
	var text strings.Builder
	for range 1 + p.w.dice.IntN(3) {
		text.WriteString(pick(p.w.scheduler, "a", "B", "/c", "d/", "*.txt", "f.app", "a/*", "*-wal", "!a", "!b/", "!e.txt", "!a/b") + "\n")
	}
	p.write(dir.Path.Join(names.Rules), text.String()+"#"+p.fresh())
}

func (p *person) dropRules() {
	if files := p.ruleFiles(); len(files) > 0 {
		p.removeItem(pick(p.w.scheduler, files...))
	}
}

func (m *machine) ruleFiles() (files []memfs.Item) {
	for _, item := range m.items() {
		if _, name := item.Path.Split(); names.IsRules(name) && item.Type == core.TypeFile {
			files = append(files, item)
		}
	}
	return files
}

// fillFolder makes enough files for their deletion to wait, and may delete them later.
func (p *person) fillFolder() {
	dir := p.somewhere()
	for i := range 10 {
		p.write(dir.Join(fmt.Sprint(i)), p.fresh())
	}
	p.later = append(p.later, func() { p.removeItem(memfs.Item{Path: dir}) })
}

func (p *person) reject() {
	for _, set := range []*engine.DeleteSet{p.activity.PendingDeletes, p.activity.HeldDeletes} {
		if set != nil {
			p.command("reject", func(_ context.Context, e *engine.Engine) error {
				e.Reject(set.Set)
				return nil
			})
		}
	}
}

func (p *person) resolve() {
	if len(p.activity.Conflicts) == 0 {
		return
	}
	conflict, mine := pick(p.w.scheduler, p.activity.Conflicts...), p.w.chance(0.5)
	path := pick(p.w.scheduler, conflict.Path, conflict.Original)
	p.command(fmt.Sprint("resolve ", path, " mine=", mine), func(ctx context.Context, e *engine.Engine) error {
		p.resolving = true
		defer func() { p.resolving = false }()
		_, err := e.Resolve(ctx, path, mine)
		return err
	})
}

func (p *person) hintSaved() {
	path := p.somewhere()
	if p.write(path, p.fresh()) {
		p.command("saved "+string(path), func(ctx context.Context, e *engine.Engine) error { return e.Saved(ctx, path) })
	}
}
