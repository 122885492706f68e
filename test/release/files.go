package release

import (
	"archive/tar"
	"bytes"
	"errors"
	"path"
	"time"
)

// File is one file of an archive or an image.
type File struct {
	Name    string
	Mode    int64
	Content []byte
}

// Tar packs files and their folders without times or owners, so that equal input gives equal bytes.
func Tar(files ...File) ([]byte, error) {
	var buf bytes.Buffer
	w, made := tar.NewWriter(&buf), map[string]bool{".": true}
	var folder func(string) error
	folder = func(name string) error {
		if made[name] {
			return nil
		}
		made[name] = true
		return errors.Join(folder(path.Dir(name)), w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: time.Unix(0, 0)}))
	}
	for _, f := range files {
		header := &tar.Header{Name: f.Name, Mode: f.Mode, Size: int64(len(f.Content)), ModTime: time.Unix(0, 0)}
		if err := errors.Join(folder(path.Dir(f.Name)), w.WriteHeader(header)); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.Content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return buf.Bytes(), err
}
