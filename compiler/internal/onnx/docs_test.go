package onnx

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/operators.md")

// The page is testdata/operators.md.in, with the limits and the operator table filled in.
func TestOperatorsPageIsCurrent(t *testing.T) {
	const path = "../../../docs/operators.md"
	template, err := os.ReadFile("testdata/operators.md.in")
	must(t, err)
	want := strings.NewReplacer(
		"{operators}", operatorTables(), "{obstacles}", obstacleRows(), "{steps}", grouped(maxSteps),
		"{file}", grouped(maxFileBytes), "{records}", grouped(maxRecords), "{nesting}", grouped(maxNesting),
		"{nodes}", grouped(maxNodes), "{rank}", grouped(maxRank), "{elements}", grouped(maxElements),
		"{stored}", grouped(maxStored), "{folding}", grouped(maxFolding),
	).Replace(string(template))
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Error("docs/operators.md is stale: run go generate ./compiler/internal/onnx")
	}
}

// operatorTables gives one row to the operators of a section that share a note.
func operatorTables() string {
	var tables []string
	for _, s := range sections {
		var notes []string
		names := map[string][]string{}
		for _, op := range s.operators {
			if names[op.note] == nil {
				notes = append(notes, op.note)
			}
			names[op.note] = append(names[op.note], op.name)
		}
		table := "### " + s.title + "\n\n| Operators | Notes |\n| --- | --- |"
		for _, note := range notes {
			table += fmt.Sprintf("\n| %s | %s |", strings.Join(names[note], ", "), note)
		}
		tables = append(tables, table)
	}
	return strings.Join(tables, "\n\n")
}

func obstacleRows() string {
	var rows []string
	for _, o := range obstacles {
		rows = append(rows, fmt.Sprintf("| %s | %s | %s |", strings.Join(o.operators, ", "), o.reason, o.hint))
	}
	return strings.Join(rows, "\n")
}

func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
