package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// stampPath holds a number that rises with each save of the synced tree or of an
// intent to change it. A folder or a state that was put back from a copy no
// longer matches the other.
const stampPath core.Path = names.Private + "/stamp"

func (e *Engine) checkStamp() error {
	stamp, err := e.readNumber(stampPath)
	if err != nil {
		return err
	}
	// The folder is stamped first, so a crash can leave it one ahead.
	if saved := e.journal.Stamp; saved == 0 || stamp == saved || stamp == saved+1 {
		return nil
	}
	e.Log.Warn("the folder or the saved state was put back from a copy; comparing every file, and deleting none")
	e.forgetAgreement()
	e.journal.Stamp, e.feed.behind = 0, true
	e.Notice(core.Hint{Kind: core.HintLost})
	return nil
}

// numberFormat starts a file that holds one number.
const numberFormat = "CCS1"

// readNumber returns zero if there is no file that can be read as one.
func (e *Engine) readNumber(path core.Path) (uint64, error) {
	file, err := e.Disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	defer file.Close()
	var data [len(numberFormat) + 8]byte
	if _, err := file.ReadAt(data[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	if string(data[:len(numberFormat)]) != numberFormat {
		return 0, nil
	}
	return binary.BigEndian.Uint64(data[len(numberFormat):]), nil
}

func (e *Engine) writeNumber(path core.Path, number uint64) error {
	file, err := e.Disk.OpenDraft(path)
	if err == nil {
		_, err = file.WriteAt(binary.BigEndian.AppendUint64([]byte(numberFormat), number), 0)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// randomNumber leaves room to count up from it.
func (e *Engine) randomNumber() uint64 {
	random := e.NewID()
	return binary.BigEndian.Uint64(random[8:]) >> 1
}
