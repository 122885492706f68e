package catalog

import "testing"

func FuzzContinueToken(f *testing.F) {
	f.Add(continueToken{1, "eyJ2IjoibWV0YSJ9"}.String())
	f.Add(continueToken{-1, ""}.String())
	f.Fuzz(func(t *testing.T, token string) {
		b, err := parseContinue(token, 2)
		if again, _ := parseContinue(b.String(), 2); err == nil && (b.source < 0 || b.source > 1 || again != b) {
			t.Fatalf("got %+v, and then %+v", b, again)
		}
	})
}
