package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestGuarded(t *testing.T) {
	for failing, want := range map[string]string{
		"":         "before 1, before 2, write, after 2, after 1, release 2 <nil>, release 1 <nil>",
		"before 1": "before 1",
		"before 2": "before 1, before 2, release 1 before 2",
		"write":    "before 1, before 2, write, release 2 write, release 1 write",
		"after 2":  "before 1, before 2, write, after 2, take back after 2 <nil>, release 2 <nil>, release 1 <nil>",
	} {
		ctx, hangUp := context.WithCancel(t.Context())
		var steps []string
		step := func(words ...any) error {
			name := strings.TrimSpace(fmt.Sprintln(words...))
			if steps = append(steps, name); name != failing {
				return nil
			}
			hangUp()
			return errors.New(name)
		}
		guard := func(n int) Guard {
			return Guard{
				Before:  func(context.Context) error { return step("before", n) },
				After:   func(context.Context) error { return step("after", n) },
				Release: func(_ context.Context, unwritten error) { _ = step("release", n, unwritten) },
			}
		}
		takeBack := func(ctx context.Context, why error) { _ = step("take back", why, ctx.Err()) }
		err := Guarded(ctx, func() error { return step("write") }, takeBack, guard(1), Guard{}, guard(2))
		if hangUp(); strings.Join(steps, ", ") != want || fmt.Sprint(err) != cmp.Or(failing, "<nil>") {
			t.Errorf("with %q failing: got %q and %v", failing, steps, err)
		}
	}
}
