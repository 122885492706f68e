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
	root.InitDefaultVersionFlag()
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
		if gone := missing(root, line); gone != nil {
			t.Errorf("these were released, and are gone: %q", gone)
		}
	}
	for _, line := range []string{
		"liveroute gone:", "liveroute completion gone:", "liveroute add: --gone", "liveroute list: --sticky",
		"liveroute add: --sticky=", "liveroute apply: -r/--recursive",
	} {
		if missing(root, line) == nil {
			t.Errorf("%q passes, so this test would miss what is gone", line)
		}
	}
}

// missing returns what today's command line lacks of one line of the baseline.
func missing(root *cobra.Command, line string) (gone []string) {
	command, flags, _ := strings.Cut(line, ":")
	// Find follows aliases, so a command may be renamed if it keeps the old name as one.
	cmd, rest, err := root.Find(strings.Fields(command)[1:])
	if err != nil || len(rest) > 0 {
		return []string{command}
	}
	for _, spelling := range strings.Fields(flags) {
		if !slices.Contains(flagsOf(cmd), spelling) {
			gone = append(gone, command+" "+spelling)
		}
	}
	return gone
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
