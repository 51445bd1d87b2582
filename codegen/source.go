package codegen

import (
	"bytes"
	"fmt"
	"go/format"
	"path"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
)

// specDir holds what the client and the server share.
const specDir = "internal/spec"

// planDir holds what the enclave and the host share.
const planDir = "internal/plan"

// newFile begins a file of the package in a folder of the output. Each line of doc is a line of
// the package's comment.
func (g *generator) newFile(dir, doc string) *jen.File {
	name := path.Base(dir)
	if strings.HasPrefix(dir, "cmd/") {
		name = "main"
	}
	f := jen.NewFilePathName(g.base+"/"+dir, name)
	f.HeaderComment(header)
	for line := range strings.Lines(doc) {
		f.PackageComment(commentLine(line))
	}
	for _, imported := range []string{g.runtime, g.base + "/server", g.base + "/" + specDir, g.base + "/" + planDir} {
		f.ImportName(imported, path.Base(imported))
	}
	for _, name := range []string{"attest", "clientcmd", "coding", "enclavecmd", "jobs", "remote", "serve", "servercmd",
		"assisted", "assisted/client", "assisted/clientcmd", "assisted/enclavecmd", "assisted/hostcmd", "assisted/servercmd"} {
		f.ImportName(g.runtime+"/"+name, path.Base(name))
	}
	return f
}

// render sets the standard library's imports apart from the others, which jennifer does not do.
func (g *generator) render(name string, f *jen.File) ([]byte, error) {
	var buffer bytes.Buffer
	if err := f.Render(&buffer); err != nil {
		return nil, err
	}
	text := buffer.Bytes()
	imports, err := importsOf(name, text)
	if err != nil || len(imports) < 2 {
		return text, err
	}
	var standard, others []byte
	for _, imported := range imports {
		group := &standard
		if within(imported.path, g.base) || within(imported.path, g.runtime) {
			group = &others
		}
		if imported.path == "embed" {
			*group = append(*group, "_ "...)
		}
		*group = fmt.Appendf(*group, "%q\n", imported.path)
	}
	return format.Source(slices.Concat(text[:imports[0].start], standard, []byte("\n"), others, text[imports[len(imports)-1].end:]))
}

// commentLine begins with a space, which keeps any text from being a directive.
func commentLine(text string) string { return strings.TrimSpace("// " + text) }

// doc returns a comment, to be followed by what it describes.
func doc(text string) *jen.Statement {
	s := jen.Null()
	for line := range strings.Lines(text) {
		s.Comment(commentLine(line)).Line()
	}
	return s
}

// declare adds a top-level declaration under its comment.
func declare(f *jen.File, comment string) *jen.Statement {
	f.Line()
	return f.Add(doc(comment))
}

// rt names something in the runtime.
func (g *generator) rt(name string) *jen.Statement { return jen.Qual(g.runtime, name) }

// alias lets users name a type of the runtime, which they may be unable to import.
func (g *generator) alias(f *jen.File, name, comment string) {
	declare(f, name+" "+comment).Type().Id(name).Op("=").Add(g.rt(name))
}

// messageStreams declares the files of messages, which both sides read and write.
func (g *generator) messageStreams(f *jen.File) {
	g.alias(f, "MessageWriter", "writes the messages of many samples to one stream.")
	declare(f, "NewMessageWriter begins a stream of messages. Its Close method completes the stream.").
		Func().Id("NewMessageWriter").Params(jen.Id("w").Qual("io", "Writer")).Params(pointer("MessageWriter"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(onProgram("NewMessageWriter", "w"), jen.Nil()))
	g.alias(f, "MessageReader", "reads what a MessageWriter wrote.")
	declare(f, "NewMessageReader opens a stream of messages, and checks that they were made for this program.").
		Func().Id("NewMessageReader").Params(jen.Id("r").Qual("io", "Reader")).Params(pointer("MessageReader"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(onProgram("NewMessageReader", "r")))
}

// loadProgram declares the variable program, or returns the zero values and an error.
func (g *generator) loadProgram(zeros ...jen.Code) *jen.Statement {
	return g.getProgram().Line().Add(returnOnError(zeros...))
}

func (g *generator) getProgram() *jen.Statement {
	return jen.List(jen.Id("program"), jen.Err()).Op(":=").Qual(g.base+"/"+specDir, "Program").Call()
}

func returnOnError(zeros ...jen.Code) *jen.Statement {
	return jen.If(jen.Err().Op("!=").Nil()).Block(jen.Return(append(zeros, jen.Err())...))
}

// onProgram calls a method of the variable program with other variables.
func onProgram(method string, variables ...string) *jen.Statement {
	return jen.Id("program").Dot(method).CallFunc(func(args *jen.Group) {
		for _, name := range variables {
			args.Id(name)
		}
	})
}

func pointer(typeName string) *jen.Statement { return jen.Op("*").Id(typeName) }

func contextParam() *jen.Statement { return jen.Id("ctx").Qual("context", "Context") }

// onLines writes a composite literal's braces around one item a line.
func onLines(items ...jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, items...)
}

func requireVersion(f *jen.File, constant jen.Code) {
	declare(f, "If this does not compile, the runtime is of another version: compile the model again.").
		Const().Id("_").Op("=").Add(constant)
}

func (g *generator) spec() (*jen.File, error) {
	literal, err := newLiteralWriter(g.runtime)
	if err != nil {
		return nil, err
	}
	spec, err := literal.of(g.program.Spec)
	if err != nil {
		return nil, fmt.Errorf("writing the program's description: %w", err)
	}
	f := g.newFile(specDir, "Package spec holds what the client and the server both know of "+g.model+".\nIt holds no weight.")
	requireVersion(f, g.rt("SupportsVersion2"))
	declare(f, "Program returns the checked form of the description.").
		Var().Id("Program").Op("=").Qual("sync", "OnceValues").Call(
		jen.Func().Params().Params(jen.Op("*").Add(g.rt("Program")), jen.Error()).
			Block(jen.Return(g.rt("NewProgram").Call(jen.Id("description")))))
	f.Line().Var().Id("description").Op("=").Add(spec)
	return f, nil
}

func (g *generator) clientCommand() (*jen.File, error) {
	f := g.newFile("cmd/client", "Command client makes keys, encrypts inputs and decrypts outputs for "+g.model+".")
	g.main(f, "client", jen.Qual(g.runtime+"/clientcmd", "Main").Call(jen.Id("program")))
	return f, nil
}

func (g *generator) serverCommand() (*jen.File, error) {
	f := g.newFile("cmd/server", "Command server evaluates "+g.model+" on encrypted inputs.")
	g.main(f, "server", g.in("servercmd", "Main").Call(g.servedModel()))
	return f, nil
}

func (g *generator) main(f *jen.File, command string, run jen.Code) {
	f.Func().Id("main").Params().Block(
		g.getProgram(),
		jen.If(jen.Err().Op("!=").Nil()).Block(
			jen.Qual("fmt", "Fprintln").Call(jen.Qual("os", "Stderr"), jen.Lit(command+":"), jen.Err()),
			jen.Qual("os", "Exit").Call(jen.Lit(1)),
		),
		run,
	)
}
