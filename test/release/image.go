package release

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// Index returns an OCI index with an Image for each platform.
func Index(ctx context.Context, platforms []string) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		program, err := Build(ctx, platform)
		if err != nil {
			return nil, err
		}
		image, err := Image(program, platform)
		if err != nil {
			return nil, err
		}
		parsed, _ := v1.ParsePlatform(platform)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: parsed}})
	}
	return index, nil
}

// Image returns an image that holds the program and the public root certificates, and has no base.
func Image(program []byte, platform string) (v1.Image, error) {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a PEM file cannot express a constraint
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	files, err := Tar(File{"liveroute", 0o755, program}, File{"etc/ssl/certs/ca-certificates.crt", 0o644, roots})
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	return FromScratch(layer, platform, v1.Config{
		Entrypoint: []string{"/liveroute"}, Cmd: []string{"serve"}, ExposedPorts: map[string]struct{}{"8080/tcp": {}},
	})
}

// FromScratch returns an image of one layer, which runs as a user other than root.
func FromScratch(layer v1.Layer, platform string, config v1.Config) (v1.Image, error) {
	parsed, err := v1.ParsePlatform(platform)
	if err != nil {
		return nil, err
	}
	config.User = "65532:65532"
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: parsed.OS, Architecture: parsed.Architecture, RootFS: v1.RootFS{Type: "layers"}, Config: config,
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
