package codegen

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/samples"
)

// WriteAssisted is Write for a program that is split between an enclave and its host. The values of
// split are the plan's operations, and name the ONNX nodes behind them.
func WriteAssisted(ctx context.Context, p *assisted.Program, split *tensor.Program, o Options) (err error) {
	if len(split.Values) != len(p.Plan.Ops) {
		return fmt.Errorf("the plan has %d operations, and the program that it came from %d", len(p.Plan.Ops), len(split.Values))
	}
	if o.ProgramFile == nil {
		if o.ProgramFile, _, err = published.Assisted(p.Plan.Spec, published.Name{ID: p.Plan.Spec.ID}); err != nil {
			return err
		}
	}
	return write(ctx, o, func(g *generator) (map[string]file, error) {
		g.inputs, g.outputs = asSamples(p.Plan.Spec.Inputs), asSamples(p.Plan.Spec.Outputs)
		a := assistedGenerator{g, &p.Plan, split}
		files := map[string]file{weightsFile: assistedWeights(p), manifestFile: fileOf(assistedManifest(p.Plan.Memory))}
		return files, g.addSources(files, []source{
			{specDir + "/spec.go", a.specFile},
			{planDir + "/plan.go", a.planFile},
			{"client/client.go", a.clientFile},
			a.command("client", "sends inputs to the enclave of %s.", a.theSpec()),
			a.command("enclave", "builds the SGX enclave of %s.", a.theSpec()),
			a.command("server", "runs in the enclave of %s.", a.thePlan()),
			a.command("host", "does the linear layers of %s on its enclave's ciphertexts.", a.thePlan()),
		})
	})
}

// assistedWeights streams the weights once, and holds them to the plan's hash as it does.
func assistedWeights(p *assisted.Program) file {
	return file{sha256: p.Plan.Weights, write: func(w io.Writer) error {
		hash := sha256.New()
		err := p.WriteWeights(io.MultiWriter(w, hash))
		if err == nil && hex.EncodeToString(hash.Sum(nil)) != p.Plan.Weights {
			err = errors.New("the weights are not those that the plan was made with")
		}
		return err
	}}
}

// assistedGenerator writes the Go files of assisted mode.
type assistedGenerator struct {
	*generator
	plan  *assisted.Plan
	split *tensor.Program
}

func (g assistedGenerator) theSpec() *jen.Statement { return jen.Qual(g.base+"/"+specDir, "Spec") }

func (g assistedGenerator) thePlan() *jen.Statement { return jen.Qual(g.base+"/"+planDir, "Plan") }

// command writes a command whose body is in the runtime. Its comment has a verb for the model.
func (g assistedGenerator) command(name, comment string, argument jen.Code) source {
	return source{"cmd/" + name + "/main.go", func() (*jen.File, error) {
		f := g.newFile("cmd/"+name, "Command "+name+" "+fmt.Sprintf(comment, g.model))
		f.Func().Id("main").Params().Block(g.in("assisted/"+name+"cmd", "Main").Call(jen.Op("&").Add(argument)))
		return f, nil
	}}
}

func (g assistedGenerator) specFile() (*jen.File, error) {
	spec, err := g.literals().of(g.plan.Spec)
	f := g.newFile(specDir, "Package spec holds all that a client knows of "+g.model+".")
	requireVersion(f, g.in("assisted", "SupportsVersion1"))
	declare(f, "Spec names the program, its inputs and its outputs.").Var().Id("Spec").Op("=").Add(spec)
	return f, err
}

// literals keeps an operation on one line. The plan's types have no named constants.
func (g assistedGenerator) literals() *literalWriter {
	return &literalWriter{runtime: g.runtime, listsPerLine: reflect.TypeFor[assisted.Op]().NumField()}
}

func (g assistedGenerator) planFile() (*jen.File, error) {
	origins := make([]ir.Origin, len(g.plan.Ops))
	users := make([]ir.Origin, len(g.plan.Products))
	for i, op := range g.plan.Ops {
		origins[i] = g.split.Values[i].Origin
		if op.Kind == "host" && op.Index < len(users) {
			users[op.Index] = append(users[op.Index], origins[i]...)
		}
	}
	ops, opsErr := g.numbered(g.plan.Ops, origins)
	products, productsErr := g.numbered(g.plan.Products, users)
	fields, err := g.literals().fields(reflect.ValueOf(*g.plan),
		map[string]jen.Code{"Spec": g.theSpec(), "Ops": jen.Id("ops"), "Products": jen.Id("products")})

	f := g.newFile(planDir, "Package plan holds what the enclave and the host both know of "+g.model+".\nIt holds no weight.")
	declare(f, "Plan is the whole computation. Its Weights is the hash of the "+weightsFile+" that belongs to it.").
		Var().Id("Plan").Op("=").Add(g.in("assisted", "Plan"), fields)
	declare(f, "The operations run in this order, and Args numbers earlier ones. The host does each of the kind \"host\",\n"+
		"with the product that Index numbers, and the enclave the others. Constants numbers entries of "+weightsFile+".").
		Var().Id("ops").Op("=").Add(ops)
	declare(f, "These are the shapes of the host's weight matrices, and their packing into polynomials.").
		Var().Id("products").Op("=").Add(products)
	return f, errors.Join(opsErr, productsErr, err)
}

// numbered writes a list with each element under its index, and in paragraphs by their ONNX nodes.
func (g assistedGenerator) numbered(list any, origins []ir.Origin) (jen.Code, error) {
	w, elements := g.literals(), reflect.ValueOf(list)
	items := make([]jen.Code, elements.Len())
	for i := range items {
		element, err := w.value(elements.Index(i), true)
		if err != nil {
			return nil, err
		}
		item := jen.Null()
		if i == 0 || !slices.Equal(origins[i], origins[i-1]) {
			if i > 0 {
				item.Line()
			}
			for _, node := range origins[i] {
				item.Add(nodeComment(node)).Line()
			}
		}
		items[i] = item.Lit(i).Op(":").Add(element)
	}
	return w.typeOf(elements.Type()).Add(onLines(items...)), nil
}

func asSamples(tensors []assisted.Tensor) (converted []samples.Tensor) {
	for _, t := range tensors {
		converted = append(converted, samples.Tensor(t))
	}
	return converted
}
