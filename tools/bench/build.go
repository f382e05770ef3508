//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	module        = "github.com/craft-cloud/craft-cloud"
	serverProgram = "craft-cloud-server"
	agentProgram  = "craft-cloud-agent"
	pluginProgram = "bench-disk-plugin"
)

// findOrBuild returns the folder that holds the server and the agent.
func findOrBuild(ctx context.Context, o options, progress io.Writer) (string, error) {
	if o.bin == "" {
		fmt.Fprintln(progress, "Building the server and the agent...")
		return o.dir, build(ctx, o.dir, "server/cmd/"+serverProgram, "agent/cmd/"+agentProgram)
	}
	bin, err := filepath.Abs(o.bin)
	if err != nil {
		return "", err
	}
	for _, program := range []string{serverProgram, agentProgram} {
		if _, err := exec.LookPath(filepath.Join(bin, program)); err != nil {
			return "", fmt.Errorf("-bin has no %s; fill it with: go build -o %s/ ./... (%w)", program, o.bin, err)
		}
	}
	return bin, nil
}

// findOrBuildPlugin prefers a plugin that was built with the server.
func findOrBuildPlugin(ctx context.Context, o options) (string, error) {
	if path, err := exec.LookPath(filepath.Join(o.bin, pluginProgram)); err == nil {
		return path, nil
	}
	return filepath.Join(o.dir, pluginProgram), build(ctx, o.dir, "tools/bench/"+pluginProgram)
}

func build(ctx context.Context, into string, packages ...string) error {
	argv := []string{"go", "build", "-o", into + "/"}
	for _, p := range packages {
		argv = append(argv, module+"/"+p)
	}
	cmd := command(ctx, argv...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+into)
	_, err := output(cmd, "")
	return err
}
