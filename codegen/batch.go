package codegen

import "github.com/dave/jennifer/jen"

// batches declares the client's functions for many samples, if the program takes batches. The
// arguments are what inputType and outputType return.
func (g *generator) batches(f *jen.File, inputs, outputs []jen.Code) {
	if g.program.Spec.Batch <= 1 {
		return
	}
	secret := func() jen.Code { return jen.Id("secret").Add(pointer("SecretKey")) }
	declare(f, "BatchSize is the most samples that a message holds. A shorter batch takes as long as a full one.").
		Const().Id("BatchSize").Op("=").Lit(g.program.Spec.Batch)
	declare(f, "Answer is the Output for one sample of a batch, unless Err is set. Err matches ErrOutOfRange.").
		Type().Id("Answer").Struct(jen.Id("Output").Id("Output"), jen.Id("Err").Error())
	convert, sample := g.sampleOf(inputs, onProgram("Spec"), jen.If(jen.Err().Op("!=").Nil()).
		Block(jen.Return(jen.Nil(), jen.Nil(), jen.Qual("fmt", "Errorf").Call(jen.Lit("batch[%d]: %w"), jen.Id("i"), jen.Err()))))
	declare(f, "EncryptBatch makes one request for 1 to BatchSize samples. A sample that is out of range keeps its\n"+
		"place, and has an entry in flags. If all do, there is no request, and err is the first of them.").
		Func().Id("EncryptBatch").Params(secret(), jen.Id("batch").Index().Id("Input")).
		Params(jen.Id("request").Add(pointer("Message")), jen.Id("flags").Index().Error(), jen.Err().Error()).
		Block(
			g.loadProgram(jen.Nil(), jen.Nil()),
			jen.Id("samples").Op(":=").Make(jen.Index().Index().Index().Float64(), jen.Len(jen.Id("batch"))),
			jen.For(jen.List(jen.Id("i"), jen.Id("in")).Op(":=").Range().Id("batch")).
				Block(convert, jen.Id("samples").Index(jen.Id("i")).Op("=").Add(sample)),
			jen.Return(onProgram("EncryptBatch", "secret", "samples")),
		)
	answer := func() *jen.Statement { return jen.Id("answers").Index(jen.Id("i")) }
	declare(f, "DecryptBatch returns an answer for each sample of a response. An overflow in one flags them all.").
		Func().Id("DecryptBatch").Params(secret(), jen.Id("response").Add(pointer("Message"))).
		Params(jen.Index().Id("Answer"), jen.Error()).
		Block(
			g.loadProgram(jen.Nil()),
			jen.List(jen.Id("rows"), jen.Id("flags"), jen.Err()).Op(":=").Add(onProgram("DecryptBatch", "secret", "response")),
			returnOnError(jen.Nil()),
			jen.Id("answers").Op(":=").Make(jen.Index().Id("Answer"), jen.Len(jen.Id("rows"))),
			jen.For(jen.List(jen.Id("i"), jen.Id("out")).Op(":=").Range().Id("rows")).Block(
				jen.If(answer().Dot("Err").Op("=").Id("flags").Index(jen.Id("i")), answer().Dot("Err").Op("==").Nil()).
					Block(answer().Dot("Output").Op("=").Id("Output").Add(onLines(outputs...))),
			),
			jen.Return(jen.Id("answers"), jen.Nil()),
		)
}

// callingInBatches declares Infer's counterpart, if the program takes batches.
func (g *generator) callingInBatches(f *jen.File) {
	if g.program.Spec.Batch <= 1 {
		return
	}
	declare(f, "InferBatch is Infer for 1 to BatchSize samples. Its error matches ErrOutOfRange if none could be\n"+
		"encrypted. Never let the server see which answers are flagged.").
		Func().Id("InferBatch").
		Params(contextParam(), jen.Id("server").Add(pointer("Connection")), jen.Id("secret").Add(pointer("SecretKey")), jen.Id("batch").Index().Id("Input")).
		Params(jen.Index().Id("Answer"), jen.Error()).
		Block(
			jen.List(jen.Id("request"), jen.Id("_"), jen.Err()).Op(":=").Id("EncryptBatch").Call(jen.Id("secret"), jen.Id("batch")),
			returnOnError(jen.Nil()),
			jen.List(jen.Id("response"), jen.Id("_"), jen.Err()).Op(":=").Id("server").Dot("Evaluate").Call(jen.Id("ctx"), jen.Id("request")),
			returnOnError(jen.Nil()),
			jen.Return(jen.Id("DecryptBatch").Call(jen.Id("secret"), jen.Id("response"))),
		)
}
