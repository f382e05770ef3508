package console

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// pty is a real terminal: the program reads tty, and the test types on keyboard.
type pty struct {
	t             *testing.T
	tty, keyboard *os.File
	onPrompt      []func()
	typing        sync.WaitGroup
}

func openPty(t *testing.T) *pty {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("this machine gives no terminals: %v", err)
	}
	t.Cleanup(func() { keyboard.Close() })
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close() })
	return &pty{t: t, tty: tty, keyboard: keyboard}
}

func (p *pty) echoes() bool {
	state, err := unix.IoctlGetTermios(int(p.tty.Fd()), unix.TCGETS)
	return err == nil && state.Lflag&unix.ECHO != 0
}

// Write takes the program's prompts, and answers each once the echo is off.
func (p *pty) Write(text []byte) (int, error) {
	if strings.HasSuffix(string(text), ": ") {
		answer := p.onPrompt[0]
		p.onPrompt = p.onPrompt[1:]
		p.typing.Go(func() {
			for p.echoes() {
				time.Sleep(time.Millisecond)
			}
			answer()
		})
	}
	return len(text), nil
}

func (p *pty) willType(lines ...string) {
	for _, line := range lines {
		p.onPrompt = append(p.onPrompt, func() { fmt.Fprint(p.keyboard, line, "\r") })
	}
}

func (p *pty) checkRestored() {
	p.t.Helper()
	p.typing.Wait()
	if !p.echoes() {
		p.t.Error("the terminal was left without echo")
	}
}

func TestANewPasswordIsTypedTwiceUnseen(t *testing.T) {
	p := openPty(t)
	p.willType("secret", "secret")
	if got, err := ReadNewPassword(p.tty, p, "Password: "); err != nil || got != "secret" || len(p.onPrompt) > 0 {
		t.Errorf("got %q, %v, with %d answers left", got, err, len(p.onPrompt))
	}
	p.checkRestored()
}

func TestSlipsOnATerminalAreExplained(t *testing.T) {
	for reason, lines := range map[string][]string{"differ": {"secret", "secert"}, "no password": {""}} {
		p := openPty(t)
		p.willType(lines...)
		if _, err := ReadNewPassword(p.tty, p, "Password: "); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
		p.checkRestored()
	}
}

func TestCtrlCRestoresTheTerminal(t *testing.T) {
	p := openPty(t)
	p.onPrompt = []func(){func() { _ = unix.Kill(os.Getpid(), unix.SIGINT) }}
	if _, err := ReadPassword(p.tty, p, "Password: "); !errors.Is(err, errInterrupted) {
		t.Errorf("got %v", err)
	}
	p.checkRestored()
	fmt.Fprint(p.keyboard, "\r") // ends the abandoned read
}
