// Command release builds liveroute's image and archives, for `make image` and `make dist`.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/liveroute/liveroute/test/release"
	"github.com/liveroute/liveroute/test/stack"
)

func main() { os.Exit(stack.Report(run(context.Background(), append(os.Args[1:], "")))) }

func run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	out := flags.String("out", "dist", "the folder to write to")
	platforms := flags.String("platforms", "", "a comma-separated list, such as linux/amd64,linux/arm64")
	push := flags.String("push", "", "where to push the image")
	version := flags.String("version", "", "the version to name archives by")
	_ = flags.Parse(args[1:])
	if args[0] == "image" {
		return image(ctx, filepath.Join(*out, "image"), strings.Split(cmp.Or(*platforms, "linux/amd64"), ","), *push)
	}
	if args[0] == "dist" {
		return release.Archives(ctx, *out, *version, strings.Split(cmp.Or(*platforms, "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64"), ","))
	}
	return errors.New("usage: release image|dist [flags]")
}

func image(ctx context.Context, dir string, platforms []string, push string) (err error) {
	var ref name.Reference
	if push != "" {
		if ref, err = name.ParseReference(push); err != nil {
			return err
		}
	}
	index, err := release.Index(ctx, platforms)
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	if _, err := layout.Write(dir, index); err != nil {
		return err
	}
	fmt.Println("wrote", dir)
	if ref == nil {
		return nil
	}
	digest, err := index.Digest()
	if err = errors.Join(err, remote.WriteIndex(ref, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))); err != nil {
		return err
	}
	fmt.Println("pushed", ref.Context().Digest(digest.String()))
	return nil
}
