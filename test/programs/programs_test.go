package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const script = "#!/bin/sh\necho from the maker\n"

func archive(t *testing.T, name string) string {
	t.Helper()
	var buf bytes.Buffer
	zipped := gzip.NewWriter(&buf)
	files := tar.NewWriter(zipped)
	if err := files.WriteHeader(&tar.Header{Name: name, Size: int64(len(script)), Mode: 0o755}); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(files, script)
	_, _ = files.Close(), zipped.Close()
	return buf.String()
}

func sum(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func maker(t *testing.T, files map[string]string) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = io.WriteString(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func wantOutput(t *testing.T, in Installer, p Program, want string) {
	t.Helper()
	path, err := in.Path(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	// Read by sh, since a file just written may still be open in another test's child.
	if out, err := exec.CommandContext(t.Context(), "sh", path).Output(); err != nil || strings.TrimSpace(string(out)) != want {
		t.Fatalf("%s printed %q, %v; want %q", path, out, err, want)
	}
}

func TestReleases(t *testing.T) {
	packed := archive(t, "tool-1.0/tool")
	for name, tc := range map[string]struct{ file, content, sums, wantErr string }{
		"a bare program":     {"tool", script, sum(script) + "\n", ""},
		"an archive":         {"t.tar.gz", packed, sum("x") + "  other.zip\n" + sum(packed) + "  t.tar.gz\n", ""},
		"a wrong checksum":   {"tool", script + "#", sum(script), "but its maker gives"},
		"an unlisted file":   {"t.tar.gz", packed, sum(packed) + "  other.zip\n", "no checksum for t.tar.gz"},
		"a missing download": {"tool", "", sum(script), "404"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"/1.0/sums": tc.sums}
			if tc.content != "" {
				files["/1.0/"+tc.file] = tc.content
			}
			server := maker(t, files)
			in := Installer{Cache: t.TempDir(), Log: io.Discard}
			p := Program{Name: "tool", Version: "1.0", Release: server.URL + "/{v}/" + tc.file, Checksums: server.URL + "/{v}/sums"}
			if tc.wantErr == "" {
				wantOutput(t, in, p, "from the maker")
				server.Close()
				wantOutput(t, in, p, "from the maker")
				return
			}
			if _, err := in.Path(t.Context(), p); err == nil || !strings.Contains(err.Error(), tc.wantErr) {
				t.Errorf("got error %v, want %q", err, tc.wantErr)
			}
			if path := in.find(p); path != "" {
				t.Errorf("%s was kept", path)
			}
		})
	}
}

func TestSourcesAreTriedInOrder(t *testing.T) {
	server := maker(t, map[string]string{"/tool": script, "/sum": sum(script)})
	p := Program{Name: "tool", Version: "1.0", Conda: []string{"tool=1.0"}, Release: server.URL + "/tool", Checksums: server.URL + "/sum"}
	write := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+content), 0o700); err != nil {
			t.Fatal(err)
		}
		return path
	}
	folder := filepath.Dir(write("tool-1.0", "echo from the folder"))
	conda := write("conda", `mkdir -p "$5/bin" && echo "echo from $8 $9" > "$5/bin/tool"`)

	wantOutput(t, Installer{Folder: folder, Conda: conda, Cache: t.TempDir(), Log: io.Discard}, p, "from the folder")
	wantOutput(t, Installer{Folder: t.TempDir(), Conda: conda, Cache: t.TempDir(), Log: io.Discard}, p, "from conda-forge tool=1.0")
	wantOutput(t, Installer{Conda: write("conda", "exit 1"), Cache: t.TempDir(), Log: io.Discard}, p, "from the maker")
}
