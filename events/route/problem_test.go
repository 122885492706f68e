package route

import (
	"strings"
	"testing"
)

func TestARefusalCarriesItsField(t *testing.T) {
	const tcp = `"protocol": "tcp", "port": 1, "target": "a:1"`
	for fields, want := range map[string]string{
		`"taget": "a"`:                                 "taget",
		`"a.b[0]": 1`:                                  "a.b[0]",
		`"path": "/a", "path": "/b"`:                   "path",
		`"owner": {"kin": "Pod"}`:                      "owner kin",
		`"destinations": [{}, {"weight": "x"}]`:        "destinations 1 weight",
		`"destinations": [{"selector": {"a.b/c": 1}}]`: "destinations 0 selector a.b/c",
		`"status": {"pods": 1}`:                        "status",
		`"path": ""`:                                   "path",
		`"path": "/a//b"`:                              "path",
		`"host": "*"`:                                  "host",
		`"protocol": "udp"`:                            "protocol",
		`"protocol": "passthrough"`:                    "host",
		`"protocol": "tcp"`:                            "port",
		`"port": 80`:                                   "port",
		`"namespace": "A"`:                             "namespace",
		`"class": "A"`:                                 "class",
		`"path": "/a"`:                                 "target",
		`"target": "a/../b"`:                           "target",
		`"target": "a", "destinations": [{}]`:          "target",
		`"destinations": [{"target": "a"}, {}]`:        "destinations 1",
		`"destinations": [{"target": "a"}, {"target": "a/b"}]`:  "destinations 1",
		`"destinations": [{"target": "a:0"}]`:                   "destinations 0 target",
		`"destinations": [{"target": "a", "weight": 101}]`:      "destinations 0 weight",
		`"destinations": [{"target": "a", "weight": 0}]`:        "destinations",
		`"destinations": [{"selector": {"a": "b"}}]`:            "destinations 0 port",
		`"destinations": [{"selector": {"a": "?"}, "port": 1}]`: "destinations 0 selector a",
		`"target": "a", "index": "/?"`:                          "index",
		`"target": "a", "errorPage": {"target": "a:0"}`:         "errorPage target",
		`"target": "a", "probe": {"path": "/.."}`:               "probe path",
		`"target": "a", "owner": {"apiVersion": "v1"}`:          "owner kind",
		tcp + `, "path": "/a"`:                                  "path",
		tcp + `, "host": "a"`:                                   "host",
		tcp + `, "sticky": true`:                                "sticky",
		`"specversion": "1.0"`:                                  "",
	} {
		r, err := Parse([]byte("{" + fields + "}"))
		if err == nil {
			_, err = r.Normalize(Defaults{})
		}
		if err == nil {
			t.Errorf("%s: was accepted", fields)
		} else if got := strings.Join(AsProblem(err).Field, " "); got != want {
			t.Errorf("%s: want the field %q, got %q for %v", fields, want, got, err)
		}
	}
}

func TestTheFieldIsNotSent(t *testing.T) {
	text, err := Marshal(Invalid.Errorf("no").In("secret"))
	if err != nil || strings.Contains(string(text), "secret") {
		t.Errorf("got %s, %v", text, err)
	}
}
