package route

import (
	"strings"
	"testing"
)

func TestAllow(t *testing.T) {
	many := `"a"` + strings.Repeat(`,"a"`, MaxNames)
	for fields, want := range map[string]string{
		`"allow": {"users": [" bob ", "Ada", "bob"]}`:         "user:Ada,user:bob",
		`"Allow": {"Groups": ["Site Ops"], "signedIn": "no"}`: "group:Site Ops",
		`"allow": {"signedIn": "yes"}`:                        "signed-in",
		`"data": {"allow": null}`:                             "anyone",

		`"allow": null`:                                          "allow: allow names nobody",
		`"allow": {}`:                                            "allow: allow names nobody",
		`"allow": {"signedIn": false}`:                           "allow: allow names nobody",
		`"allow": {"users": null}`:                               "allow: allow names nobody",
		`"allow": {"users": []}`:                                 "allow/users: allow.users is empty",
		`"allow": {"groups": [], "signedIn": true}`:              "allow/groups: allow.groups is empty",
		`"allow": {"users": ["ada", " "]}`:                       `allow/users/1: allow.users: the name "" is empty`,
		`"allow": {"users": [null]}`:                             `allow/users/0: allow.users: the name "" is empty`,
		`"allow": {"groups": ["cn=ops,dc=org"]}`:                 `allow/groups/0: allow.groups: the name "cn=ops,dc=org" has a comma`,
		`"allow": {"users": ["*@example.org"]}`:                  `allow/users/0: allow.users: the name "*@example.org" is a pattern`,
		`"allow": {"users": ["a\nb"]}`:                           `allow/users/0: allow.users: the name "a\nb" has a control character`,
		`"allow": {"users": "ada"}`:                              "allow/users: allow.users must be a JSON list",
		`"allow": {"users": [` + many + `]}`:                     "allow/users: allow.users has more than 100",
		`"allow": {"users": ["ada"], "groups": ["ops"]}`:         "allow: allow takes only one",
		`"allow": {"users": ["ada"], "signedIn": true}`:          "allow: allow takes only one",
		`"allow": {"signedIn": true}, "probe": {}`:               "allow: allow and probe",
		`"allow": {"signedIn": true}, "sticky": true`:            "allow: allow and sticky",
		`"allow": {"signedIn": true}, "protocol": "passthrough"`: "allow: allow needs protocol http",
	} {
		r, err := Parse([]byte(`{"host": "a.example", "target": "web:80", ` + fields + `}`))
		if err == nil {
			r, err = r.Normalize(Defaults{})
		}
		got := r.Allow.String()
		if err != nil {
			got = strings.Join(AsProblem(err).Field, "/") + ": " + err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%.80s: got %s, want %s", fields, got, want)
		}
	}
}

// A client that left an empty list out would ask for something else.
func TestAnEmptyListIsSent(t *testing.T) {
	if text, _ := Marshal(Allow{Users: []string{}, SignedIn: true}); string(text) != `{"users":[],"signedIn":true}` {
		t.Errorf("got %s", text)
	}
}
