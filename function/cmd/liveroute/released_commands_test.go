package main

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var writeBaseline = flag.Bool("baseline", false, "take today's commands and flags as the released ones")

// Each line of the baseline is a command and its flags. A flag that needs a value ends in =,
// and a shorthand stands with the flag that it means.
func TestReleasedCommands(t *testing.T) {
	const baseline = "testdata/released-commands.txt"
	root := new(cli).root()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	if *writeBaseline {
		if err := os.WriteFile(baseline, []byte(describe(root)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	released, err := os.ReadFile(baseline)
	if err != nil || len(released) == 0 {
		t.Fatalf("%s is missing or empty: %v", baseline, err)
	}
	for line := range strings.Lines(string(released)) {
		command, flags, _ := strings.Cut(line, ":")
		// Find follows aliases, so a command may be renamed if it keeps the old name as one.
		cmd, rest, err := root.Find(strings.Fields(command)[1:])
		if err != nil || len(rest) > 0 {
			t.Errorf("the released command %q is gone", command)
			continue
		}
		today := flagsOf(cmd)
		for _, spelling := range strings.Fields(flags) {
			if !slices.Contains(today, spelling) {
				t.Errorf("%q no longer takes the released flag %s; it takes %v", command, spelling, today)
			}
		}
	}
}

func describe(cmd *cobra.Command) string {
	lines := cmd.CommandPath() + ": " + strings.Join(flagsOf(cmd), " ") + "\n"
	for _, sub := range cmd.Commands() {
		lines += describe(sub)
	}
	return lines
}

func flagsOf(cmd *cobra.Command) (spellings []string) {
	for _, f := range visited(cmd.LocalFlags().VisitAll, cmd.InheritedFlags().VisitAll) {
		var value string
		if f.NoOptDefVal == "" {
			value = "="
		}
		spellings = append(spellings, "--"+f.Name+value)
		if f.Shorthand != "" {
			spellings = append(spellings, "-"+f.Shorthand+"/--"+f.Name+value)
		}
	}
	return spellings
}

func visited[T any](visitors ...func(func(T))) (all []T) {
	for _, visit := range visitors {
		visit(func(item T) { all = append(all, item) })
	}
	return all
}
