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
		header, err := Header(Author{Source: "/s"}.Outcome(TypeReady, "t", route.Result{}, CauseOf(nil, e), 0))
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
		if _, err := Header(Author{Source: "/s"}.Outcome(TypeReady, "t", route.Result{}, CauseOf(header, e), 0)); err != nil {
			t.Fatalf("the outcome cannot be sent: %v", err)
		}
	})
}

func TestOutcomesSpellAttributesAsTheRequestDid(t *testing.T) {
	for _, tc := range []struct {
		structured bool
		sent, want string
	}{
		{false, "nightly job é", "nightly job é"},
		{false, "nightly%20job%20%c3%a9", "nightly%20job%20%c3%a9"},
		{false, `"job 7"`, `"job 7"`},
		{false, "50% off", "50% off"},
		{true, "nightly job é", "nightly job é"},
		{true, "a%20b", "a%2520b"}, // as it stands, it would be read as "a b"
		{true, "a\r\nX-Evil: 1", "a%0D%0AX-Evil:%201"},
		{true, " a", "%20a"},
	} {
		header := http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {"t"}, "Ce-Source": {"/s"}, "Ce-Id": {"1"}, "Ce-Correlationid": {tc.sent}}
		var body []byte
		if tc.structured {
			header = http.Header{"Content-Type": {"application/cloudevents+json"}}
			body, _ = route.Marshal(map[string]string{"specversion": "1.0", "type": "t", "source": "/s", "id": "1", "correlationid": tc.sent})
		}
		request, err := Read(header, body)
		if err != nil {
			t.Fatal(err)
		}
		cause := CauseOf(header, request)
		got, err := cause.Header(Author{Source: "/f"}.Outcome(TypeReady, "default", route.Result{}, cause, 0))
		if err != nil || got.Get("Ce-Correlationid") != tc.want {
			t.Errorf("%q came back as %q, want %q (%v)", tc.sent, got.Get("Ce-Correlationid"), tc.want, err)
		}
	}
}

func TestStructuredEventsAsTheJSONFormatAllowsThem(t *testing.T) {
	const attributes = `"specversion": "1.0", "id": "1", "source": "/s", "type": "t"`
	for _, members := range []string{
		`"data_base64": "eyJhIjoiPz8/In0="`,
		`"data_base64" : "eyJhIjoiPz8\/In0=", "data": null`,
		`"datacontenttype": "application/vnd.a+json", "data": {"a": "???"}`,
		`"datacontenttype": "Application/JSON; charset=UTF-8", "data": {"a": "???"}`,
		`"datacontenttype": null, "subject": null, "time": null, "data": {"a": "???"}`,
		`"datacontenttype": "text/plain", "data": "{\"a\":\"???\"}"`,
	} {
		for _, body := range []string{"{" + attributes + ", " + members + "}", "{" + members + ",\r\n" + attributes + "}"} {
			e, err := Read(http.Header{"Content-Type": {"Application/CloudEvents+JSON; charset=utf-8"}}, []byte(body))
			if err != nil || string(e.Data()) != `{"a":"???"}` {
				t.Errorf("%s: got %v, %v", body, e, err)
			}
		}
	}
}

func TestOtherEventFormatsAreUnsupported(t *testing.T) {
	for _, contentType := range []string{"application/cloudevents-batch+json; charset=utf-8", "application/cloudevents+avro", "application/cloudevents"} {
		header := binary("1")
		header.Set("Content-Type", contentType)
		if _, err := Read(header, []byte("[]")); err == nil || route.AsProblem(err).Status != http.StatusUnsupportedMediaType {
			t.Errorf("%s: got %v", contentType, err)
		}
	}
}

func TestOnlyARepeatGetsTheSameOutcomeID(t *testing.T) {
	idFor := func(data string) string {
		e, err := Read(binary("1"), []byte(data))
		if err != nil {
			t.Fatal(err)
		}
		return Author{Source: "/s"}.Outcome(TypeReady, "t", route.Result{}, CauseOf(nil, e), 0).ID()
	}
	if first := idFor(`{"target":"a"}`); first != idFor(`{ "target": "a" }`) || first == idFor(`{"target":"b"}`) {
		t.Error("the id must follow the data, but not its white space")
	}
}
