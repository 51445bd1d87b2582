// Package page shows a compile as one self-contained HTML page.
package page

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Parse(source))

// Page collects what the passes make. Its exported fields are for the template.
type Page struct {
	Title   string
	Facts   []Fact
	Columns []Column
	Levels  *LevelChart
	Curves  []Curve
	Layers  []Layer

	// nodes numbers the ONNX nodes, so that no name from the model becomes markup or a selector.
	nodes map[ir.Node]int
}

// Fact is a headline figure.
type Fact struct{ Label, Value string }

// Column is the IR after one pass.
type Column struct {
	Pass  string
	Lines []Line
}

// Line is a line of IR. Nodes holds the numbers of its ONNX nodes.
type Line struct{ Text, Nodes string }

// New returns an empty page.
func New(title string) *Page { return &Page{Title: title, nodes: map[ir.Node]int{}} }

func (p *Page) link(origin ir.Origin) string {
	numbers := make([]string, len(origin))
	for i, node := range origin {
		if _, known := p.nodes[node]; !known {
			p.nodes[node] = len(p.nodes)
		}
		numbers[i] = strconv.Itoa(p.nodes[node])
	}
	return strings.Join(numbers, " ")
}

// AddColumn keeps the IR as it stands: the HE program if there is one. A pass that runs again
// replaces its column and those after it.
func (p *Page) AddColumn(pass string, plain *tensor.Program, packed *he.Program) error {
	var text strings.Builder
	var origins []ir.Origin
	var err error
	if packed != nil {
		err = packed.Print(&text, false)
		for _, v := range packed.Values {
			origins = append(origins, v.Origin)
		}
	} else {
		err = plain.Print(&text, false)
		for _, v := range plain.Values {
			origins = append(origins, v.Origin)
		}
	}
	column := Column{Pass: pass}
	for printed := range strings.Lines(text.String()) {
		line := Line{Text: strings.TrimSuffix(printed, "\n")}
		if strings.HasPrefix(printed, "%") {
			line.Nodes, origins = p.link(origins[0]), origins[1:]
		}
		column.Lines = append(column.Lines, line)
	}
	if again := slices.IndexFunc(p.Columns, func(c Column) bool { return c.Pass == pass }); again >= 0 {
		p.Columns = p.Columns[:again]
	}
	p.Columns = append(p.Columns, column)
	return err
}

// AddFact adds a headline figure.
func (p *Page) AddFact(label, format string, args ...any) {
	p.Facts = append(p.Facts, Fact{label, fmt.Sprintf(format, args...)})
}

// Write writes the page.
func (p *Page) Write(w io.Writer) error { return layout.Execute(w, p) }

// caption names an operation by its ONNX nodes, briefly.
func caption(origin ir.Origin) string {
	if len(origin) > 2 {
		return origin[0].String() + " to " + origin[len(origin)-1].String()
	}
	return origin.String()
}
