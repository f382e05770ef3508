package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A testCase is three trees. As text it has a line for each node in each tree:
//
//	synced,remote  1 shots/
//	local          2 shots/a.exr v2 unknown
//
// The first word lists the trees, or is "all". A folder's path ends in a slash, and
// a file's is followed by its content. "pin 2" and "unpin 1" give a node a choice.
type testCase struct {
	synced, local, remote shape
	pinned                map[int]bool // or else cloud-only
}

var choiceWords = map[bool]string{true: "pin", false: "unpin"}

type shape map[int]item

type item struct {
	parent  int // 0 is the root
	name    string
	content string // empty for a folder
	unknown bool
}

func (c *testCase) shapes() []shape { return []shape{c.synced, c.local, c.remote} }

var treeNames = []string{"synced", "local", "remote"}

func (s shape) ids() []int {
	ids := make([]int, 0, len(s))
	for id := range s {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

func (s shape) path(id int) string {
	if id == 0 {
		return ""
	}
	it := s[id]
	if it.content == "" {
		return s.path(it.parent) + it.name + "/"
	}
	return s.path(it.parent) + it.name
}

// valid reports whether the shape is a tree. Names may differ only by case if twins.
func (s shape) valid(twins bool) bool {
	taken := map[item]bool{}
	for _, it := range s {
		slot := item{parent: it.parent, name: it.name}
		if !twins {
			slot.name = strings.ToLower(it.name)
		}
		if taken[slot] {
			return false
		}
		taken[slot] = true
		for at, steps := it.parent, 0; at != 0; at, steps = s[at].parent, steps+1 {
			if above, has := s[at]; !has || above.content != "" || steps > len(s) {
				return false
			}
		}
	}
	return true
}

func (c *testCase) valid() bool {
	return c.synced.valid(false) && c.local.valid(true) && c.remote.valid(false)
}

func (c *testCase) String() string {
	var text strings.Builder
	for i, s := range c.shapes() {
		ids := s.ids()
		slices.SortFunc(ids, func(a, b int) int { return cmp.Compare(s.path(a), s.path(b)) })
		for _, id := range ids {
			line := fmt.Sprintf("%-6s %d %s %s", treeNames[i], id, s.path(id), s[id].content)
			if s[id].unknown {
				line = strings.TrimSpace(line) + " unknown"
			}
			fmt.Fprintln(&text, strings.TrimSpace(line))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.pinned)) {
		fmt.Fprintln(&text, choiceWords[c.pinned[id]], id)
	}
	return text.String()
}

func parseCase(text string) (*testCase, error) {
	c := &testCase{shape{}, shape{}, shape{}, map[int]bool{}}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		chooses := words[0] == choiceWords[true] || words[0] == choiceWords[false]
		if len(words) < 2 || len(words) < 3 && !chooses {
			return nil, fmt.Errorf("%q is too short", line)
		}
		id, err := strconv.Atoi(words[1])
		if err != nil {
			return nil, err
		}
		if chooses {
			c.pinned[id] = words[0] == choiceWords[true]
			continue
		}
		dir, name := path.Split(strings.TrimSuffix(words[2], "/"))
		it := item{name: name, unknown: words[len(words)-1] == "unknown"}
		if !strings.HasSuffix(words[2], "/") {
			it.content = words[3]
		}
		for i, s := range c.shapes() {
			if words[0] != "all" && !slices.Contains(strings.Split(words[0], ","), treeNames[i]) {
				continue
			}
			parents := append(s.ids(), 0)
			at := slices.IndexFunc(parents, func(id int) bool { return s.path(id) == dir })
			if at < 0 {
				return nil, fmt.Errorf("%q comes before its folder", line)
			}
			it.parent = parents[at]
			s[id] = it
		}
	}
	return c, nil
}
