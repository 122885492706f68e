package routing

import "testing"

func FuzzBookmark(f *testing.F) {
	f.Add(bookmark{1, "eyJ2IjoibWV0YSJ9"}.String())
	f.Add(bookmark{-1, ""}.String())
	f.Fuzz(func(t *testing.T, token string) {
		b, err := parseBookmark(token, 2)
		if again, _ := parseBookmark(b.String(), 2); err == nil && (b.shelf < 0 || b.shelf > 1 || again != b) {
			t.Fatalf("got %+v, and then %+v", b, again)
		}
	})
}
