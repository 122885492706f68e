package api

import (
	"regexp"
	"testing"
)

func TestTakes(t *testing.T) {
	const ours = " /* liveroute default/h1 r1 */"
	for rule, want := range map[string]bool{
		"PathPrefix(`/user`)":                         true,
		"PathPrefix(`/us`)":                           true,
		"Path(`/user`)":                               false,
		"PathPrefix(`/user/a+b`)":                     true,
		"PathPrefix(`/user/a%2Bb`)":                   true,
		"Host(`A.example.org.`)":                      true,
		"Host(`b.example.org`, `a.example.org`)":      true,
		"Host(`*.example.org`)":                       true,
		"Host(`*.org`)":                               false,
		"Host(`**.org`)":                              true,
		"HostRegexp(`^[a-z]{1}\\.example\\.org$`)":    true,
		"HostRegexp(`{sub:[a-z]+}.example.org`)":      true,
		"HostRegexp(`{sub}.org`)":                     false,
		"PathPrefix(`/{kind}/{name:[a-z+]+}`)":        true,
		"PathRegexp(`^/user/[0-9]+`)":                 false,
		"Host(`a.example.org`) && !PathPrefix(`/u`)":  false,
		"!(Host(`b.example.org`) || Method(`POST`))":  true,
		"PathPrefix(`/`) && Header(`X-Canary`, `on`)": false,
		"PathPrefix(`/`) && ClientIP(`10.0.0.0/8`)":   false,
		"PathPrefix(`/`) &&":                          false,

		`Path("/user") || PathPrefix("/user/")` + ours:                             true,
		`Path("/us") || PathPrefix("/us/")` + ours:                                 false,
		`Host("a.example.org") && (PathPrefix("/"))` + ours:                        true,
		`(Host("a.example.org") && (PathPrefix("/"))) && !Query("k", "v")` + ours:  true,
		`Host("b.example.org") && (PathPrefix("/"))` + ours:                        false,
		`(PathPrefix("/")) && !HostRegexp("^a\\.example\\.org$")` + ours:           false,
		`(PathPrefix("/")) && Query("k", "v") /* liveroute default/h1 r1 trial */`: false,
	} {
		if got := (&Router{Rule: rule}).Takes("a.example.org", "/user/a%2Bb"); got != want {
			t.Errorf("%s: got %t", rule, got)
		}
	}
}

func TestRivalReadsThePathAsOurRuleDoes(t *testing.T) {
	on := []string{"web"}
	plus := &Router{Rule: "Path(`/a+b`) || Path(`/a%2Bb`)", Priority: 16, Using: on}
	for rule, tied := range map[string]bool{"Path(`/a%252Bb`)": false, "Path(`/a%2Bb`)": true} {
		if got := (Table{plus}).Rival(&Router{Rule: rule, Priority: 16, Using: on}, on, "a.example", "/a%252Bb"); (got != nil) != tied {
			t.Errorf("%s: got %v", rule, got)
		}
	}
}

func TestRouterWithoutTrafficDoesNotServe(t *testing.T) {
	web := []string{"web"}
	table := Table{{Rule: "a", Using: web, Status: "disabled"}, {Rule: "b"}, {Rule: "c", Using: web, Status: "enabled"}}
	for rule, want := range map[string]int{"a": 0, "b": 0, "c": 1} {
		if got := len(table.Serving(rule)); got != want {
			t.Errorf("%s: %d routers serve, want %d", rule, got, want)
		}
	}
}

func TestWhoTakesAConnection(t *testing.T) {
	on := []string{"websecure"}
	router := func(rule string, tls *TLS) *Router { return &Router{Name: rule, Rule: rule, Using: on, TLS: tls} }
	ours, secure := router(`HostSNI("db.example") /* liveroute default/p1 r1 */`, &TLS{}), &TLS{}
	ours.Priority = int64(len("HostSNI(`db.example`)"))
	for name, tc := range map[string]struct {
		got  *Router
		want bool
	}{
		"the same name ties":           {Table{router("HostSNI(`db.example`)", secure)}.RivalByName(ours, on, "db.example"), true},
		"a longer pattern wins":        {Table{router("HostSNIRegexp(`^.+\\.example$`)", secure)}.RivalByName(ours, on, "db.example"), true},
		"any name loses":               {Table{router("HostSNI(`*`)", secure)}.RivalByName(ours, on, "db.example"), false},
		"another entry point":          {Table{router("HostSNI(`db.example`)", secure)}.RivalByName(ours, []string{"web"}, "db.example"), false},
		"HTTPS for a wildcard":         {Table{router("Host(`*.example`) && Path(`/x`)", secure)}.Terminator(on, "db.example"), true},
		"a deep wildcard wins":         {Table{router("HostSNI(`**.example`) || HostSNI(`b.io`)", secure)}.RivalByName(ours, on, "a.db.example"), true},
		"HTTPS for a deep wildcard":    {Table{router("Host(`**.example`)", secure)}.Terminator(on, "a.db.example"), true},
		"HTTPS for all other hosts":    {Table{router("!Host(`db.example`)", secure)}.Terminator(on, "db.example"), false},
		"HTTPS by a pattern":           {Table{router("HostRegexp(`.+\\.example`)", secure)}.Terminator(on, "db.example"), false},
		"plain HTTP for the name":      {Table{router("Host(`db.example`)", nil)}.Terminator(on, "db.example"), false},
		"plain TCP before HTTP":        {Table{router("HostSNI(`*`)", nil)}.Interceptor(on, false, "a.example"), true},
		"any name after HTTPS":         {Table{router("HostSNI(`*`)", secure)}.Interceptor(on, true, "a.example"), false},
		"one name before HTTPS of any": {Table{router("HostSNI(`a.example`)", secure)}.Interceptor(on, true, "a.example"), true},
	} {
		if (tc.got != nil) != tc.want {
			t.Errorf("%s: got %v", name, tc.got)
		}
	}
}

func FuzzRule(f *testing.F) {
	f.Add("HostRegexp(`{a:(}`) && !PathPrefix(`/{x:[0-9]{2}}`)", "/1")
	f.Add(`PathPrefix("\") /* liveroute a/b c */`, "/%")
	f.Fuzz(func(t *testing.T, rule, path string) {
		r := &Router{Rule: rule}
		if (r.Takes("a.example", path) || r.TakesServerName("a.example")) && r.parsed() == nil {
			t.Errorf("%q takes a request, but cannot be read", rule)
		}
	})
}

func TestSites(t *testing.T) {
	for rule, want := range map[string]string{
		"Host(`A.io`)":                               "a.io",
		"Host(`*.a.io`)":                             "any.a.io",
		"HostRegexp(`^.+\\.apps\\.a\\.io$`)":         "a.apps.a.io",
		"HostRegexp(`^(www\\.)?(a|bb)\\.io$`)":       "www.a.io",
		"HostRegexp(`(?i)^(?P<n>[0-9(]{2,3})-A.io`)": "00-aaio",
		"HostRegexp(`^[^a-z]\\d*\\.io$`)":            "00.io",
		"HostRegexp(`{sub:[x-z]+}.a.io`)":            "x.a.io",
		"HostRegexp(`{sub}.a.io`)":                   "a.a.io",
	} {
		r := &Router{Rule: rule}
		site := r.Sites()[0]
		pattern := regexp.MustCompile("^" + site.Pattern + "$")
		if site.Example != want || !r.Takes(want, "/") || !pattern.MatchString(want) || pattern.MatchString("hub.example") || pattern.NumSubexp() > 0 {
			t.Errorf("%s: got %+v, want the example %s", rule, site, want)
		}
	}
}
