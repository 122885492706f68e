package main

import (
	"bytes"
	"fmt"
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
		"a last comma":   "[" + a + "," + b + ",]",
		"a YAML list":    listed,
		"from Windows":   "\ufeff" + strings.ReplaceAll(listed, "\n", "\r\n"),
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split(listed, ""), "\x00") + "\x00",
		"YAML documents": "# routes\n---\npath: /a\ntarget: hub:80\n---\n---\n" + b + "\n---\n",
		"a merge key":    "Routes:\n- &hub {path: /a, target: 'hub:80'}\n- <<: *hub\n  path: /b\n",
	} {
		items, err := readItems([]byte(text))
		if err != nil || fmt.Sprint(items) != "[/a /b]" || items[1].route.Target != "hub:80" {
			t.Errorf("%s: got %v, %v", what, items, err)
		}
	}
	for text, want := range map[string]string{
		"[" + a + `, {"path": "/b", "taget": "x"}]`: `route 2: unknown field "taget"`,
		"path: /a\npath: /b\ntarget: x":             "path is given twice",
		"path: /a\n  target: x\n":                   "line 2",
		"ID    ROUTE\n":                             "-o json",
		`{"/a": {"user": "ada"}}`:                   "configurable-http-proxy",
		"data: &a [*a]":                             "nested too deep",
		"routes: []\nclass: internal":               `unknown field "routes"`,
	} {
		if _, err := readItems([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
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
		items, err := readItems(plain.Bytes())
		if err != nil || (string(items[0].route.Data) != string(r.Data) && !strings.ContainsAny(strings.ReplaceAll(data, `\n`, ""), "\\\u2028\u2029")) {
			t.Fatalf("%s came back from\n%s as %v, %v", r.Data, &plain, items, err)
		}
	})
}
