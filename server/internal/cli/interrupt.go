package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// untilSignal ends the context on the first Ctrl-C or SIGTERM. A second ends the program.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// interruptible makes a RunE of a long command that holds the whole blob index in memory.
func interruptible(run func(context.Context, *cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		// The index has no pointers, so collecting often costs little.
		defer debug.SetGCPercent(debug.SetGCPercent(50))
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		err := run(ctx, cmd, args)
		if err != nil && ctx.Err() != nil {
			return errors.New("interrupted; run the same command again")
		}
		return err
	}
}
