package lanes

import (
	"context"
	"fmt"

	"github.com/liveroute/liveroute/internal/share"
)

var readings share.Group

// Shared is share.Read for the callers in one lane that read from the same source.
// what says what is done, as in "list pods", and key to what.
func Shared[T any](ctx context.Context, source any, what string, key any, read func(context.Context) (T, error)) (T, error) {
	value, err := share.Read(ctx, &readings, [4]any{Of(ctx), source, what, key}, read)
	if err != nil && err == ctx.Err() { //nolint:errorlint // Any other already says what failed.
		err = fmt.Errorf("cannot %s: %w", what, err)
	}
	return value, err
}
