// Package console is what both programs need of a terminal: asking for a password
// or a yes, printing users' text safely, and telling their own version.
package console

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// maxLineBytes is well above the longest password that a server takes.
const maxLineBytes = 4096

var errInterrupted = errors.New("interrupted")

// IsTerminal reports whether in is a terminal, where someone can be asked.
func IsTerminal(in io.Reader) bool {
	_, ok := terminal(in)
	return ok
}

func terminal(in io.Reader) (fd int, ok bool) {
	file, ok := in.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// ReadPassword shows the prompt and reads without echo if in is a terminal.
// Otherwise it silently takes the first line of in. An empty password is an error.
func ReadPassword(in io.Reader, prompts io.Writer, prompt string) (string, error) {
	if fd, ok := terminal(in); ok {
		return askPassword(fd, prompts, prompt)
	}
	password, err := readLine(in)
	if err != nil {
		return "", fmt.Errorf("read the password from standard input: %w", err)
	}
	if password == "" {
		return "", errors.New("no password on standard input; give it as the first line, or run this in a terminal to be asked")
	}
	return password, nil
}

// ReadNewPassword is [ReadPassword], but on a terminal it asks twice to catch a slip.
func ReadNewPassword(in io.Reader, prompts io.Writer, prompt string) (string, error) {
	password, err := ReadPassword(in, prompts, prompt)
	if err != nil || !IsTerminal(in) {
		return password, err
	}
	again, err := ReadPassword(in, prompts, "Type it again: ")
	if err != nil {
		return "", err
	}
	if again != password {
		return "", errors.New("the two passwords differ; try again")
	}
	return password, nil
}

// Confirm shows the question, followed by " [y/N] ", and reads one line.
// Only "y" or "yes", in any case, agrees.
func Confirm(in io.Reader, prompts io.Writer, question string) (bool, error) {
	answer, err := ask(prompts, question+" [y/N] ", func() (string, error) { return readLine(in) })
	if err != nil {
		return false, fmt.Errorf("read the answer: %w", err)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", nil
}

func askPassword(fd int, prompts io.Writer, prompt string) (string, error) {
	before, err := term.GetState(fd)
	if err != nil {
		return "", fmt.Errorf("read the password: %w", err)
	}
	password, err := ask(prompts, prompt, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
	fmt.Fprintln(prompts)
	// An interrupted read is still waiting, with the echo off.
	if err := errors.Join(err, term.Restore(fd, before)); err != nil {
		return "", fmt.Errorf("read the password: %w", err)
	}
	if password == "" {
		return "", errors.New("no password was typed")
	}
	return password, nil
}

// ask shows a prompt and waits for read or for Ctrl-C. The latter abandons the
// read, which nothing can cancel, so the program should then end.
func ask(prompts io.Writer, prompt string, read func() (string, error)) (string, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	fmt.Fprint(prompts, prompt)
	type result struct {
		line string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		line, err := read()
		done <- result{line, err}
	}()
	select {
	case r := <-done:
		return r.line, r.err
	case <-signals:
		return "", errInterrupted
	}
}

// readLine returns a line without its ending or a byte order mark, or "" at the
// end of the input. It reads byte by byte, to leave the next line to the next caller.
func readLine(in io.Reader) (string, error) {
	var read []byte
	for next := make([]byte, 1); ; {
		_, err := io.ReadFull(in, next)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if err != nil || next[0] == '\n' {
			break
		}
		if len(read) == maxLineBytes {
			return "", fmt.Errorf("the line is longer than %d bytes", maxLineBytes)
		}
		read = append(read, next[0])
	}
	line := string(read)
	if strings.HasPrefix(line, "\xff\xfe") || strings.HasPrefix(line, "\xfe\xff") {
		return "", errors.New("the text is UTF-16; save it as UTF-8")
	}
	return strings.TrimSuffix(strings.TrimPrefix(line, "\ufeff"), "\r"), nil
}
