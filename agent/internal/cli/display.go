package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// Where there is no terminal, a transfer gets a line once it has lasted a while, and then now and then.
const (
	firstLineAfter = 2 * time.Second
	lineEvery      = 10 * time.Second
)

const barWidth = 20

var directionNames = [...]string{"Sending", "Receiving"}

// display is standard error. It shows transfers as bars on a terminal, below all
// that is written to it, and otherwise as lines.
type display struct {
	w        io.Writer
	terminal bool
	paces    atomic.Pointer[[2]engine.Pace]

	mu sync.Mutex
	// screen is there only while a bar is, since it redraws for as long as it is.
	screen   *mpb.Progress
	bars     [2]*mpb.Bar
	nextLine [2]time.Time
}

func newDisplay(w io.Writer) *display {
	file, isFile := w.(*os.File)
	return &display{w: w, terminal: isFile && console.IsTerminal(file) && os.Getenv("TERM") != "dumb"}
}

func (d *display) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.screen != nil {
		return d.screen.Write(data)
	}
	return d.w.Write(data)
}

// after returns a writer that takes the bars away first, since it may share their terminal.
func (d *display) after(w io.Writer) io.Writer { return afterDisplay{d, w} }

type afterDisplay struct {
	display *display
	w       io.Writer
}

func (a afterDisplay) Write(data []byte) (int, error) {
	a.display.clear()
	return a.w.Write(data)
}

func (d *display) clear() { _ = d.show(engine.Progress{}) }

func (d *display) show(progress engine.Progress) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	paces := [2]engine.Pace{progress.Up, progress.Down}
	for way, pace := range paces {
		if d.terminal {
			d.paces.Store(&paces)
			d.showBar(way, pace)
		} else {
			d.showLine(way, pace, time.Now())
		}
	}
	if d.screen != nil && d.bars == [2]*mpb.Bar{} {
		d.screen.Wait()
		d.screen = nil
	}
	return nil
}

func (d *display) showLine(way int, pace engine.Pace, now time.Time) {
	switch next := &d.nextLine[way]; {
	case pace.Files == 0:
		*next = time.Time{}
	case next.IsZero():
		*next = now.Add(firstLineAfter)
	case now.After(*next):
		*next = now.Add(lineEvery)
		fmt.Fprintf(d.w, "%s: %s\n", directionNames[way], describePace(pace))
	}
}

func (d *display) showBar(way int, pace engine.Pace) {
	if pace.Files == 0 {
		if d.bars[way] != nil {
			d.bars[way].Abort(true)
			d.bars[way] = nil
		}
		return
	}
	if d.screen == nil {
		d.screen = mpb.New(mpb.WithOutput(d.w), mpb.WithRefreshRate(200*time.Millisecond))
	}
	if d.bars[way] == nil {
		d.bars[way] = d.screen.New(0, mpb.BarStyle(), mpb.BarWidth(barWidth), mpb.BarPriority(way),
			mpb.PrependDecorators(decor.Name(directionNames[way], decor.WC{W: len("Receiving"), C: decor.DindentRight})),
			mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string { return caption(d.paces.Load()[way], s.AvailableWidth-barWidth-2) })))
	}
	// Each file counts for something, or a run of empty ones would stand still.
	d.bars[way].SetTotal(pace.Bytes+int64(pace.Files), false)
	d.bars[way].SetCurrent(pace.BytesDone + int64(pace.FilesDone))
}

// caption names the file under way too, if there is room.
func caption(pace engine.Pace, room int) string {
	_, name := pace.Path.Split()
	figures := describePace(pace)
	if whole := figures + "  " + console.Text(name); len(whole) <= room {
		return whole
	}
	return figures
}

func describePace(pace engine.Pace) string {
	text := fmt.Sprintf("%s/%s, %d/%s", size(pace.BytesDone), size(pace.Bytes), pace.FilesDone, english.Plural(pace.Files, "file", ""))
	if pace.Rate == 0 {
		return text
	}
	left := (time.Duration(pace.SecondsLeft) * time.Second).String()
	if pace.SecondsLeft >= 600 {
		left = fmt.Sprintf("%dh%02dm", pace.SecondsLeft/3600, pace.SecondsLeft/60%60)
	}
	return fmt.Sprintf("%s, %s/s, %s left", text, size(pace.Rate), strings.TrimPrefix(left, "0h"))
}
