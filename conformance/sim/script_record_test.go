package sim

import (
	"cmp"
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// contents knows the bytes that a script has written, by manifest, under the script's names for them.
type contents map[core.BlobID]string

func newContents() contents { return contents{manifestOf(""): ""} }

// bytes returns the text itself, except that in a+@3MiB.x+b the middle is random
// bytes, that [a] fills a database's page, and that | ends a line.
func (c contents) bytes(name string) (data []byte) {
	for part := range strings.SplitSeq(name, "+") {
		if size, random := strings.CutPrefix(part, "@"); random {
			size, _, _ = strings.Cut(size, ".")
			noise := make([]byte, number(size))
			_, _ = rand.NewChaCha8(sha256.Sum256([]byte(part))).Read(noise)
			data = append(data, noise...)
		} else if strings.HasPrefix(part, "[") {
			data = append(data, asPage(part)...)
		} else {
			data = append(data, strings.ReplaceAll(part, "|", "\n")...)
		}
	}
	c[manifestOf(string(data))] = name
	return data
}

func asPage(text string) string { return text + strings.Repeat(" ", 512-len(text)) }

// describe lists files as PATH=CONTENT, with * if executable, links as PATH-> and empty folders as PATH/.
func (c contents) describe(items []memfs.Item) (words []string) {
	full := map[core.Path]bool{}
	for _, item := range items {
		dir, _ := item.Path.Split()
		full[dir] = true
	}
	for _, item := range items {
		switch path := spell(item.Path); {
		case item.Type == core.TypeLink:
			words = append(words, path+"->")
		case item.Type == core.TypeDir && !full[item.Path]:
			words = append(words, path+"/")
		case item.Type == core.TypeFile:
			content := strings.ReplaceAll(item.Content, "\n", "|")
			if len(content) > 100 {
				content = cmp.Or(c[manifestOf(item.Content)], "?")
			}
			if item.Exec() {
				content += "*"
			}
			words = append(words, path+"="+content)
		}
	}
	return words
}

// record is every commit that the server holds.
type record struct {
	contents contents
	commits  []core.ChangeSet
	seen     int // how many of them a check has covered
}

func (r *record) add(change core.ChangeSet) { r.commits = append(r.commits, change) }

type nodes map[core.NodeID]core.Node

func (n nodes) path(id core.NodeID) core.Path {
	if node, known := n[id]; known {
		return n.path(node.Parent).Join(node.Name)
	}
	return ""
}

// replay returns the tree, the contents that each node has had, and the changes that no check has covered.
func (r *record) replay() (tree nodes, history map[core.NodeID][]string, changes []string) {
	tree, history = nodes{}, map[core.NodeID][]string{}
	for i, commit := range r.commits {
		verbs := map[core.NodeID][]string{}
		for _, now := range commit.Nodes {
			before := tree[now.ID]
			if now.Version.ID != before.Version.ID {
				history[now.ID] = append(history[now.ID], r.contents[now.Version.Manifest])
			}
			tree[now.ID], verbs[now.ID] = now.Node, whatHappened(before, now.Node)
		}
		for id, happened := range verbs {
			for _, verb := range happened {
				if i >= r.seen {
					changes = append(changes, verb+":"+spell(tree.path(id)))
				}
			}
		}
	}
	return tree, history, changes
}

func whatHappened(before, now core.Node) (verbs []string) {
	switch {
	case before.ID.IsZero():
		return []string{"create"}
	case now.Deleted:
		return []string{"delete"}
	case before.Deleted:
		return []string{"revive"}
	}
	if before.Place != now.Place {
		verbs = append(verbs, "move")
	}
	if before.Version.ID != now.Version.ID {
		verbs = append(verbs, "update")
	}
	return verbs
}

func (r *record) check(what string, args []string) {
	tree, history, changes := r.replay()
	switch what {
	case "has":
		wantWords(r.contents.describe(r.items(tree)), args)
	case "history":
		var got []string
		for id, node := range tree {
			if !node.Deleted && spell(tree.path(id)) == args[0] {
				got = history[id]
			}
		}
		if !slices.Equal(got, args[1:]) {
			fail("got %v", got)
		}
	case "commits":
		wantWords([]string{strconv.Itoa(len(r.commits) - r.seen)}, args)
	case "saw":
		wantWords(changes, args)
		r.seen = len(r.commits)
	case "mark":
		r.seen = len(r.commits)
	default:
		fail("%q means nothing", what)
	}
}

func (r *record) items(tree nodes) (items []memfs.Item) {
	for id, node := range tree {
		item := memfs.Item{Path: tree.path(id), Stat: core.Stat{Type: core.TypeDir}}
		if node.Kind == core.KindFile {
			content, written := r.contents[node.Version.Manifest]
			if item.Type, item.Content = core.TypeFile, content; !written {
				item.Content = "?"
			}
		}
		if node.Version.Exec {
			item.Perm = 0o755
		}
		if !node.Deleted {
			items = append(items, item)
		}
	}
	return items
}
