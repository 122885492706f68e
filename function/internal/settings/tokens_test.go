package settings

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
)

var tokenVariables = []string{"LIVEROUTE_TOKEN", "LIVEROUTE_EVENT_TOKEN", "LIVEROUTE_SWEEP_TOKEN"}

var tokenFileFields = []string{"tokenFile", "eventTokenFile", "sinkTokenFile"}

func write(t *testing.T, file, text string) string {
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// loadTokenFile loads the tenant team, whose field names a file with text in it.
func loadTokenFile(t *testing.T, field, text, sink string) (team *Tenant, file string, err error) {
	file = write(t, filepath.Join(t.TempDir(), "team.token"), text)
	s, err := loadFile(t, "tenants: {team: {namespaces: a, serviceAccounts: a/b, sink: '"+sink+"', "+field+": '"+file+"'}}")
	return s.Tenants["team"], file, err
}

func tokensInVariables(text string) ([][]string, error) {
	env := map[string]string{}
	for _, variable := range tokenVariables {
		env[variable] = text
	}
	s, err := load(env)
	return [][]string{s.Tenants[DefaultName].Tokens.all(), s.Tenants[DefaultName].EventTokens.all(), s.SweepTokens.all()}, err
}

func TestFilesAndVariablesReadAlike(t *testing.T) {
	for text, want := range map[string][]string{
		"# rotated in May, by ada\ntok\n":  {"tok"},
		"tok # ada, bob":                   {"tok"},
		"tok\t#ada\n  # old\nnext":         {"tok", "next"},
		"tok\u00a0# pasted":                {"tok"},
		"# old\rtok\rnext # ada\r":         {"tok", "next"},
		"\ufeff# old\r\ntok\r\n\r\nnext":   {"tok", "next"},
		"tok\n\ufeff# joined by cat\nnext": {"tok", "next"},
		"to#k, next# # ada":                {"to#k", "next#"},
		"tok,#next\n":                      {"tok", "#next"},
		"tok, #next":                       {"tok"},
		"two words,,\n":                    {"two words"},
	} {
		lists, err := tokensInVariables(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		for _, field := range []string{"tokenFile", "eventTokenFile"} {
			team, _, err := loadTokenFile(t, field, text, "none")
			if err != nil {
				t.Errorf("%q: %v", text, err)
			}
			lists = append(lists, slices.Concat(team.Tokens.all(), team.EventTokens.all()))
		}
		if slices.ContainsFunc(lists, func(got []string) bool { return !slices.Equal(got, want) }) {
			t.Errorf("%q: got %q, want %q each time", text, lists, want)
		}
	}
}

func TestAVariableWithoutWhiteSpaceIsNoComment(t *testing.T) {
	for _, text := range []string{"#tok", "#old,#new"} {
		if lists, err := tokensInVariables(text); err != nil || strings.Join(lists[0], ",") != text {
			t.Errorf("%q: got %q, %v", text, lists, err)
		}
	}
}

// wantRefused checks that no variable or file may hold text, and that the error says where and why, but not "s3cret".
func wantRefused(t *testing.T, text, why string) {
	t.Helper()
	refusals := map[string]error{}
	for _, variable := range tokenVariables {
		_, refusals[variable] = load(map[string]string{variable: text})
	}
	for _, field := range tokenFileFields {
		_, file, err := loadTokenFile(t, field, text, "http://sink")
		refusals[field+": "+file] = err
	}
	file := write(t, filepath.Join(t.TempDir(), "oidc"), text)
	_, refusals["LIVEROUTE_OIDC_TOKEN_FILE: "+file] = load(map[string]string{"LIVEROUTE_OIDC_TOKEN_FILE": file})
	for where, err := range refusals {
		if err == nil || !strings.Contains(err.Error(), where) || !strings.Contains(err.Error(), why) ||
			strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "is not set") {
			t.Errorf("%q in %s: got %v, want %q", text, where, err, why)
		}
	}
}

func TestOnlyCommentsAreRefused(t *testing.T) {
	for _, text := range []string{"# s3cret, by ada", "#s3cret\n", "\ufeff# a\r\n\r\n  # b\r"} {
		wantRefused(t, text, "holds no token")
	}
}

func TestTheSinkGetsTheFirstToken(t *testing.T) {
	heard := make(chan string, 1)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		heard <- r.Header.Get("Authorization")
	}))
	defer sink.Close()
	team, file, err := loadTokenFile(t, "sinkTokenFile", "", sink.URL)
	if err != nil {
		t.Fatal(err)
	}
	e := event.New()
	e.SetID("1")
	e.SetSource("/test")
	e.SetType("test")
	for text, want := range map[string]string{
		"":                             "",
		"tok\n":                        "Bearer tok",
		"\ufeff# May, ada\rtok # new":  "Bearer tok",
		"\xff\xfet\x00o\x00k\x00":      "Bearer tok",
		"new\r\nold\r\n":               "Bearer new",
		"# the token is yet to come\n": "nothing",
		"${X}":                         "nothing",
	} {
		write(t, file, text)
		got := "nothing"
		if team.Sink.Send(t.Context(), e) == nil {
			got = <-heard
		}
		if got != want {
			t.Errorf("%q: the sink got %q, want %q", text, got, want)
		}
	}
}

func TestASinksTokenFileMayComeLater(t *testing.T) {
	if _, err := loadFile(t, "tenants: {default: {sink: 'http://sink', sinkTokenFile: $A-later}}"); err != nil {
		t.Error(err)
	}
}

var placeholders = []string{
	"{{ secret:liveroute:token }}", "{{secret:liveroute:token}}", "{{ env:X }}", `{{ printf "%s,%s" .A .B }}`, "'{{ configMap:a:b }}'",
	"$(X)", "$(A)$(B)", "$(openssl rand -hex 32)", "${X}", `"${X}"`, "${X:-s3cret,b}", "${{ secrets.X }}", "$EVENT_TOKEN", "%TOKEN%",
}

func TestPlaceholdersAreRefused(t *testing.T) {
	for _, placeholder := range placeholders {
		wantRefused(t, placeholder, "line 1 holds a placeholder")
		wantRefused(t, "s3cret\r\ns3cret, "+placeholder+" # ada", "line 2 holds a placeholder")
	}
}

func TestWhatOnlyResemblesAPlaceholderIsAToken(t *testing.T) {
	for _, token := range []string{"$2a$10$abc", "$aB3", "a$(b)c", "${abc", "{abc}", "{{a}}b", "%3D%3d"} {
		if lists, err := tokensInVariables(token + " # was ${X}"); err != nil || !slices.Equal(lists[0], []string{token}) {
			t.Errorf("%q: got %q, %v", token, lists, err)
		}
	}
}

func TestRotationMakesNoPlaceholderValid(t *testing.T) {
	team, file, err := loadTokenFile(t, "tokenFile", "first", "none")
	if err != nil {
		t.Fatal(err)
	}
	for _, placeholder := range placeholders {
		write(t, file, placeholder+", old,"+placeholder+"\nnew")
		if got := team.Tokens.all(); !slices.Equal(got, []string{"old", "new"}) {
			t.Errorf("beside %s: got %q", placeholder, got)
		}
	}
}
