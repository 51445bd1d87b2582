package onnx

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
)

var update = flag.Bool("update", false, "rewrite docs/use/operators.md")

// The page is testdata/operators.md.in, with the operator tables filled in.
func TestOperatorsPageIsCurrent(t *testing.T) {
	const path = "../../../docs/use/operators.md"
	template, err := os.ReadFile("testdata/operators.md.in")
	must(t, err)
	want := strings.NewReplacer("{operators}", operatorTables(), "{obstacles}", obstacleRows()).Replace(string(template))
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Error("docs/use/operators.md is stale: run go generate ./compiler/internal/onnx")
	}
}

func TestLimitsPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../../docs/use/limits.md")
	must(t, err)
	for quantity, limit := range map[string]string{
		"one computed tensor": grouped(maxElements), "one stored weight": grouped(maxInWeight), "recurrent layer": grouped(maxSteps), "Axes of a tensor": grouped(maxRank),
		"in all": grouped(maxStored), "on constants": grouped(maxFolding), "functions expanded": grouped(maxNodes),
		"tensors and axes)": grouped(maxRecords), "function calls": grouped(maxNesting), "external data": grouped(maxFileBytes),
		"for each step":             grouped(maxUnrolled),
		"Leaves in a tree ensemble": grouped(maxLeaves), "Depth of a tree": grouped(maxTreeDepth),
	} {
		if row := quantity + " | " + limit; !strings.Contains(string(page), row+" ") && !strings.Contains(string(page), row+", ") {
			t.Errorf("docs/use/limits.md lacks %q", row)
		}
	}
}

// operatorTables gives one row to the operators of a section that share a cost and a note.
func operatorTables() string {
	var tables []string
	for _, s := range sections {
		var entries []string
		names := map[string][]string{}
		for _, op := range s.operators {
			entry := op.levels + " | " + op.note
			if names[entry] == nil {
				entries = append(entries, entry)
			}
			names[entry] = append(names[entry], op.name)
		}
		table := "### " + s.title + "\n\n| Operators | Levels | Limits and notes |\n| --- | --- | --- |"
		for _, entry := range entries {
			table += fmt.Sprintf("\n| %s | %s |", strings.Join(names[entry], ", "), entry)
		}
		tables = append(tables, table)
	}
	return strings.Join(tables, "\n\n")
}

// The sweep's models of one node and one encrypted input show whether the common costs are true.
func TestListedLevels(t *testing.T) {
	most := map[string]int{free: 0, moves: 0, linear: 0, bilinear: 0, series: 1}
	checked := 0
	for _, c := range readSweep(t) {
		model, err := parse(c.Model)
		must(t, err)
		nodes := model.GetGraph().GetNode()
		op := operators[[2]string{nodes[0].GetDomain(), nodes[0].GetOpType()}]
		// The notes of these give further costs.
		if len(nodes) != 1 || len(c.Inputs) != 1 || op == nil || op.note == scatterNote || op.name == "Cast" {
			continue
		}
		allowed, common := most[op.levels]
		if !common {
			continue
		}
		p, err := Translate(t.Context(), model)
		must(t, err)
		simplified, err := passes.Run(t.Context(), p, passes.Options{Lo: -1, Hi: 1, Tolerance: 0.01, StopAfter: "simplify"})
		must(t, err)
		if checked++; nonlinearDepth(simplified.Tensor) > allowed {
			t.Errorf("%s has %d polynomials or products in a row, but is listed with %q", c.Name, nonlinearDepth(simplified.Tensor), op.levels)
		}
	}
	if checked < 500 {
		t.Errorf("only %d cases were checked", checked)
	}
}

func nonlinearDepth(p *tensor.Program) (deepest int) {
	depths := map[*tensor.Value]int{}
	for _, v := range p.Values {
		for _, arg := range v.Args {
			depths[v] = max(depths[v], depths[arg])
		}
		switch v.Op.(type) {
		case *tensor.Func, *tensor.Binary:
			depths[v]++
		}
		deepest = max(deepest, depths[v])
	}
	return deepest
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
