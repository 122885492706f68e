// Package manifests generates the objects of the kustomize folders from the chart.
package manifests

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Header begins each generated file.
const Header = "# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.\n"

var rights = []string{"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "RoleBinding"}

// Generate returns the text of each generated file, by its path in the checkout.
func Generate(ctx context.Context) (map[string]string, error) {
	files := map[string]string{}
	defaults, err := render(ctx, base)
	if err == nil {
		err = base.distribute(defaults, files)
	}
	if err != nil {
		return nil, err
	}
	for _, component := range components {
		objects, err := component.addedTo(ctx, defaults)
		if err == nil {
			err = component.distribute(objects, files)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// addedTo returns the component's objects that neither the base has, nor a component that it is listed after.
func (f folder) addedTo(ctx context.Context, defaults []object) ([]object, error) {
	present := slices.Clone(defaults)
	for _, earlier := range f.after {
		theirs, err := render(ctx, earlier)
		if err != nil {
			return nil, err
		}
		present = append(present, theirs...)
	}
	objects, err := render(ctx, f)
	return slices.DeleteFunc(objects, func(o object) bool { return slices.ContainsFunc(present, o.is) }), err
}

// distribute adds each object to its file.
func (f folder) distribute(objects []object, files map[string]string) error {
	for _, o := range objects {
		name := cmp.Or(f.files[o.Metadata.Name], f.files[o.Kind])
		if name == "" && slices.Contains(rights, o.Kind) {
			name = "rbac.yaml"
		}
		if name == "" {
			return fmt.Errorf("%s has no file for the %s %s; name one in test/manifests", f.path, o.Kind, o.Metadata.Name)
		}
		file := path.Join("config", f.path, name)
		if files[file] == "" {
			files[file] = Header
		} else {
			files[file] += "---\n"
		}
		files[file] += strings.TrimSpace(o.text) + "\n"
	}
	return nil
}
