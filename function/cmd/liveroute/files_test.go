package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const a, b = `{"path": "/a", "target": "hub:80"}`, `{"path": "/b", "target": "hub:80"}`
	const listed = "- path: /a\n  target: hub:80\n- {Path: b/, target: 'hub:80'} # the second\n"
	for what, text := range map[string]string{
		"a JSON list":    "[" + a + ",\n\t" + b + "]",
		"JSON lines":     a + "\n" + b + "\n",
		"a listing":      `{"routes": [` + a + "," + b + `], "warnings": ["x"]}`,
		"a page":         `{"routes": [` + a + "," + b + `], "continue": "x"}`,
		"yes and no":     "- {path: /a, target: 'hub:80', stripPrefix: no}\n- {path: /b, target: 'hub:80', sticky: Yes}",
		"a last comma":   "[" + a + "," + b + ",]",
		"a YAML list":    listed,
		"from Windows":   "\ufeff" + strings.ReplaceAll(listed, "\n", "\r\n"),
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split(listed, ""), "\x00") + "\x00",
		"YAML documents": "# routes\n---\npath: /a\ntarget: hub:80\n---\n---\n" + b + "\n---\n",
		"a merge key":    "Routes:\n- &hub {path: /a, target: 'hub:80'}\n- <<: *hub\n  path: /b\n",
	} {
		items, mistakes := readItems("f", []byte(text), toAdd)
		if mistakes != nil || fmt.Sprint(items) != "[/a /b]" || items[1].route.Target != "hub:80" {
			t.Errorf("%s: got %v, %v", what, items, mistakes)
		}
	}
}

func TestAFilesMistakesComeAllAtOnceWithTheirLines(t *testing.T) {
	for text, want := range map[string][]string{
		"[{\"path\": \"/a\", \"target\": \"x\"},\n{\"path\": \"/b\",\n\"taget\": \"x\"}]":     {`f:3: unknown field "taget"`},
		"# routes\n\n- path: /a//b\n  target: x\n- path: /b\n- path: /c\n  target: ftp://x\n": {"f:3: path has an empty segment", "f:5: target is required", "f:7: target has an unknown scheme"},
		"host: a_*\r\ntaget: x\r\nsticky: maybe\r\nprobe:\r\n  path: /../\r\n":                {"f:1: host", `f:2: unknown field "taget"`, "f:3: sticky must be true or false", "f:5: probe.path"},
		"path: /a\ntarget: x\n---\n# next\nroutes:\n- target: x\n  owner: {kin: Pod}\n":       {`f:7: unknown field "owner.kin"`},
		"protocol: tls\nhost: a.example\ntarget: tls://db:1":                                  {"f:1: protocol"},
		"protocol: passthrough\nhost: '*.example'\ntarget: tls://db:1":                        {"f:2: host"},
		"- &a {path: /a, target: 'x:0'}\n- *a\n- 7\n":                                         {"f:1: target's port", "f:2: target's port", "f:3: the body must be a JSON object"},
		"path: shop.example.org/app\ntarget: x":                                               {`f:1: path "shop.example.org/app" seems to begin with a host; write host: "shop.example.org" and path: "/app"`},
		"path: /a\npath: /b\ntarget: x":                                                       {"f:2: path is given twice"},
		"path: /a\n  target: x\n":                                                             {"line 2"},
		"destinations:\n- target: a\n- selector: {app: a}\n  port: 0\n":                       {"f:4: destinations[1].port"},
		"```yaml\npath: /a\n```":                                                              {"line 1 is the fence"},
		"- path:\u00a0/a\n  target: x":                                                        {"line 1 has a no-break space"},
		"// routes\n[\n{\"path\": \"/a\",\n\"target\": \"x\"}]":                               {"line 1 is a comment"},
		"owner:\n\tkind: Pod":                                                                 {"line 2 is indented with a tab"},
		"ID    ROUTE\n":                                                                       {"-o json"},
		"{\"/\": {\"target\": \"x\"},\n\"/a\": {\"user\": \"ada\"}}":                          {`f:2: "/a" is not a path with a target`},
		"data: &a [*a]":               {"nested too deep"},
		"routes: []\nclass: internal": {`f:1: unknown field "routes"`},
	} {
		_, mistakes := readItems("f", []byte(text), toAdd)
		if !slices.EqualFunc(mistakes, want, func(err error, words string) bool { return strings.Contains(err.Error(), words) }) {
			t.Errorf("%q: got %q, want %q", text, mistakes, want)
		}
	}
}

func FuzzReadItems(f *testing.F) {
	f.Add("routes:\n- &a {path: /a, target: x, stripPrefix: yes}\n- <<: *a\n  hots: 1\n---\n/: {target: x}")
	f.Add("[{\"host\": \"*\",\n\"port\": 1}]\n{}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []itemReader{toAdd, toDelete} {
			items, mistakes := readItems("f", []byte(text), read)
			for _, mistake := range mistakes {
				if !strings.HasPrefix(mistake.Error(), "f:") {
					t.Fatalf("a mistake without its place: %v", mistake)
				}
			}
			for _, it := range items {
				if it.hub == nil && it.String() == "" {
					t.Fatalf("an item that names no route: %#v", it)
				}
			}
		}
	})
}

// A listing in YAML gives each route's data back as it was.
func FuzzDataThroughYAML(f *testing.F) {
	f.Add(`{"z":[1.50,12345678901234567890,-0,1e3],"a":{"no":"no","1":"1","null":null,"":"2026-01-01","<<":"a\nb "},"e":[{},[]]}`)
	f.Fuzz(func(t *testing.T, data string) {
		r, err := route.Parse([]byte(`{"target":"hub","data":` + data + `}`))
		if err == nil {
			r, err = r.Normalize(route.Defaults{})
		}
		var plain bytes.Buffer
		// Escapes that are not needed come back as the characters they stand for.
		if listing, _ := route.Marshal(route.Listing{Routes: []route.Result{{Route: r}}}); err != nil || writeYAML(&plain, listing) != nil {
			return
		}
		items, mistakes := readItems("f", plain.Bytes(), toAdd)
		if mistakes != nil || (string(items[0].route.Data) != string(r.Data) && !strings.ContainsAny(strings.ReplaceAll(data, `\n`, ""), "\\\u2028\u2029")) {
			t.Fatalf("%s came back from\n%s as %v, %v", r.Data, &plain, items, mistakes)
		}
	})
}
