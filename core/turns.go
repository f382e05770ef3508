package core

import "context"

// Turns decides when the [MetaStore] calls that are made for one account may run, so that
// they cannot crowd out another's. It travels in the context, and never reaches a plugin.
type Turns interface {
	Take(ctx context.Context, writes bool) (done func(), err error)
}

type turnsKey struct{}

// WithTurns has the store calls under a context take those turns.
func WithTurns(ctx context.Context, turns Turns) context.Context {
	return context.WithValue(ctx, turnsKey{}, turns)
}

// WithoutTurns is for calls that are made while holding what other accounts wait for,
// who would otherwise queue behind all that this account has asked.
func WithoutTurns(ctx context.Context) context.Context {
	return context.WithValue(ctx, turnsKey{}, nil)
}

// TakeTurn is called just before a store works for a call, and not around any waiting for a change.
func TakeTurn(ctx context.Context, writes bool) (done func(), err error) {
	if turns, ok := ctx.Value(turnsKey{}).(Turns); ok {
		return turns.Take(ctx, writes)
	}
	return func() {}, nil
}
