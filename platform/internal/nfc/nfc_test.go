package nfc

import (
	"slices"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// decomposing is like HFS+: it takes either spelling, and keeps the decomposed one.
type decomposing struct{ core.Fs }

func nfd(path core.Path) core.Path { return core.Path(norm.NFD.String(string(path))) }

func (d decomposing) Mkdir(path core.Path) error                { return d.Fs.Mkdir(nfd(path)) }
func (d decomposing) Stat(path core.Path) (core.Stat, error)    { return d.Fs.Stat(nfd(path)) }
func (d decomposing) List(path core.Path) ([]core.Entry, error) { return d.Fs.List(nfd(path)) }

func TestNamesAreComposedOnlyWhereBothSpellingsAreOne(t *testing.T) {
	const composed, decomposed = "\u00e9", "e\u0301"
	exact := func() core.Fs { return memfs.New(memfs.Options{}) }
	for name, c := range map[string]struct {
		disk       core.Fs
		made, want []string
	}{
		"sorted anew":     {decomposing{exact()}, []string{composed, "f", "한"}, []string{"f", composed, "한"}},
		"made decomposed": {decomposing{exact()}, []string{decomposed}, []string{composed}},
		"not UTF-8":       {decomposing{exact()}, []string{"\xff", decomposed}, []string{composed, "\xff"}},
		"exact disk":      {exact(), []string{decomposed, "f"}, []string{decomposed, "f"}},
		"twins":           {exact(), []string{composed, decomposed}, []string{decomposed, composed}},
	} {
		t.Run(name, func(t *testing.T) {
			const dir core.Path = "caf" + composed
			check(t, c.disk.Mkdir(dir))
			for _, name := range c.made {
				check(t, c.disk.Mkdir(dir.Join(name)))
			}
			listed, err := c.disk.List(dir)
			check(t, err)
			var got []string
			for _, entry := range Listing(c.disk, dir, listed) {
				got = append(got, entry.Name)
				if stat, err := c.disk.Stat(dir.Join(entry.Name)); err != nil || stat != entry.Stat {
					t.Errorf("%+q is listed as %+v, but is %+v (%v)", entry.Name, entry.Stat, stat, err)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %+q, want %+q", got, c.want)
			}
		})
	}
}

func check(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}
