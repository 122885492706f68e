package events

import (
	"net/http"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func binary(id string) http.Header {
	return http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {TypeAdd}, "Ce-Source": {"/test"}, "Ce-Id": {id}, "Ce-": {"nameless"}}
}

func TestHeadersArePercentEncoded(t *testing.T) {
	for sent, want := range map[string]string{"a%20b%E2%82%AC%22%2541": `a b€"%41`, `"a \"b\""`: `a "b"`, "100%": "100%", "a+b": "a+b"} {
		e, err := Read(binary(sent), nil)
		if err != nil || e.ID() != want {
			t.Fatalf("%s: got %v, %v", sent, e, err)
		}
		header, err := Header(Author{Source: "/s"}.Outcome(TypeReady, "t", route.Result{}, CauseOf(nil, e)))
		if err != nil {
			t.Fatal(err)
		}
		if back, err := Read(header, nil); err != nil || Extension(*back, CausationID) != want {
			t.Errorf("%s came back as %s, %v", sent, header.Get("Ce-Causationid"), err)
		}
	}
	if got := escape("a b\r\n€\"%"); got != "a%20b%0D%0A%E2%82%AC%22%25" {
		t.Errorf("got %s", got)
	}
	if _, err := Read(binary("%C0%A0"), nil); !route.Is(err, route.Invalid) {
		t.Errorf("an id that is not UTF-8 gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("application/cloudevents+json", "x", `{"specversion":"1.0","id":"1","source":"/","type":"t","data_base64":"e30="}`)
	f.Add("application/json", "%", `{}`)
	f.Fuzz(func(t *testing.T, contentType, id, body string) {
		header := binary(id)
		header.Set("Content-Type", contentType)
		e, err := Read(header, []byte(body))
		if err != nil {
			if !route.Is(err, route.Invalid) {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		if _, err := Header(Author{Source: "/s"}.Outcome(TypeReady, "t", route.Result{}, CauseOf(header, e))); err != nil {
			t.Fatalf("the outcome cannot be sent: %v", err)
		}
	})
}
