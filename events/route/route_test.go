package route

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

var defaults = Defaults{Namespace: "hub", Class: "default"}

func read(body string) (Route, error) {
	r, err := Parse([]byte(body))
	if err != nil {
		return r, err
	}
	return r.Normalize(defaults)
}

func asUTF16(s string) string {
	text := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(s)) {
		text = append(text, byte(unit), byte(unit>>8))
	}
	return string(text)
}

func TestPage(t *testing.T) {
	for want, r := range map[string]Route{
		"/app, ":           {Path: "/app/"},
		"/app/, ":          {Path: "/app", StripPrefix: true},
		"/app/, /":         {Path: "/app/ ", StripPrefix: true},
		"/app/jobs, /jobs": {Path: "/app/", StripPrefix: true, Index: "jobs"},
		"/lab/, /":         {Path: "/lab", Index: "/"},
		"/, ":              {Path: "/", StripPrefix: true, Index: "/"},
	} {
		r.Target = "hub"
		if got, err := r.WithImpliedIndex().Normalize(defaults); err != nil || got.Page()+", "+got.Index != want {
			t.Errorf("%+v: the page is %q and the index %q, want %s: %v", r, got.Page(), got.Index, want, err)
		}
	}
}

func TestInputAsPeopleTypeIt(t *testing.T) {
	const plain = `{"host":"xn--bcher-kva.example","path":"/user/j%C3%B6rg%20b","target":"hub:80","stripPrefix":true,"data":{"B":[1.0]}}`
	want, err := read(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, body := range map[string]string{
		"a byte order mark": "\ufeff" + plain,
		"UTF-16":            asUTF16(plain),
		"CRLF and indents":  "\r\n" + strings.ReplaceAll(plain, ",", ",\r\n\t") + "\r\n",
		"letter case":       strings.NewReplacer(`"host"`, `"HOST"`, "stripPrefix", "StripPrefix").Replace(plain),
		"spaces":            strings.NewReplacer(`"hub:80"`, `" hub:80 "`, `"/user`, `" user`, `%20b"`, `%20b/ "`).Replace(plain),
		"not encoded":       strings.NewReplacer("xn--bcher-kva.example", "Bücher.Example.", "j%C3%B6rg%20b", "jörg b").Replace(plain),
		"lower-case hex":    strings.Replace(plain, "%C3%B6", "%c3%b6", 1),
		"a quoted boolean":  strings.Replace(plain, "true", `"True"`, 1),
		"nulls and blanks":  strings.Replace(plain, "{", `{"owner":null,"class":"","protocol":"HTTP",`, 1),
		"an earlier result": strings.Replace(plain, "{", `{"id":"x","status":{"state":"ready"},`, 1),
	} {
		if got, err := read(body); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
	if r, err := read(`{"protocol":"tcp","port":" 5432","target":"db:5432"}`); err != nil || r.Port != 5432 {
		t.Errorf("a port as a string gave %d, %v", r.Port, err)
	}
	if r, _ := read(`{"path":"/GPU%20 ","target":"a"}`); r.Path != "/GPU%20" {
		t.Errorf("an encoded space gave %q", r.Path)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	many := `{"destinations":[` + strings.Repeat(`{"target":"a"},`, MaxDestinations) + `{"target":"a"}]}`
	for body, want := range map[string]string{
		`[]`:                                 "must be a JSON object",
		`null`:                               "must be a JSON object",
		`{"target":"a"} {}`:                  "not JSON",
		"{\"path\":\"\xff\"}":                "not UTF-8",
		`{"path":"/a","Path":"/b"}`:          "path is given twice",
		`{"owner":{"nme":"a"}}`:              `unknown field "owner.nme"`,
		`{"path":7}`:                         "path must be a string",
		`{"port":"80a"}`:                     "port must be a whole number",
		`{"stripPrefix":"maybe"}`:            "stripPrefix must be true or false",
		`{"path":"/50% run"}`:                "%25",
		`{"path":"/a?b=c"}`:                  "%3F",
		`{"path":"/a%2Fb"}`:                  "encoded slash",
		`{"path":"/a//b"}`:                   "empty segment",
		`{"path":"/a/%2e%2e"}`:               ". or ..",
		`{"path":"/a/..;x"}`:                 ". or ..",
		`{"path":"/a%0Ab"}`:                  "control character",
		`{"path":"/%ff"}`:                    "not UTF-8",
		`{"path":"https://a.example/b"}`:     "is a URL",
		`{"host":"a.example:80"}`:            "bare name",
		"{\"host\":\"a`b\"}":                 "not a valid host",
		`{"host":"a..b"}`:                    "not a valid host",
		`{"protocol":"https"}`:               "class with TLS",
		`{"protocol":"passthrough"}`:         "host is required",
		`{"protocol":"tcp"}`:                 "port must be",
		`{"port":80,"target":"a"}`:           "port is for protocol tcp",
		`{"namespace":"../x"}`:               "namespace",
		`{"target":"ftp://a"}`:               "unknown scheme",
		`{"target":"http://u:p@a"}`:          "password",
		`{"target":"http://a:0"}`:            "from 1 to 65535",
		`{"target":"http://a:"}`:             "needs a port",
		`{"target":"http://a/?x"}`:           "query",
		`{"target":"http://010.0.0.1"}`:      "neither an IP",
		`{"target":"http://localhost:80"}`:   "loopback",
		`{"target":"[::ffff:127.0.0.1]:80"}`: "loopback",
		`{"target":"169.254.0.1"}`:           "link-local",

		`{"target":"a","owner":{"apiVersion":"../v1","kind":"Pod","name":"a"}}`:   "owner.apiVersion",
		`{"target":"a","owner":{"apiVersion":"v1","kind":"Pod","name":"a/log"}}`:  "owner.name",
		`{"target":"a","destinations":[{"target":"b"}]}`:                          "exclude each other",
		`{"destinations":[{"target":"a","weight":1},{"target":"b"}]}`:             "to all destinations or to none",
		`{"destinations":[{"target":"a","weight":101}]}`:                          "destinations[0].weight",
		`{"destinations":[{"target":"a","weight":0}]}`:                            "nothing would be served",
		`{"destinations":[{"selector":{},"port":80}]}`:                            "at least one label",
		`{"destinations":[{"selector":{"a":"b,c"},"port":80}]}`:                   "not a valid label",
		`{"destinations":[{"target":"a/x"},{"target":"b"}]}`:                      "path differs",
		`{"protocol":"passthrough","host":"a","target":"a:1","stripPrefix":true}`: "need protocol http",

		many: "more than 100",
	} {
		_, err := read(body)
		if err == nil || !strings.Contains(err.Error(), want) || !AsProblem(err).Lasting() {
			t.Errorf("%.80s: got %v, want a refusal with %q", body, err, want)
		}
	}
}

func TestAnEmptyPathIsNotTheRoot(t *testing.T) {
	const refused = ""
	for fields, want := range map[string]string{
		`"path":""`:                           refused,
		`"path":" \t\u00a0"`:                  refused,
		`"path":null`:                         refused,
		`" Path ":""`:                         refused,
		`"path":"","host":" "`:                refused,
		`"host":null,"path":null`:             refused,
		`"path":"","protocol":" HTTP"`:        refused,
		`"data":{"path":""}`:                  "default.example/",
		`"probe":{"path":""}`:                 "default.example/",
		`"host":"","path":"/"`:                "default.example/",
		`"host":"a.example","path":""`:        "a.example/",
		`"host":"a.example","path":null`:      "a.example/",
		`"protocol":"passthrough","path":""`:  "default.example",
		`"protocol":"TCP","port":1,"path":""`: "port 1",
	} {
		body := ` {"target":"a:1",` + fields + "}"
		for _, body := range []string{body, asUTF16(body)} {
			r, err := Parse([]byte(body))
			if err == nil {
				r, err = r.Normalize(Defaults{Host: "default.example"})
			}
			if r.Identity().String() != want || (want == refused && (!Is(err, Invalid) || !strings.Contains(err.Error(), `write "/"`))) {
				t.Errorf("%s: got %q, %v; want %q", fields, r.Identity(), err, want)
			}
		}
	}
}

func TestTargets(t *testing.T) {
	for text, want := range map[string]Target{
		"10.0.0.7":                     {Scheme: "http", IP: netip.MustParseAddr("10.0.0.7"), Port: 80},
		"HTTP://[2001:DB8::0007]:8888": {Scheme: "http", IP: netip.MustParseAddr("2001:db8::7"), Port: 8888},
		"https://Docs.Example.org/v2/": {Scheme: "https", Name: "docs.example.org", Port: 443, Path: "/v2"},
		"h2c://grpc:9000/":             {Scheme: "h2c", Name: "grpc", Port: 9000},
	} {
		if got, err := ParseTarget("target", text, HTTP); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

// Objects in clusters are named from these.
func TestIDsArePinned(t *testing.T) {
	for want, id := range map[string]Identity{
		"h0241448d1c2eb978bda6206": {Class: "default", Protocol: HTTP, Path: "/user/ada"},
		"h8bf07665c3805bebe3b384a": {Class: "public", Protocol: HTTP, Host: "a.example", Path: "/j%C3%B6rg%20b"},
		"pb21aeb0ebce2c6ebcaeba09": {Class: "default", Protocol: Passthrough, Host: "a.example"},
		"t3c9d9e420e3438a1c0762b7": {Class: "default", Protocol: TCP, Port: 5432},
	} {
		if got := id.ID(); got != want || ProtocolOf(got) != id.Protocol || !ValidID(got) {
			t.Errorf("%+v: got %s, want %s", id, got, want)
		}
	}
}

func TestADeleteIsExplicit(t *testing.T) {
	root := Identity{Class: "default", Protocol: HTTP, Path: "/"}.ID()
	for body, want := range map[string]string{
		`{}`:                               "",
		`{"path":""}`:                      "",
		`{"path":" ","host":"a.example"}`:  "",
		`{"target":"a"}`:                   "",
		`{"id":"` + root + `","path":"a"}`: "",
		`{"path":"/"}`:                     root,
		`{"id":"` + root + `"}`:            root,
		`{"id":"` + root + `","path":"/"}`: root,
	} {
		var got Result
		ref, err := ParseRef([]byte(body))
		if err == nil {
			got, err = ref.Resolve(defaults)
		}
		if got.ID != want || (want == "") != Is(err, Invalid) {
			t.Errorf("%s: got %q, %v; want %q", body, got.ID, err, want)
		}
	}
}

func TestAPathInAQuery(t *testing.T) {
	for query, want := range map[string]string{
		"path=/ada/GPU%20": "/ada/GPU ", "path=%2Fada%2FGPU%2520": "/ada/GPU ", "path=%2Fa+b": "/a b", "path=/a+b": "/a+b", "path=%2Fa%2Bb": "/a+b",
	} {
		var ref Ref
		err := DecodeQuery(query, &ref)
		if got, _ := ref.Resolve(defaults); err != nil || DecodePath(got.Path) != want {
			t.Errorf("%s: got %q, %v; want %q", query, got.Path, err, want)
		}
	}
}

// Whatever is accepted has a normal form that reads back as itself, and whatever is not gets a lasting refusal.
func FuzzRoute(f *testing.F) {
	f.Add(`{"host":"Bücher.example.","path":"a%2Bb/é","target":"[2001:db8::7]:1/x","data":{"a":"<"}}`)
	f.Add(`{"destinations":[{"selector":{"a":"b"},"port":"80","weight":3},{"target":"b","weight":0}],"probe":{"path":"/up/"}}`)
	f.Add(`{"protocol":"passthrough","host":"a","target":"tls://b:1","owner":{"apiVersion":"v1","kind":"Pod","name":"a"}}`)
	f.Add(`{"target":"a","errorPage":{"target":"b","path":"/e"},"stripPrefix":"1"}`)
	f.Fuzz(func(t *testing.T, body string) {
		r, err := read(body)
		if err != nil {
			if !AsProblem(err).Lasting() {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		result, _ := json.Marshal(Result{ID: r.Identity().ID(), Route: r})
		again, err := read(string(result))
		again.Data = r.Data // json.Marshal respells it
		if err != nil || !cmp.Equal(r, again) {
			t.Fatalf("%s: %v\n%s", result, err, cmp.Diff(r, again))
		}
	})
}

func TestAFieldThatIsNotOnTheWireIsUnknown(t *testing.T) {
	_, err := Parse([]byte(`{"target": "a", "-": {"origin": "dask"}}`))
	if !Is(err, Invalid) || strings.Contains(err.Error(), " -,") {
		t.Errorf("want an unknown field, and no such name among the known ones, got %v", err)
	}
}
