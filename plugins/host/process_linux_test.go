package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func init() {
	// A host prints the process group of its plugin, and waits to be killed.
	roles["host"] = func(args []string) {
		config := Config{Dir: args[0], Command: args[1:], limits: defaultLimits}
		config.limits.start, config.limits.betweenPings = time.Minute, time.Hour
		blobs, err := OpenBlobs(context.Background(), config)
		if err != nil {
			panic(err)
		}
		fmt.Println(blobs.plugin.state.Load().running.process.ID())
		time.Sleep(time.Hour)
	}
}

func writeProgram(t *testing.T, text string, mode os.FileMode) string {
	path := filepath.Join(t.TempDir(), "plugin")
	must(t, os.WriteFile(path, []byte(text), mode))
	return path
}

// living counts the processes in a group that have not ended.
func living(t *testing.T, group int) (count int) {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	must(t, err)
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // It may have just gone.
		_, after, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(after); len(fields) > 2 && fields[0] != "Z" && fields[2] == fmt.Sprint(group) {
			count++
		}
	}
	return count
}

// belowShell runs a command as a grandchild, which the kernel does not kill with the host.
func belowShell(command []string) []string {
	return append([]string{"sh", "-c", `"$@"; exit`, "sh"}, command...)
}

func TestNoPluginOutlivesAKilledHost(t *testing.T) {
	for name, command := range map[string][]string{"by the kernel": bareCommand, "by its standard input": belowShell(as("blobs"))} {
		t.Run(name, func(t *testing.T) {
			ownTempDir(t)
			host := exec.CommandContext(t.Context(), os.Args[0], append([]string{"as", "host", t.TempDir()}, command...)...)
			host.Stderr = os.Stderr
			stdout, err := host.StdoutPipe()
			must(t, err)
			must(t, host.Start())
			var group int
			_, err = fmt.Fscan(stdout, &group)
			must(t, err)
			if living(t, group) == 0 {
				t.Fatal("the plugin is not running")
			}
			must(t, host.Process.Kill())
			wantText(t, host.Wait(), "killed")
			eventually(t, "the plugin to end", func() bool { return living(t, group) == 0 })
		})
	}
}

func TestAKilledPluginsChildrenEndToo(t *testing.T) {
	config := newConfig(t, belowShell(bareCommand))
	config.limits.exit, config.limits.betweenPings = time.Millisecond, time.Hour
	blobs := openBlobs(t, config)
	group := blobs.plugin.awaitProcess(t).cmd.Process.Pid
	wantText(t, blobs.Close(), "killed")
	eventually(t, "its child to end", func() bool { return living(t, group) == 0 })
}

func TestAFrozenPluginIsRestarted(t *testing.T) {
	config := newConfig(t, as("blobs"))
	config.limits.ping = 300 * time.Millisecond
	log := record(&config)
	blobs := openBlobs(t, config)
	frozen := blobs.plugin.awaitProcess(t)
	must(t, frozen.cmd.Process.Signal(syscall.SIGSTOP))
	wantUnavailable(t, blobs.Delete(t.Context(), "hang"))
	log.await(t, "no answer to a ping")
	<-frozen.exited
	wantRecovery(t, blobs)
}

func TestThePinIsCheckedAtEveryStart(t *testing.T) {
	ownTempDir(t)
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' as blobs\n", os.Args[0])
	path := writeProgram(t, script, 0o700)
	config := newConfig(t, []string{path})
	config.SHA256 = fmt.Sprintf("%X", sha256.Sum256([]byte(script)))
	config.limits.firstPause, config.limits.lastPause = 10*time.Millisecond, 30*time.Millisecond
	log := record(&config)
	blobs := openBlobs(t, config)

	must(t, os.WriteFile(path, []byte(script+"# changed\n"), 0o700))
	must(t, blobs.plugin.awaitProcess(t).cmd.Process.Kill())
	for _, pause := range []string{"10ms", "20ms", "30ms"} {
		log.await(t, "restart_in="+pause)
	}
	err := blobs.Delete(t.Context(), "a")
	wantUnavailable(t, err)
	wantText(t, err, "not the pinned")

	must(t, os.WriteFile(path, []byte(script), 0o700))
	wantRecovery(t, blobs)
}

func TestAFileThatCannotRunSaysWhy(t *testing.T) {
	ownTempDir(t)
	for want, path := range map[string]string{
		"not executable":                writeProgram(t, "#!/bin/sh\n", 0o600),
		"it is a folder":                t.TempDir(),
		"not a program for this system": writeProgram(t, "MZ", 0o700),
		"check the #! line":             writeProgram(t, "#!/bin/sh\r\n", 0o700),
	} {
		_, err := OpenBlobs(t.Context(), newConfig(t, []string{path}))
		wantText(t, err, want)
	}
}
