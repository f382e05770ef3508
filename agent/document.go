package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

// documentFormat is the version of the agent's JSON files.
const documentFormat = 1

// header starts each of them.
type header struct {
	Format int `json:"format"`
}

var thisFormat = header{documentFormat}

func (header) newestFormat() int { return documentFormat }

type document interface {
	account | marker | savedStatus | savedEndpoint | namedSet | header
	newestFormat() int
}

// readDocument reads one of the agent's files. If it is damaged, remedy says what to do.
func readDocument[D document](path, remedy string) (doc D, err error) {
	data, err := private.ReadFile(path)
	if err != nil {
		return doc, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var head header
	switch err = json.Unmarshal(data, &head); {
	case err != nil:
		err = fmt.Errorf("it is not the JSON that was saved: %w", err)
	case head.Format > doc.newestFormat():
		return doc, newerFormat(path)
	case head.Format < 1:
		err = errors.New("it names no format")
	default:
		err = json.Unmarshal(data, &doc)
	}
	if err != nil {
		return doc, damaged(path, err, remedy)
	}
	return doc, nil
}

func damaged(path string, cause error, remedy string) *Problem {
	return &Problem{CodeDamagedFile, fmt.Sprintf("%s is damaged: %v", path, cause), remedy}
}

func writeDocument[D document](path string, doc D) error {
	data, err := json.MarshalIndent(doc, "", "  ")
	if err != nil {
		return err
	}
	return private.WriteFile(path, append(data, '\n'))
}

// leftoverAge spares a write that is under way, since `status` writes without the lock.
const leftoverAge = time.Minute

// removeLeftovers removes what a crash left of writing the named files in dir.
// What cannot be removed only takes room.
func removeLeftovers(dir string, names ...string) {
	for _, name := range names {
		temps, _ := fs.Glob(os.DirFS(dir), "."+name+".*.tmp")
		for _, temp := range temps {
			path := filepath.Join(dir, temp)
			if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > leftoverAge {
				_ = os.Remove(path)
			}
		}
	}
}
