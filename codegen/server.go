package codegen

import "github.com/dave/jennifer/jen"

func (g *generator) server() (*jen.File, error) {
	f := g.newFile("server", "Package server evaluates "+g.model+" on encrypted inputs.\nNothing in it takes a secret key.")
	reader := func() jen.Code { return jen.Id("r").Qual("io", "Reader") }
	file := func() jen.Code { return jen.Id("file").Qual("io", "ReaderAt") }
	declare(f, "WeightsSHA256 is the hash of the "+weightsFile+" that belongs to this code.").
		Const().Id("WeightsSHA256").Op("=").Lit(g.weightsSHA256)

	declare(f, "Model is the model with its weights loaded. It is safe for concurrent use.").
		Type().Id("Model").Struct(
		jen.Id("program").Op("*").Add(g.rt("Program")),
		jen.Id("weights").Op("*").Add(g.rt("Weights")),
	)
	loader := func(name, comment string, source jen.Code, load *jen.Statement) {
		declare(f, comment).Func().Id(name).Params(contextParam(), source).Params(pointer("Model"), jen.Error()).
			Block(
				g.loadProgram(jen.Nil()),
				jen.List(jen.Id("weights"), jen.Err()).Op(":=").Add(load),
				returnOnError(jen.Nil()),
				jen.Return(jen.Op("&").Id("Model").Values(
					jen.Id("program").Op(":").Id("program"), jen.Id("weights").Op(":").Id("weights")), jen.Nil()),
			)
	}
	loader("Open", "Open opens "+weightsFile+", refuses any other weights, and holds only what the memory budget has room for.\n"+
		"The file must stay open and unchanged while the model is used.", file(), onProgram("OpenWeights", "ctx", "file", "WeightsSHA256"))
	loader("Load", "Load is Open for a stream. It holds the bytes of "+weightsFile+" beside the memory budget.",
		reader(), onProgram("ReadWeights", "ctx", "r", "WeightsSHA256"))

	declare(f, "LimitMemory keeps garbage from taking the whole process over the memory budget. Call it before Open.").
		Func().Id("LimitMemory").Params().Error().
		Block(
			g.loadProgram(),
			jen.Add(g.rt("LimitMemory")).Call(onProgram("Spec").Dot("Memory").Dot("Budget")),
			jen.Return(jen.Nil()),
		)

	g.alias(f, "Keys", "are one client's evaluation keys. They cannot decrypt.")
	declare(f, "OpenKeys opens what a client's WriteKeys wrote, and holds only the keys that the memory budget has room for.\nThe file must stay open and unchanged while they are used.").
		Func().Id("OpenKeys").Params(contextParam(), file()).Params(pointer("Keys"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(onProgram("OpenKeys", "ctx", "file")))
	declare(f, "ReadKeys reads what a client's WriteKeys wrote, and holds all of it, whatever the memory budget.").
		Func().Id("ReadKeys").Params(contextParam(), reader()).Params(pointer("Keys"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(onProgram("ReadKeys", "ctx", "r")))

	g.alias(f, "Message", "is the ciphertexts of one sample: a request or a response.")
	g.alias(f, "Options", "tune one evaluation. The zero value uses all cores.")
	declare(f, "Evaluate answers one request, with the keys of the client that made it.").
		Func().Params(jen.Id("m").Add(pointer("Model"))).Id("Evaluate").
		Params(contextParam(), jen.Id("keys").Add(pointer("Keys")), jen.Id("request").Add(pointer("Message")), jen.Id("o").Id("Options")).
		Params(pointer("Message"), jen.Error()).
		Block(jen.Return(jen.Id("m").Dot("program").Dot("Evaluate").
			Call(jen.Id("ctx"), jen.Id("Circuit"), jen.Id("m").Dot("weights"), jen.Id("keys"), jen.Id("request"), jen.Id("o"))))
	g.messageStreams(f)
	return f, nil
}
