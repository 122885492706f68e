package route

import (
	"strings"
	"testing"
)

func TestParseBatch(t *testing.T) {
	many := func(n int) string { return "[" + strings.TrimSuffix(strings.Repeat("{},", n), ",") + "]" }
	deep := `{"data":` + strings.Repeat("[", MaxNesting-1) + strings.Repeat("]", MaxNesting-1) + "}"
	for body, want := range map[string]Reason{
		`{}`: "",
		"\ufeff" + `{"Add": [7, null], "delete": null}`:            "",
		`{"add":[` + deep + `]}`:                                   "",
		`{"add":` + many(MaxBatch) + `}`:                           "",
		`{"add":` + many(MaxBatch+1) + `}`:                         TooLarge,
		`{"add":` + many(MaxBatch) + `, "delete":` + many(1) + `}`: TooLarge,
		`{"adds": []}`: Invalid,
		`{"add": {}}`:  Invalid,
		`[{}]`:         Invalid,
	} {
		if _, err := ParseBatch([]byte(body)); (err == nil) != (want == "") || (err != nil && !Is(err, want)) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
}

func FuzzParseBatch(f *testing.F) {
	f.Add(`{"add": [{"path": "/a", "target": "b"}, null], "delete": [{"id": "x"}], "addForHub": [{"key": "/"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		batch, err := ParseBatch([]byte(body))
		errs := []error{err}
		for _, raw := range append(batch.Add, batch.Delete...) {
			_, addErr := Parse(raw)
			_, deleteErr := ParseRef(raw)
			errs = append(errs, addErr, deleteErr)
		}
		for _, err := range errs {
			if err != nil && !AsProblem(err).Lasting() {
				t.Fatalf("not a refusal: %v", err)
			}
		}
	})
}

func TestMistakesInABodyAreNamed(t *testing.T) {
	for body, want := range map[string]string{
		`"{\"path\": \"/a\"}"`:                                "encoded twice",
		`{"target": "a", "owner": "{\"kind\": \"Pod\"}"}`:     "owner is a string that holds JSON",
		`{"id": "1", "specversion": "1.0", "data": {"a": 1}}`: "application/cloudevents+json",
		`{"data": "` + strings.Repeat("x", MaxContent) + `"}`: "data may have 32 KiB",
	} {
		if _, err := Parse([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
	if _, err := Parse([]byte(`{"target": "a"` + strings.Repeat(" ", MaxBody-20) + "}")); err != nil {
		t.Errorf("white space counts: %v", err)
	}
}

func TestPathsThatAreProbablyNotMeantGetAWarning(t *testing.T) {
	for path, want := range map[string]bool{
		"/app/*": true, "/u/{name}": true, "/user/:name": true, "/user/${USER}": true, "/user/$USER": true, "/u/<id>": true, "/app/(.*)": true, "/jo\u0308rg": true,
		"/jörg":                 false,
		"/user/ada@example.org": false, "/v1/a:b": false, "/price/5$": false, "/": false,
	} {
		r, err := Route{Path: path, Target: "a"}.Normalize(Defaults{})
		if err != nil || (r.Warnings() != nil) != want {
			t.Errorf("%s: got %q, %v", path, r.Warnings(), err)
		}
	}
}

func TestPathsThatSeemToBeginWithAHost(t *testing.T) {
	for path, want := range map[string]bool{
		"shop.example.org/app": true, "example.org/": true, "shop.example.org": true, "10.0.0.1/app": true,
		"/shop.example.org/app": false, "robots.txt": false, "v1.0/api": false, ".well-known/x": false, "user/a.b.c": false,
	} {
		if got := (Route{Path: path}).PathLooksLikeHost(); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
