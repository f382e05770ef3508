package cli

import "github.com/spf13/cobra"

func (p *program) certCommands() []*cobra.Command { return nil }
