package sim

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/observe"
)

// onRequest gives the agent a command, or checks its answer to a question.
func (a *actor) onRequest(verb string, args []string) (known bool) {
	if verb == "refuses" {
		command, reason := args[:2], strings.Join(args[2:], " ")
		if err := a.order(a.command(command[0], command[1:])); err == nil || !strings.Contains(err.Error(), reason) {
			fail("the answer is: %v", err)
		}
		return true
	}
	if do := a.command(verb, args); do != nil {
		must(a.order(do))
		return true
	}
	answer := a.question(verb, args)
	if answer == nil {
		return false
	}
	var got []string
	must(a.ask(func(_ context.Context, e *engine.Engine) error {
		got = answer(e)
		return nil
	}))
	wantWords(got, args)
	return true
}

// ask needs no running agent, and syncs nothing.
func (a *actor) ask(do request) error {
	if a.agent != nil {
		return a.await(do)
	}
	a.errand = do
	return a.trySync()
}

// order is followed by a sync, unless the agent runs.
func (a *actor) order(do request) error {
	if err := a.ask(do); err != nil || a.agent != nil {
		return err
	}
	return a.trySync()
}

func (a *actor) target(args []string) core.Path {
	if args[0] == "." {
		return ""
	}
	return a.path(args[0])
}

func (a *actor) command(verb string, args []string) request {
	switch verb {
	case "pin", "unpin":
		return choosing(a.target(args), verb == "pin")
	case "saved":
		return func(ctx context.Context, e *engine.Engine) error { return e.Saved(ctx, a.target(args)) }
	case "keep-mine", "keep-theirs":
		return func(ctx context.Context, e *engine.Engine) error {
			_, err := e.Resolve(ctx, a.target(args), verb == "keep-mine")
			return err
		}
	case "recall":
		return func(_ context.Context, e *engine.Engine) error {
			e.Recall(a.target(args))
			return nil
		}
	case "reject":
		return func(_ context.Context, e *engine.Engine) error {
			if !e.Reject(a.shown) {
				return errors.New("no such set waits")
			}
			return nil
		}
	}
	return nil
}

func (a *actor) question(verb string, args []string) func(*engine.Engine) []string {
	switch verb {
	case "explains":
		return func(e *engine.Engine) (words []string) {
			for _, arg := range args {
				name, _, _ := strings.Cut(arg, "=")
				why := e.Explain(a.target([]string{name}))
				word := name + "=" + string(why.State)
				if why.Rule != nil {
					word += ":" + spellRule(*why.Rule)
				}
				words = append(words, word)
			}
			return words
		}
	case "ignores":
		return func(e *engine.Engine) (words []string) {
			for _, ignored := range e.Ignored() {
				words = append(words, spell(ignored.Path)+"="+spellRule(ignored.Rule))
			}
			return words
		}
	case "lists":
		return func(e *engine.Engine) (words []string) {
			name, _, _ := strings.Cut(args[0], "=")
			listing, err := e.List(a.target([]string{name}))
			if err != nil {
				return []string{name + "=absent"}
			}
			listing.Path = core.Path(name)
			for _, entry := range append(listing.Entries, listing.Entry) {
				words = append(words, fmt.Sprintf("%s=%s,%d,%d", entry.Path, entry.Kept, entry.Files, entry.Size))
			}
			return words
		}
	case "cloud-only":
		return func(e *engine.Engine) (words []string) {
			for _, path := range e.Report().CloudOnly {
				words = append(words, "/"+spell(path))
			}
			return words
		}
	case "unsent":
		return func(e *engine.Engine) []string { return []string{strconv.Itoa(e.Report().Unsent)} }
	case "fetching":
		return func(e *engine.Engine) []string {
			down := e.Progress().Down
			return []string{fmt.Sprintf("%d/%d", down.FilesDone, down.Files), fmt.Sprint("begun=", down.BytesDone > 0)}
		}
	}
	return nil
}

func spellRule(rule observe.Rule) string {
	if rule.File != "" {
		return fmt.Sprintf("%s@%s#%d", rule.Pattern, rule.File, rule.Line)
	}
	return rule.Pattern
}
