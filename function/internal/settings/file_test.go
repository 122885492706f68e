package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// loadFile loads a file beside the token files a and b, which it may name as $A and $B.
func loadFile(t *testing.T, text string) (*Settings, error) {
	dir := t.TempDir()
	text = strings.NewReplacer("$A", dir+"/a", "$B", dir+"/b").Replace(text)
	for name, content := range map[string]string{"config.yaml": text, "a": "\ufefftoken-a\r\n", "b": "token-b"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return load(map[string]string{"LIVEROUTE_CONFIG": dir + "/config.yaml", "LIVEROUTE_HOST": "env.example", "K_SINK": "http://sink"})
}

const example = `
classes:
  default: {traefikAPI: "10.0.0.1:8080, 10.0.0.2:8080"}
  internal: &internal
    traefikService: edge/traefik
    ports: {5432: postgres}
    middlewares: [auth, edge/limit, sso@file]
    annotations: {external-dns.alpha.kubernetes.io/target: "a, b"}
  spare:
    <<: *internal
    ingressClass: spare
tenants:
  default:
  team-a:
    tokenFile: $A
    namespaces: team-a
    classes: [internal, default]
    hosts: ["*.A.example", b.example]
    sink: none
`

func TestFile(t *testing.T) {
	s, err := loadFile(t, "\ufeff"+strings.ReplaceAll(example, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	first, team, spare := s.Tenants[DefaultName], s.Tenants["team-a"], traefikOf(s.Classes["spare"])
	for _, pair := range [][2]any{
		{traefikOf(s.Classes[DefaultName]).APIs, "[http://10.0.0.1:8080 http://10.0.0.2:8080]"},
		{s.Classes[DefaultName].ServiceName, ""},
		{spare.Middlewares, "[{auth } {limit edge} {sso@file }]"},
		{spare.Ports[5432] + " " + s.Classes["spare"].Renderer.Annotations["external-dns.alpha.kubernetes.io/target"], "postgres a, b"},
		{first.Defaults(), "{env.example own default}"},
		{team.Defaults(), "{ team-a internal}"},
		{[]bool{first.Tokens.Has("a"), first.Sink != nil, team.Tokens.Has("token-a"), team.AllowsHost("x.y.a.example")}, "[true true true true]"},
		{[]bool{team.Tokens.Has("a"), team.Sink != nil, team.AllowsHost("a.example"), team.AllowsHost("x.b.example")}, "[false false false false]"},
	} {
		if got := fmt.Sprint(pair[0]); got != pair[1] {
			t.Errorf("got %s, want %s", got, pair[1])
		}
	}
}

func TestShippedFile(t *testing.T) {
	text, err := os.ReadFile("../../../config/components/tenants/config.yaml")
	if err == nil {
		_, err = loadFile(t, strings.NewReplacer("/secrets/team-a", "$A", "/secrets/team-b", "$B").Replace(string(text)))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestMistakesNameLineAndField(t *testing.T) {
	for _, tc := range [][3]string{
		{"tenants:", "tenant:", "config.yaml:12: tenant: unknown field"},
		{"    hosts:", "    hostnames:", "config.yaml:18: tenants.team-a.hostnames: unknown field"},
		{"b.example]", "b..example]", "config.yaml:18: tenants.team-a.hosts: "},
		{`["*.A.example", b.example]`, "[]", "config.yaml:18: tenants.team-a.hosts: is empty"},
		{`["*.A.example", b.example]`, "", "config.yaml:18: tenants.team-a.hosts: "},
		{"[internal, default]", "[pubilc]", `config.yaml:17: tenants.team-a.classes: there is no class "pubilc"`},
		{"$A", "/nowhere", "config.yaml:15: tenants.team-a.tokenFile: open /nowhere"},
		{"    tokenFile: $A\n", "", "config.yaml:14: tenants.team-a.tokenFile is not set"},
		{"    namespaces: team-a\n", "", "config.yaml:14: tenants.team-a.namespaces is required"},
		{"namespaces: team-a", "namespaces: {a: b}", "config.yaml:16: tenants.team-a.namespaces: must be text or a list"},
		{"  default:\n", "  default: {tokenFile: $A}\n", "shares a token or ServiceAccount with default"},
		{"  team-a:", "  Team A:", "config.yaml:14: tenants.Team A: "},
		{"  default:\n", "  team-a:\n", `line 14: mapping key "team-a" already defined at line 13`},
		{"{5432: postgres}", "{5432: web}", "config.yaml:6: classes.internal.ports: port 5432 needs an entry point of its own"},
		{"{5432: postgres}", "[5432]", "config.yaml:6: classes.internal.ports: "},
		{"    traefikService: edge/traefik\n", "", "config.yaml:4: classes.internal.traefikAPI"},
		{"    sink: none", "\tsink: none", "line 19"},
		{"tenants:", "---\ntenants:", "more than one YAML document"},
	} {
		if _, err := loadFile(t, strings.Replace(example, tc[0], tc[1], 1)); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%q in place of %q: got %v, want %q", tc[1], tc[0], err, tc[2])
		}
	}
}

// Whatever loads can be used without further checks.
func FuzzFile(f *testing.F) {
	f.Add(example)
	f.Add("classes: {a: {traefikAPI: b}, c: {traefikAPI: d}}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.NewReplacer("tokenFile: $A", "").Replace(text), "File") {
			return // it would read whatever file the fuzzer names
		}
		s, err := loadFile(t, text)
		if err != nil {
			return
		}
		for _, tenant := range s.Tenants {
			if s.Classes[tenant.Defaults().Class] == nil || !tenant.HasCredential() {
				t.Fatalf("%+v was accepted", tenant)
			}
		}
	})
}
