// Package shipped tests the manual, the ignore files, the Helm values and the released names. It needs no cluster.
package shipped

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/test/stack"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(stack.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// git returns the lines that git prints in the checkout, without the user's own ignore file.
func git(t *testing.T, args ...string) []string {
	t.Helper()
	options := []string{"-C", stack.Root(), "-c", "safe.directory=*", "-c", "core.excludesFile=" + os.DevNull}
	out, err := stack.Output(exec.CommandContext(t.Context(), "git", append(options, args...)...))
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })
}

// packed reports whether func's host builder, from 1.23, puts a file in the image. A pattern
// with a leading slash is a literal path. Any other is a glob for a name or a whole path.
func packed(funcignore, file string) bool {
	for entry := file; entry != "."; entry = path.Dir(entry) {
		for line := range strings.Lines(funcignore) {
			pattern := strings.TrimSpace(line)
			glob := strings.TrimSuffix(pattern, "/")
			byName, _ := path.Match(glob, path.Base(entry))
			byPath, _ := path.Match(glob, entry)
			if !strings.HasPrefix(pattern, "#") && (pattern == "/"+entry || byName || byPath) {
				return false
			}
		}
	}
	return true
}

func TestStraySecretsAreIgnored(t *testing.T) {
	var files []string
	for name := range strings.FieldsSeq(`tls.key tls.crt privkey.pem hub.p12 id_ed25519
		token tokens.txt sweep-token api_token team-a.token secrets/team-a secret.yaml
		.env .env.local prod.env .envrc kubeconfig admin.kubeconfig kubeconfig.yaml .kube/config`) {
		files = append(files, name, "function/"+name)
	}
	funcignore, ignoredByGit := read(t, ".funcignore"), git(t, append([]string{"check-ignore", "--no-index"}, files...)...)
	for _, file := range files {
		if packed(funcignore, file) {
			t.Errorf("func would pack %s", file)
		}
		if !slices.Contains(ignoredByGit, file) {
			t.Errorf("git would add %s", file)
		}
	}
}

func TestNoSourceIsIgnored(t *testing.T) {
	if ignored := git(t, "ls-files", "--cached", "--ignored", "--exclude-standard"); len(ignored) > 0 {
		t.Errorf("git ignores %v", ignored)
	}
	funcignore := read(t, ".funcignore")
	for _, file := range git(t, "ls-files", ":!.ci", ":!config", ":!docs", ":!test") {
		if !packed(funcignore, file) {
			t.Errorf("func would leave out %s", file)
		}
	}
}

// The manual's commands run in the checkout, so a file with a relative name lies there.
func TestTheManualKeepsSecretsOutOfTheCheckout(t *testing.T) {
	scripts := regexp.MustCompile("(?s)```sh\n.*?```")
	secretOrOutput := regexp.MustCompile(`(?:(?:--cert|--key|--kubeconfig|--from-env-file|--from-file|\s-keyout|\s-out|KUBECONFIG)[= ](?:[\w.-]+=)?|\s>>? ?|\stee )"?([^\s"]+)`)
	for _, page := range git(t, "ls-files", "*.md") {
		for _, script := range scripts.FindAllString(read(t, page), -1) {
			for _, match := range secretOrOutput.FindAllStringSubmatch(script, -1) {
				if file := match[1]; !strings.ContainsAny(file[:1], "/$~") && file != "mine/kustomization.yaml" {
					t.Errorf("%s keeps %s in the checkout", page, file)
				}
			}
		}
	}
}
