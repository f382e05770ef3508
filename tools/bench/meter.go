//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A meter adds up what processes and their children use, by role.
type meter struct {
	mu        sync.Mutex
	processes []*process
	peaks     map[string]int64
}

type usage struct {
	cpu            time.Duration
	resident, peak int64
}

func (m *meter) add(p *process) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.processes = append(m.processes, p)
}

func (m *meter) all() []*process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.processes)
}

func (m *meter) read() map[string]usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	roles := map[string]usage{}
	for _, p := range m.processes {
		u := roles[p.role]
		if p.running() {
			for _, pid := range family(p.cmd.Process.Pid) {
				resident, peak := memory(pid)
				u = usage{u.cpu + cpuTime(pid), u.resident + resident, u.peak + peak}
			}
		} else {
			u.cpu += p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
		}
		roles[p.role] = u
	}
	for role, u := range roles {
		u.peak = max(u.peak, m.peaks[role])
		m.peaks[role], roles[role] = u.peak, u
	}
	return roles
}

func (m *meter) totalCPU() (total time.Duration) {
	for _, u := range m.read() {
		total += u.cpu
	}
	return total
}

// sample catches the peaks of short-lived processes, which the kernel forgets when they end.
func (m *meter) sample(ctx context.Context) {
	for sleep(ctx, 100*time.Millisecond) == nil {
		m.read()
	}
}

func (m *meter) resetPeaks() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.peaks)
	for _, p := range m.processes {
		if p.running() {
			for _, pid := range family(p.cmd.Process.Pid) {
				// If this fails, the peak is only overstated.
				_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
			}
		}
	}
}

// A process may end at any moment, so what cannot be read below counts as nothing.

func family(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pids = append(pids, family(int(number(child)))...)
		}
	}
	return pids
}

// cpuTime is that of the process and of its children that have ended.
func cpuTime(pid int) time.Duration {
	const tick, childUser, childSystem = 10 * time.Millisecond, 13, 14
	var own unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &own) // the clock that clock_getcpuclockid(3) names
	total := time.Duration(own.Nano())
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > childSystem {
		total += tick * time.Duration(number(fields[childUser])+number(fields[childSystem]))
	}
	return total
}

func memory(pid int) (resident, peak int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	field := func(name string) int64 {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		value, _, _ := strings.Cut(rest, "kB")
		return number(strings.TrimSpace(value)) * kib
	}
	return field("VmRSS"), field("VmHWM")
}

func descriptors(pid int) int {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(open)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
