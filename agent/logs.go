package agent

import (
	"fmt"
	"io"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

const (
	logFolder  = "logs"
	logFile    = "agent.log"
	logMiB     = 5
	logsBefore = 3 // older files that are kept
)

// OpenLog appends to the log in the data folder, which rotates so that it never
// takes over 20 MiB. Only the agent that holds the home's lock should write to it.
func (h Home) OpenLog() (io.WriteCloser, error) {
	log := &lumberjack.Logger{Filename: filepath.Join(h.path(logFolder), logFile), MaxSize: logMiB, MaxBackups: logsBefore}
	err := private.MkdirAll(h.path(logFolder))
	if err == nil {
		_, err = log.Write(nil) // opens the file
	}
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	return log, nil
}
