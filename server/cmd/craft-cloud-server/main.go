// Command craft-cloud-server stores the files that Craft Cloud's agents sync.
package main

import (
	"os"

	"github.com/craft-cloud/craft-cloud/server/internal/cli"
)

func main() { os.Exit(cli.Main()) }
