package traefik

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

var mark = api.MarkOf("default", "h0", "r1")

// checkRule parses a path's rules as Traefik does, as Go expressions, and checks
// that each is only alternatives of Path and PathPrefix for that very path.
func checkRule(t *testing.T, path string) {
	t.Helper()
	decoded := route.DecodePath(path)
	for _, d := range []string{decodedDialect, escapedDialect} {
		rule := ruleFor(route.Identity{Protocol: route.HTTP, Path: path}, d, mark)
		tree, err := parser.ParseExpr(rule)
		if err != nil || !mark.On(rule) || api.MarkOf("default", "h1", "").On(rule) {
			t.Fatalf("%s: %v", rule, err)
		}
		for pending := []ast.Expr{tree}; len(pending) > 0; pending = pending[1:] {
			if either, ok := pending[0].(*ast.BinaryExpr); ok && either.Op == token.LOR {
				pending = append(pending, either.X, either.Y)
				continue
			}
			call := pending[0].(*ast.CallExpr)
			text, _ := strconv.Unquote(call.Args[0].(*ast.BasicLit).Value)
			if d == escapedDialect {
				text, _ = url.PathUnescape(text)
			}
			want := map[string]string{"Path": decoded, "PathPrefix": strings.TrimSuffix(decoded, "/") + "/"}[call.Fun.(*ast.Ident).Name]
			if len(call.Args) != 1 || text != want {
				t.Fatalf("the rule %s for %q matches %q", rule, decoded, text)
			}
		}
	}
}

func randomPath(rng *rand.Rand) (string, bool) {
	pieces := append(strings.Split("aAb-_./\"`'\\ ()|&!*+@;{}é", ""), "%25", "%2B", "%3F", "||", "Path(", "*/", api.MarkStart+"default/h1 ")
	var path strings.Builder
	for range rng.IntN(8) {
		path.WriteString(pieces[rng.IntN(len(pieces))])
	}
	normal, err := route.NormalPath("path", path.String())
	return normal, err == nil
}

func TestNoPathAddsToARuleOrSharesAName(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	paths := map[string]string{}
	for range 20000 {
		path, ok := randomPath(rng)
		if !ok {
			continue
		}
		checkRule(t, path)
		id := route.Identity{Class: "default", Protocol: route.HTTP, Path: path}.ID()
		if other, seen := paths[id]; seen && route.DecodePath(other) != route.DecodePath(path) {
			t.Fatalf("%q and %q share the id %s", path, other, id)
		}
		paths[id] = path
	}
	if len(paths) < 10000 {
		t.Errorf("only %d paths were tried", len(paths))
	}
}

func FuzzRule(f *testing.F) {
	f.Add("/x`) || PathPrefix(`/")
	f.Add(`/a%2Bb@c/"\`)
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := route.NormalPath("path", text); err == nil {
			checkRule(t, path)
		}
	})
}

func TestAHostThenDepthWins(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	priority := func(host, path string) int {
		return usualPriority(route.Identity{Protocol: route.HTTP, Host: host, Path: path})
	}
	if priority("", strings.Repeat("/segment", route.MaxSegments)) >= priority("a", "/") {
		t.Error("a route without a host can outrank one with a host")
	}
	for range 5000 {
		path, ok := randomPath(rng)
		for _, host := range []string{"", "a.example"} {
			if deeper := strings.TrimSuffix(path, "/") + "/b"; ok && priority(host, deeper) <= priority(host, path) {
				t.Fatalf("%s%s does not outrank %s", host, deeper, path)
			}
		}
	}
}

func TestDialects(t *testing.T) {
	for v, want := range map[string]string{"2.11.2": decodedDialect, "2.11.25": escapedDialect, "3.4.0": decodedDialect, "v3.4.1": escapedDialect, "3.8.0-rc1": escapedDialect} {
		if got, err := dialectOf(version.MustParseGeneric(v), "/a+b"); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", v, got, err, want)
		}
	}
	if got := spellings(mixedDialect, "/a+b?"); !slices.Equal(got, []string{"/a%2Bb%3F", "/a+b%3F", "/a+b?"}) {
		t.Errorf("the spellings for replicas of both kinds are %q", got)
	}
}
