package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newLogger(outputs ...io.Writer) hclog.Logger {
	return safeLogger{hclog.New(&hclog.LoggerOptions{Output: everyWriter(outputs), TimeFormat: time.DateTime})}
}

// everyWriter is an io.MultiWriter that goes on after one fails, as a log on a full disk does.
type everyWriter []io.Writer

func (all everyWriter) Write(data []byte) (int, error) {
	for _, w := range all {
		_, _ = w.Write(data) // there is nowhere left to say so
	}
	return len(data), nil
}

// safeLogger keeps file names and servers' messages from acting on the terminal.
type safeLogger struct{ hclog.Logger }

func (l safeLogger) Info(message string, args ...any)  { l.Logger.Info(message, asText(args)...) }
func (l safeLogger) Warn(message string, args ...any)  { l.Logger.Warn(message, asText(args)...) }
func (l safeLogger) Error(message string, args ...any) { l.Logger.Error(message, asText(args)...) }

func (l safeLogger) With(args ...any) hclog.Logger { return safeLogger{l.Logger.With(asText(args)...)} }

func asText(args []any) []any {
	for i, arg := range args {
		args[i] = console.Text(fmt.Sprint(arg))
	}
	return args
}
