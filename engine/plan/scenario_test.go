package plan_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestScenarios runs each case in testdata, in many orders. After "----" stands
// the disk that every order must lead to.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, scenario := range archive.Files {
			t.Run(scenario.Name, func(t *testing.T) {
				given, want, _ := strings.Cut(string(scenario.Data), "----\n")
				c, err := parseCase(given)
				if err != nil {
					t.Fatal(err)
				}
				for order := range uint64(50) {
					w, err := settleCase(c, order)
					if err != nil {
						t.Fatal(err)
					}
					if got := w.listing(); strings.TrimSpace(got) != strings.TrimSpace(want) {
						t.Fatalf("order %d leads to\n%swant\n%s", order, got, want)
					}
				}
			})
		}
	}
}
