package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// download installs the maker's build, if it matches the maker's checksum.
func (in Installer) download(ctx context.Context, p Program) error {
	url := p.expand(p.Release)
	_, _ = fmt.Fprintf(in.Log, "installing %s from %s\n", p, url)
	sums, err := get(ctx, p.expand(p.Checksums))
	if err != nil {
		return err
	}
	want, err := checksum(string(sums), path.Base(url))
	if err != nil {
		return err
	}
	data, err := get(ctx, url)
	if err != nil {
		return err
	}
	if have := fmt.Sprintf("%x", sha256.Sum256(data)); have != want {
		return fmt.Errorf("%s has the checksum %s, but its maker gives %s", url, have, want)
	}
	if strings.HasSuffix(url, ".tar.gz") {
		if data, err = unpack(data, p.Name); err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
	}
	final := in.released(p)
	if err := os.MkdirAll(filepath.Dir(final), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(final+".part", data, 0o700); err != nil {
		return err
	}
	return os.Rename(final+".part", final)
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// checksum reads a lone sum, or the file's line in the output of sha256sum.
func checksum(sums, file string) (string, error) {
	if fields := strings.Fields(sums); len(fields) == 1 {
		return fields[0], nil
	}
	for line := range strings.Lines(sums) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == file {
			return fields[0], nil
		}
	}
	return "", fmt.Errorf("the maker gives no checksum for %s", file)
}

func unpack(archive []byte, name string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return nil, fmt.Errorf("no %s in the archive: %w", name, err)
		}
		if header.Typeflag == tar.TypeReg && path.Base(header.Name) == name {
			return io.ReadAll(files)
		}
	}
}
