// Command craft-cloud-agent keeps a folder the same on every machine, through a
// Craft Cloud server.
package main

import (
	"os"

	"github.com/craft-cloud/craft-cloud/agent/internal/cli"
)

func main() { os.Exit(cli.Main()) }
