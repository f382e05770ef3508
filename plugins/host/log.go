package host

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// maxLine is the length at which a line of a plugin's output is split.
const maxLine = 16 << 10

// pluginLog puts the output of one process in the server's log, as inert text.
type pluginLog struct {
	log hclog.Logger

	mu       sync.Mutex
	last     string // the line most likely to say why the process ended
	panicked bool
}

func (l *pluginLog) writer() *lineWriter { return &lineWriter{use: l.line} }

func (l *pluginLog) line(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if level, message, pairs := parseEntry(line); level != hclog.NoLevel {
		l.log.Log(level, message, pairs...)
		if level == hclog.Error && !l.panicked {
			l.last = message
			if i := slices.Index(pairs, "error"); i >= 0 && i%2 == 0 {
				l.last += ": " + pairs[i+1].(string)
			}
		}
		return
	}
	text := wire.Inert(strings.ReplaceAll(line, "\t", "    "))
	if !l.panicked {
		l.last = text
		l.panicked = strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	}
	if l.panicked {
		l.log.Error(text)
	} else {
		l.log.Warn(text)
	}
}

func (l *pluginLog) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// parseEntry reads a line in hclog's JSON form. Any other has no level.
func parseEntry(line string) (level hclog.Level, message string, pairs []any) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &fields) != nil {
		return hclog.NoLevel, "", nil
	}
	text := func(key string) string {
		var s string
		if json.Unmarshal(fields[key], &s) != nil {
			s = string(fields[key])
		}
		return wire.Inert(s)
	}
	if level = hclog.LevelFromString(text("@level")); level == hclog.Off {
		return hclog.NoLevel, "", nil
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !strings.HasPrefix(key, "@") {
			pairs = append(pairs, wire.Inert(key), text(key))
		}
	}
	return level, text("@message"), pairs
}

// lineWriter hands on each line that is written to it, without its ending.
type lineWriter struct {
	use     func(line string)
	lines   int // how many it has handed on, the present one too
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		for piece := range slices.Chunk(line, maxLine) {
			if w.partial = append(w.partial, piece...); bytes.HasSuffix(piece, []byte("\n")) || len(w.partial) >= maxLine {
				w.flush()
			}
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.lines++
		w.use(strings.TrimRight(string(w.partial), "\r\n"))
		w.partial = w.partial[:0]
	}
}
