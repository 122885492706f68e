package kube

import "testing"

func TestWhenAListingIsWorthIt(t *testing.T) {
	for name, tc := range map[string]struct {
		routes, asked, objects int
		listings, answered     int
	}{
		"few routes":                {FewReads, 100, 10, 0, 0},
		"few reads":                 {100, FewReads, 10, 0, 0},
		"many of both":              {100, 100, 400, 1, 100 - FewReads},
		"among too many of others'": {100, 100, 401, 1, 0},
	} {
		client, listings, answered := new(Client).ReadingAhead(tc.routes, 1), 0, 0
		for range tc.asked {
			got, ok := Ahead(client, "pods", func(limit int) (int, bool) {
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
