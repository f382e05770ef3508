package names_test

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/core/names"
)

func TestIsBackup(t *testing.T) {
	for name, want := range map[string]bool{
		"doc.txt~": true, "doc.txt1": true, "doc.bak": true, "doc.txt": false, "doc final.txt": false, "notes.txt": false,
	} {
		if got := names.IsBackup(name, "doc.txt"); got != want {
			t.Errorf("IsBackup(%q) = %v", name, got)
		}
	}
}
