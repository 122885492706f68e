package ahead

import (
	"fmt"
	"testing"
)

func TestListing(t *testing.T) {
	for name, tc := range map[string]struct {
		routes, asked, objects int
		listings, answered     int
	}{
		"few routes":                {singleReads, 100, 10, 0, 0},
		"few reads":                 {100, singleReads, 10, 0, 0},
		"many of both":              {100, 100, 400, 1, 100 - singleReads},
		"among too many of others'": {100, 100, 401, 1, 0},
	} {
		ids := make([]string, tc.routes)
		for i := range ids {
			ids[i] = fmt.Sprint(i)
		}
		ctx, listings, answered := For(ids).In(t.Context()), 0, 0
		for range tc.asked {
			got, ok := Listing(ctx, "pods", func(_ map[string]bool, limit int) (int, bool) {
				listings++
				return tc.objects, tc.objects <= limit
			})
			if ok && got == tc.objects {
				answered++
			}
		}
		if listings != tc.listings || answered != tc.answered {
			t.Errorf("%s: %d listings answered %d reads, want %d and %d", name, listings, answered, tc.listings, tc.answered)
		}
	}
}
